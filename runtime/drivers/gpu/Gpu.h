// What a GPU vendor's driver implements. The rest of this folder builds a device from it.
#pragma once

#include "runtime/base/Blob.h"
#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/drivers/gpu/ForkedChild.h"
#include "runtime/hal/Device.h"
#include "runtime/hal/Executable.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <utility>

namespace ingot::runtime {

/// What the vendor's library refuses to exceed in a launch.
struct LaunchLimits {
  uint64_t workgroupThreads;
  uint64_t workgroupMemoryBytes;
  std::array<uint64_t, 3> workgroupCount;
  /// The workgroup count times the workgroup size, along any one axis.
  uint64_t axisThreads;
  uint64_t argumentBytes;
};

/// The graphs that the vendor's library captures and replays correctly.
enum class GraphSupport : uint8_t { None, SingleChain, Branched };

struct GpuInfo {
  DeviceInfo device;
  uint64_t memoryBytes;
  LaunchLimits limits;
  GraphSupport graphSupport;
  /// The release of ROCm or CUDA, as 100 * major + minor.
  int runtimeVersion;
};

/// A strided view of a GPU's memory, from its innermost dimension out. Strides are in bytes, and
/// the innermost has none.
struct BoxView {
  static constexpr size_t highestRank = 5;

  void *address;
  uint32_t elementBytes;
  uint32_t rank;
  std::array<uint64_t, highestRank> extents, strides;
  std::array<uint32_t, highestRank> box;
};

/// One GPU, as thin a layer over its vendor's library as hides the spelling. Any thread may make
/// any call: each makes this GPU the thread's current one for as long as it lasts.
class Gpu : public RefCounted {
public:
  struct Memory;
  struct HostMemory;
  struct Stream;
  struct Event;
  struct Code;
  struct Graph;
  struct Node;
  using Extents = std::array<uint32_t, 3>;

  struct Kernel {
    void *handle = nullptr;
    uint32_t dynamicMemoryBytes = 0;
    /// These end its arguments.
    size_t descriptors = 0;
    /// It may be started before the kernel ahead of it has ended, and waits for that by itself.
    bool startsEarly = false;
    KernelUsage usage;
  };

  /// A thread that waits for an event spins unless it is told to sleep, and then wakes later.
  enum class EventKind : uint8_t { Spinning, Sleeping, Timed };

  struct Destroyer {
    template <typename T>
    void operator()(T *handle) const {
      if (checkGpuUsableAfterFork().ok())
        gpu->destroy(handle);
    }
    Ref<Gpu> gpu;
  };
  template <typename T>
  using Owned = std::unique_ptr<T, Destroyer>;

  /// An address on `gpu`, or on the host if that is null.
  struct Place {
    std::byte *address;
    const Gpu *gpu;
  };

  const GpuInfo &info() const { return facts; }
  const std::string &uri() const { return facts.device.uri; }

  /// As `Device::checkSupport`.
  virtual Status checkSupport(const ExecutableSpec &spec) const = 0;
  /// `binary` outlives the code.
  virtual StatusOr<Owned<Code>> load(Bytes binary) = 0;
  virtual StatusOr<Kernel> findKernel(Code *code, const ExportInfo &info) = 0;

  /// The handle is the address. `size` is not zero.
  virtual StatusOr<Owned<Memory>> allocate(uint64_t size) = 0;
  /// Page-locked host memory, whose handle is its address. Kernels reach it at `deviceAddress`.
  virtual StatusOr<Owned<HostMemory>> allocateMapped(uint64_t size, void *&deviceAddress) = 0;
  virtual StatusOr<Owned<Stream>> createStream() = 0;
  virtual StatusOr<Owned<Event>> createEvent(EventKind kind) = 0;

  /// What a kernel is passed so that it can copy boxes from a view.
  struct alignas(64) Descriptor {
    std::array<uint64_t, 16> words;
  };
  virtual Status describe(const BoxView &, Descriptor &) {
    return invalidModule(uri(), " has no bulk copies");
  }

