// The binary layout of what the plugin uses of PJRT's C API, version 0.94.
//
// Each function takes one structure, which starts with its own size and ends with what it returns.
// Later versions only append, so the plugin accepts a structure that is at least as long as here.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace ingot::pjrt {

// The objects, which are opaque to the framework.
struct Buffer;
struct Client;
struct Device;
struct Error;
struct Event;
struct Executable;
struct LoadedExecutable;
struct Memory;

namespace abi {

constexpr int minorVersion = 94;

struct Extension {
  size_t size;
  int type;
  const Extension *next;
};

struct Header {
  size_t size;
  const Extension *extensions;
};

/// A pointer and a count.
template <typename T>
struct List {
  T *data = nullptr;
  size_t size = 0;

  T *begin() const { return data; }
  T *end() const { return data + size; }
};

template <typename Range>
auto listOf(const Range &range) {
  return List{std::data(range), std::size(range)};
}

using Text = List<const char>;

inline std::string_view viewOf(Text text) { return {text.data, text.size}; }

/// Most functions take one object, and return nothing or a few facts about it.
template <typename Object>
struct Action : Header {
  Object *self;
};

template <typename Object, typename Result>
struct Query : Header {
  Object *self;
  Result result;
};

/// Abseil's status codes.
enum class Code : int {
  InvalidArgument = 3,
  DeadlineExceeded = 4,
  NotFound = 5,
  ResourceExhausted = 8,
  Aborted = 10,
  Unimplemented = 12,
  Internal = 13,
  Unavailable = 14,
  DataLoss = 15,
};

/// An index into `typeNames`.
enum class Type : int {};

/// Under MLIR's names. No type has the first.
constexpr auto typeNames = std::to_array<std::string_view>({"",
                                                            "i1",
                                                            "i8",
                                                            "i16",
                                                            "i32",
                                                            "i64",
                                                            "ui8",
                                                            "ui16",
                                                            "ui32",
                                                            "ui64",
                                                            "f16",
                                                            "f32",
                                                            "f64",
                                                            "bf16",
                                                            "complex<f32>",
                                                            "complex<f64>",
                                                            "f8E5M2",
                                                            "f8E4M3FN",
                                                            "f8E4M3B11FNUZ",
                                                            "f8E5M2FNUZ",
                                                            "f8E4M3FNUZ",
                                                            "i4",
                                                            "ui4",
                                                            "!stablehlo.token",
                                                            "i2",
                                                            "ui2",
                                                            "f8E4M3",
                                                            "f8E3M4",
                                                            "f8E8M0FNU",
                                                            "f4E2M1FN"});

struct NamedValue : Header {
  enum class Kind : int { String, Integer, Integers };

  Text name;
  Kind kind;
  union {
    const char *string;
    int64_t integer;
    const int64_t *integers;
  };
  size_t valueSize;
};

struct Layout : Header {
  enum class Kind : int { Tiled, Strides };

  Header inner;
  /// The dimensions from the fastest to the slowest, or else the stride of each in bytes.
  List<const int64_t> values;
  const int64_t *tileExtents;
  List<const size_t> tiles;
  Kind kind;
};

struct Program : Header {
  Text code;
  Text format;
};

struct OnReady : Action<Event> {
  void (*callback)(Error *outcome, void *userData);
  void *userData;
};

struct CreateClient : Header {
  List<const NamedValue> options;
  std::array<void *, 4> keyValueStore;
  Client *client;
};

struct LookUpDevice : Action<Client> {
  int id;
  Device *device;
};

struct AssignDevices : Action<Client> {
  int replicas;
  int partitions;
  size_t room;
  int *ids;
};

struct Compile : Action<Client> {
  const Program *program;
  /// A CompileOptionsProto.
  Text options;
  LoadedExecutable *executable;
};

struct FromHost : Action<Client> {
  const void *data;
  Type type;
  List<const int64_t> shape;
  /// In bytes, and of any sign. Empty means row-major.
  List<const int64_t> strides;
  int borrowing;
  Device *device;
  /// Takes the place of `device` unless it is null.
  Memory *memory;
  const Layout *deviceLayout;
  Event *doneWithData;
  Buffer *buffer;
};

struct ToHost : Action<Buffer> {
  /// Null means row-major.
  const Layout *layout;
  /// Null asks for `room`.
  void *data;
  size_t room;
  Event *done;
};

struct RawToHost : Action<Buffer> {
  void *data;
  int64_t offset;
  int64_t count;
  Event *done;
};

template <typename Place>
struct CopyTo : Action<Buffer> {
  Place *place;
  Buffer *copy;
};

struct ExecuteOptions : Header {
  std::array<void *, 2> hostCallbacks;
  std::array<size_t, 2> hostCallbackCounts;
  int launch;
  List<const int64_t> keptInputs;
};

struct Execute : Action<LoadedExecutable> {
  const ExecuteOptions *options;
  /// A row for each device.
  List<Buffer *const *const> inputs;
  size_t inputCount;
  Buffer **const *outputs;
  /// Null, or room for one for each device.
  Event **done;
  /// Null, or the one device to run on.
  Device *device;
};

/// Lists of different lengths, end to end or each by its address.
template <typename Items>
struct Ragged {
  size_t count;
  const Items *items;
  const size_t *sizes;
};

/// Something that the framework frees when it has read it.
template <typename Contents>
struct Loan {
  Contents contents;
  void *owner = nullptr;
  void (*release)(void *owner) = [](void *) {};
};

struct MemoryUse {
  int64_t code, inputs, outputs, aliased, transients;
  std::array<int64_t, 5> onHost;
  int64_t peak, total;
};

using Function = Error *(*)(Header *);

/// The order of the table of functions. The last two are those of the shardings extension.
constexpr auto functionNames = std::to_array<std::string_view>({
#define FUNCTION(name) #name,
#include "tools/ingot-pjrt/Functions.def"
#undef FUNCTION
    "Executable_ParameterShardings", "Executable_OutputShardings"});

struct ShardingsExtension : Extension {
  static constexpr int id = 19;
  std::array<Function, 2> functions;
};

struct Api : Header {
  Header version;
  int major;
  int minor;
  std::array<Function, functionNames.size() - 2> functions;
  /// Frameworks test for some later functions without heeding the size.
  std::array<Function, 64> later;
};

} // namespace abi
} // namespace ingot::pjrt

// NOLINTNEXTLINE(readability-identifier-naming): PJRT fixes the name.
extern "C" const ingot::pjrt::abi::Api *GetPjrtApi();
