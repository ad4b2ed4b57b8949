#include "test/standin/engine/Memory.h"
#include "test/standin/api/Api.h"

#include <algorithm>
#include <cstring>

using llvm::Twine;

namespace ingot::standin::api {
namespace {

struct Place {
  std::byte *bytes;
  std::shared_ptr<Allocation> owner;
};

std::optional<Place> locate(Call &call, End end, size_t size, const char *role) {
  auto address = reinterpret_cast<uint64_t>(end.address);
  if (!end.gpu) {
    if (end.address && !globalAddresses.isTagged(address))
      return Place{static_cast<std::byte *>(const_cast<void *>(end.address))};
    call.refuse(InvalidValue, Twine("the ") + role + " is not host memory");
    return std::nullopt;
  }
  std::shared_ptr<Allocation> owner = call.machine.findAllocation(address, size);
  if (!owner || owner->gpu != end.gpu) {
    call.refuse(InvalidValue, Twine("the ") + role + "'s " + Twine(size) +
                                  " bytes are not within an allocation of GPU " +
                                  Twine(end.gpu->ordinal));
    return std::nullopt;
  }
  std::byte *base = owner->bytes.get();
  return Place{base ? base + globalAddresses.getOffset(address) : nullptr, owner};
}

} // namespace

Result allocate(Call &call, void **address, size_t size) {
  *address = nullptr;
  Gpu *gpu = call.getCurrentGpu();
  if (!gpu || size == 0)
    return call.error;
  *address = reinterpret_cast<void *>(call.machine.allocate(*gpu, size));
  return *address ? Success : OutOfMemory;
}

Result free(Call &call, void *address) {
  if (address && !call.machine.free(reinterpret_cast<uint64_t>(address)))
    return call.refuse(InvalidValue, "no allocation starts at this address");
  return Success;
}

Result allocateMapped(Call &call, void **hostAddress, size_t size) {
  *hostAddress = nullptr;
  Gpu *gpu = call.getCurrentGpu();
  if (!gpu)
    return call.error;
  uint64_t address = call.machine.allocate(*gpu, size, /*isMapped=*/true);
  if (address == 0)
    return OutOfMemory;
  *hostAddress = call.machine.findAllocation(address, size)->bytes.get();
  return Success;
}

Result getDeviceAddress(Call &call, void **deviceAddress, void *hostAddress) {
  for (const auto &[slot, allocation] : call.machine.allocationOfSlot)
    if (allocation->isMapped && allocation->bytes.get() == hostAddress) {
      *deviceAddress = reinterpret_cast<void *>(globalAddresses.getStart(slot));
      return Success;
    }
  return call.refuse(InvalidValue, "no mapped allocation starts at this address");
}

Result freeMapped(Call &call, void *hostAddress) {
  void *deviceAddress = nullptr;
  if (Result error = getDeviceAddress(call, &deviceAddress, hostAddress))
    return error;
  return free(call, deviceAddress);
}

// Even pageable host memory is touched only when the stream reaches the copy: a library may block
// until then, but a caller must not count on it.
Result copy(Call &call, End target, End source, size_t size, Handle stream) {
  return enqueue(call, stream, [=](Call &call, Stream &stream) {
    for (const Gpu *peer : {target.gpu, source.gpu})
      if (peer && peer->health != Health::Working)
        return getStickyError(*peer);
    if (size == 0)
      return Success;
    std::optional<Place> to = locate(call, target, size, "target");
    std::optional<Place> from = locate(call, source, size, "source");
    if (!to || !from)
      return call.error;
    uintptr_t distance =
        reinterpret_cast<uintptr_t>(target.address) - reinterpret_cast<uintptr_t>(source.address);
    if (std::min(distance, -distance) < size)
      return call.refuse(InvalidValue, "the source and the target overlap");
    if (to->bytes && from->bytes)
      stream.submit([to, from, size] {
        std::memcpy(to->bytes, from->bytes, size);
        return std::string();
      });
    return Success;
  });
}

Result fill(Call &call, void *target, uint32_t value, size_t width, size_t count, Handle stream) {
  return enqueue(call, stream, [=](Call &call, Stream &stream) {
    if (count == 0)
      return Success;
    if (reinterpret_cast<uintptr_t>(target) % width != 0)
      return call.refuse(InvalidValue, "the target is not aligned to the pattern");
    std::optional<Place> to = locate(call, {target, &stream.gpu}, count * width, "target");
    if (to && to->bytes)
      stream.submit([=] {
        for (size_t index = 0; index < count; ++index)
          std::memcpy(to->bytes + (index * width), &value, width);
        return std::string();
      });
    return call.error;
  });
}

} // namespace ingot::standin::api
