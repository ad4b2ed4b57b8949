#include "runtime/hal/CommandTrace.h"

#include "runtime/hal/Device.h"

#include <variant>

namespace ingot::runtime {
namespace {

/// A command other than a dispatch.
struct Movement {
  std::string name;
  uint64_t bytes;
};

Movement getMovement(const Command &command) {
  if (const auto *fill = std::get_if<FillCommand>(&command))
    return {"fill", fill->target.length};
  const auto *copy = std::get_if<CopyCommand>(&command);
  if (!copy)
    return {"barrier", 0};
  const Device &source = copy->source.buffer->device(), &target = copy->target.buffer->device();
  if (&source == &target)
    return {"copy", copy->source.length};
  return {concat("transfer from ", source.track().name(), " to ", target.track().name()),
          copy->source.length};
}

} // namespace

std::string describe(const Command &command) {
  if (const auto *dispatch = std::get_if<DispatchCommand>(&command))
    return concat("kernel ", quote(dispatch->kernelName()), dispatch->origin.empty() ? "" : " for ",
                  printable(dispatch->origin));
  return concat("a ", printable(getMovement(command).name));
}

void traceCommand(const Track &track, const Command &command, Clock::time_point begin,
                  Clock::time_point end) {
  if (const auto *dispatch = std::get_if<DispatchCommand>(&command))
    return Trace::record(
        {TraceKind::Kernel, dispatch->origin, dispatch->kernelName(), 0, &track, begin, end});
  auto [name, bytes] = getMovement(command);
  Trace::record({TraceKind::Transfer, name, {}, bytes, &track, begin, end});
}

} // namespace ingot::runtime