  /// The launch is within the limits, and not empty.
  virtual Status launch(Stream *stream, const Kernel &kernel, Extents count, Extents size,
                        std::span<uint64_t> arguments) = 0;
  /// The ranges do not overlap, and neither is on another vendor's GPU. If one is on the host, this
  /// may block until the copy is made.
  virtual Status copy(Stream *stream, Place source, Place target, uint64_t length) = 0;
  /// Writes `count` patterns of 1, 2 or 4 bytes, to which `target` is aligned.
  virtual Status fill(Stream *stream, std::byte *target, uint32_t pattern, uint32_t patternBytes,
                      uint64_t count) = 0;
  virtual Status record(Stream *stream, Event *event) = 0;
  /// Holds back the stream's later work until the event's last record is reached.
  virtual Status await(Stream *stream, Event *event) = 0;
  /// Runs `action` on some thread when the stream reaches it, and holds the stream until then.
  virtual Status callBack(Stream *stream, std::function<void()> action) = 0;

  /// Between these two, work for `stream` goes into a graph and does not run. So does that for a
  /// stream which awaits it, and which it must await in turn before the end.
  virtual Status beginCapture(Stream *stream) = 0;
  virtual StatusOr<Owned<Graph>> endCapture(Stream *stream, bool isEditable) = 0;
  virtual Status replay(Stream *stream, Graph *graph) = 0;

  /// The next two are only for a GPU that says so.
  virtual bool editsGraphs() const { return false; }
  /// The launch that `stream` has just captured. It lasts as long as an editable graph.
  virtual StatusOr<Node *> findLastNode(Stream *) { return cannotEdit(); }
  /// Gives a node another launch of its kernel, for the replays that are not yet queued.
  virtual Status edit(Graph *, Node *, const Kernel &, Extents /*count*/, Extents /*size*/,
                      std::span<uint64_t> /*arguments*/) {
    return cannotEdit();
  }

  /// A failure of either means that the GPU will run nothing more.
  virtual Status synchronize(Stream *stream) = 0;
  virtual Status synchronize(Event *event) = 0;
  virtual Status measure(float &milliseconds, Event *start, Event *stop) = 0;

  virtual void destroy(Memory *memory) = 0;
  virtual void destroy(HostMemory *memory) = 0;
  virtual void destroy(Stream *stream) = 0;
  virtual void destroy(Event *event) = 0;
  virtual void destroy(Code *code) = 0;
  virtual void destroy(Graph *graph) = 0;

protected:
  explicit Gpu(GpuInfo info) : facts(std::move(info)) {}

  template <typename T>
  Owned<T> own(void *handle) {
    return {static_cast<T *>(handle), {Ref<Gpu>(this)}};
  }

  Status checkFormat(const ExecutableSpec &spec, std::string_view format) const {
    if (spec.format == format)
      return {};
    return error(StatusCode::Unavailable, uri(), " cannot run code of format ", quote(spec.format));
  }

  /// Fails if `product`, which is ROCm or CUDA, is too old to load code for `targetName`.
  Status checkRuntimeVersion(std::string_view targetName, std::string_view product) const;

  /// Hands `action` to `add`, which gives a library a function and the pointer to call it with.
  template <typename Add>
  static Status lend(std::function<void()> action, Add add) {
    using Action = std::unique_ptr<std::function<void()>>;
    Action owned = std::make_unique<std::function<void()>>(std::move(action));
    auto run = [](auto, auto, void *data) { (*Action(static_cast<Action::pointer>(data)))(); };
    INGOT_TRY(add(run, owned.get()));
    std::ignore = owned.release();
    return {};
  }

  static unsigned getFlags(EventKind kind, unsigned untimed, unsigned sleeping) {
    return (kind == EventKind::Timed ? 0 : untimed) | (kind == EventKind::Sleeping ? sleeping : 0);
  }

private:
  Status cannotEdit() const { return error(StatusCode::Unavailable, uri(), " edits no graphs"); }

  GpuInfo facts;
};

} // namespace ingot::runtime
