#include "runtime/hal/Buffer.h"

#include "runtime/hal/Device.h"

namespace ingot::runtime {

Buffer::Buffer(Device &device, std::byte *address, uint64_t size)
    : owner(&device), start(address), byteSize(size) {
  device.track().countBytes(static_cast<int64_t>(size));
}

Buffer::~Buffer() { owner->track().countBytes(-static_cast<int64_t>(byteSize)); }

Status BufferRange::verify() const {
  if (!buffer)
    return invalidArgument("a range names no buffer");
  if (offset > buffer->size() || length > buffer->size() - offset)
    return invalidArgument(length, " bytes at offset ", offset, " do not fit in a buffer of ",
                           buffer->size(), " bytes");
  return {};
}

} // namespace ingot::runtime
