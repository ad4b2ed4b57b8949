#include "runtime/hal/CommandBuffer.h"
#include "runtime/format/ErrorRecord.h"
#include "runtime/hal/Device.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace ingot::runtime {

Status CommandBuffer::dispatch(Executable &executable, uint32_t ordinal, WorkgroupCount count,
                               uint64_t scratchBytes, std::span<const BufferRange> bindings,
                               std::span<const int64_t> scalars, std::string_view origin) {
  if (ordinal >= executable.exports().size())
    return invalidArgument("there is no export ", ordinal, " in an executable with ",
                           countOf(executable.exports().size(), "export"));
  const ExportInfo &kernel = executable.exports()[ordinal];
  if (bindings.size() != kernel.bindingCount || scalars.size() != kernel.scalarCount)
    return invalidArgument("kernel ", quote(kernel.name), " takes ",
                           countOf(kernel.bindingCount, "binding"), " and ",
                           countOf(kernel.scalarCount, "scalar"), ", but was given ",
                           bindings.size(), " and ", scalars.size());
  int64_t fewest = std::ranges::min(count);
  if (fewest < 0)
    return invalidArgument("kernel ", quote(kernel.name), " has the negative workgroup count ",
                           join(count, "x"));
  if (fewest == 0)
    return {};

  for (const BufferRange &binding : bindings)
    if (Status status = use(binding); !status.ok())
      return status.within("kernel ", quote(kernel.name));
  keepAlive(executable);
  recorded.emplace_back(DispatchCommand{&executable, ordinal, count, scratchBytes,
                                        allBindings.size(), allScalars.size(), origin});
  allBindings.insert(allBindings.end(), bindings.begin(), bindings.end());
  allScalars.insert(allScalars.end(), scalars.begin(), scalars.end());
  return {};
}

Status CommandBuffer::copy(BufferRange source, BufferRange target) {
  if (source.length != target.length)
    return invalidArgument("cannot copy ", source.length, " bytes over ", target.length);
  INGOT_TRY(use(source).within("the source of a copy"));
  INGOT_TRY(use(target).within("the target of a copy"));
  if (source.length != 0)
    recorded.emplace_back(CopyCommand{source, target});
  return {};
}

Status CommandBuffer::fill(BufferRange target, uint64_t pattern, uint32_t patternBytes) {
  if (!std::has_single_bit(patternBytes) || patternBytes > sizeof(pattern) ||
      target.length % patternBytes != 0)
    return invalidArgument("cannot fill ", target.length, " bytes with a pattern of ",
                           patternBytes);
  INGOT_TRY(use(target).within("the target of a fill"));
  if (target.length != 0)
    recorded.emplace_back(FillCommand{target, pattern, patternBytes});
  return {};
}

StatusOr<Ref<Buffer>> CommandBuffer::allocateErrorRecords(Device &device,
                                                          std::vector<std::string_view> messages) {
  uint64_t size = messages.size() * sizeof(format::ErrorRecord);
  INGOT_TRY_ASSIGN(errorRecords, device.allocateMapped(size));
  errorMessages = std::move(messages);
  if (errorRecords.hostAddress)
    std::memset(errorRecords.hostAddress, 0, size);
  return errorRecords.buffer;
}

Status CommandBuffer::readErrorRecords() const {
  const auto *records = reinterpret_cast<const format::ErrorRecord *>(errorRecords.hostAddress);
  for (size_t index = 0; records && index < errorMessages.size(); ++index)
    if (records[index].hasFailed != 0)
      return invalidArgument(fillPlaceholders(errorMessages[index], records[index].values));
  return {};
}

void CommandBuffer::barrier() {
  if (!recorded.empty() && !std::holds_alternative<BarrierCommand>(recorded.back()))
    recorded.emplace_back(BarrierCommand{});
}

std::span<const BufferRange> CommandBuffer::bindingsOf(const DispatchCommand &dispatch) const {
  return std::span(allBindings)
      .subspan(dispatch.firstBinding,
               dispatch.executable->exports()[dispatch.ordinal].bindingCount);
}

std::span<const int64_t> CommandBuffer::scalarsOf(const DispatchCommand &dispatch) const {
  return std::span(allScalars)
      .subspan(dispatch.firstScalar, dispatch.executable->exports()[dispatch.ordinal].scalarCount);
}

Status CommandBuffer::use(const BufferRange &range) {
  INGOT_TRY(range.verify());
  keepAlive(*range.buffer);
  return {};
}

void CommandBuffer::keepAlive(RefCounted &resource) {
  // Nearly every binding is the arena or the constant pool, so a short look back saves most of
  // the atomic increments.
  constexpr size_t lookBack = 8;
  auto recent = std::span(resources).last(std::min(lookBack, resources.size()));
  if (std::ranges::find(recent, &resource, &Ref<RefCounted>::get) != recent.end())
    return;
  resources.reserve(lookBack);
  resources.emplace_back(&resource);
}

} // namespace ingot::runtime
