#pragma once

#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/hal/Buffer.h"
#include "runtime/hal/Executable.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

namespace ingot::runtime {

using WorkgroupCount = std::array<int64_t, 3>;

struct DispatchCommand {
  std::string_view kernelName() const { return executable->exports()[ordinal].name; }

  Executable *executable;
  uint32_t ordinal;
  WorkgroupCount count;
  uint64_t scratchBytes;
  size_t firstBinding;
  size_t firstScalar;
  /// The model's nodes that it computes, for people.
  std::string_view origin;
};

struct CopyCommand {
  BufferRange source;
  BufferRange target;
};

struct FillCommand {
  BufferRange target;
  uint64_t pattern;
  uint32_t patternBytes;
};

/// Commands between two barriers may run at the same time.
struct BarrierCommand {};

using Command = std::variant<DispatchCommand, CopyCommand, FillCommand, BarrierCommand>;

/// A checked list of commands that keeps alive all that they use. It is plain data, the same for
/// every driver, which interprets it or turns it into a graph. It may be submitted many times, and
/// must not change after the first. Commands that would do nothing are left out.
class CommandBuffer final : public RefCounted {
public:
  /// `scratchBytes` is what each worker needs to itself. Scalars are 64-bit slots. `origin` lives
  /// as long as the executable.
  Status dispatch(Executable &executable, uint32_t ordinal, WorkgroupCount count,
                  uint64_t scratchBytes, std::span<const BufferRange> bindings,
                  std::span<const int64_t> scalars, std::string_view origin = {});
  /// The ranges are equally long. Either may be on another device: that is a transfer.
  Status copy(BufferRange source, BufferRange target);
  /// Repeats the low 1, 2, 4 or 8 bytes of `pattern`.
  Status fill(BufferRange target, uint64_t pattern, uint32_t patternBytes);
  void barrier();

  /// Allocates on `device` a zeroed `format::ErrorRecord` for each of `messages`, which live as
  /// long as the executable. A command buffer with records may be submitted only once.
  StatusOr<Ref<Buffer>> allocateErrorRecords(Device &device,
                                             std::vector<std::string_view> messages);
  /// Fails with the message of the first record that a kernel has set. The commands have ended.
  Status readErrorRecords() const;

  std::span<const Command> commands() const { return recorded; }
  std::span<const BufferRange> bindingsOf(const DispatchCommand &dispatch) const;
  std::span<const int64_t> scalarsOf(const DispatchCommand &dispatch) const;

private:
  Status use(const BufferRange &range);
  void keepAlive(RefCounted &resource);

  std::vector<Command> recorded;
  std::vector<BufferRange> allBindings;
  std::vector<int64_t> allScalars;
  std::vector<Ref<RefCounted>> resources;
  MappedBuffer errorRecords;
  std::vector<std::string_view> errorMessages;
};

} // namespace ingot::runtime
