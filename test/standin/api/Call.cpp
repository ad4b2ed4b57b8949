#include "test/standin/api/Call.h"

#include <algorithm>

using llvm::Twine;

namespace ingot::standin::api {

Result Call::refuse(Result code, const Twine &rule) {
  machine.report((name + (": " + rule)).str());
  return error = code;
}

bool Call::isOwn(const Gpu &gpu) const {
  return gpu.name.starts_with("sm_") == (vendor == Vendor::Nvidia);
}

int Call::countGpus() const {
  return static_cast<int>(
      std::ranges::count_if(machine.gpus, [&](const Gpu &gpu) { return isOwn(gpu); }));
}

Gpu *Call::findGpu(int ordinal) {
  int next = 0;
  for (Gpu &gpu : machine.gpus)
    if (isOwn(gpu) && next++ == ordinal)
      return &gpu;
  if (ordinal == -1)
    refuse(InvalidContext, "the thread has no current context");
  else
    refuse(InvalidDevice, "there is no GPU " + Twine(ordinal));
  return nullptr;
}

Gpu *Call::getCurrentGpu() {
  Gpu *gpu = findGpu(currentOrdinal);
  if (gpu)
    error = getStickyError(*gpu);
  return error == Success ? gpu : nullptr;
}

std::shared_ptr<Stream> Call::findCurrentStream(const void *handle) {
  std::shared_ptr<Stream> stream = find(machine.streams, handle, "stream");
  Gpu *current = stream ? findGpu(currentOrdinal) : nullptr;
  if (!current)
    return nullptr;
  if (&stream->gpu != current) {
    refuse(InvalidHandle, "the stream is on GPU " + Twine(stream->gpu.ordinal) +
                              ", but the thread's current GPU is " + Twine(current->ordinal));
    return nullptr;
  }
  return getCurrentGpu() ? stream : nullptr;
}

Result getStickyError(const Gpu &gpu) {
  switch (gpu.health) {
  case Health::Working:
    return Success;
  case Health::BrokeRule:
    return IllegalAddress;
  case Health::KernelDied:
    return LaunchFailure;
  case Health::Lost:
    break;
  }
  return NoDevice;
}

} // namespace ingot::standin::api
