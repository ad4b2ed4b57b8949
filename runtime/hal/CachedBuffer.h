#pragma once

#include "runtime/hal/Buffer.h"
#include "runtime/hal/CachingAllocator.h"

#include <cstdint>

namespace ingot::runtime {

/// A block of its device's allocator. Commands retain their buffers until they have run, so a
/// block that comes back is free of all work, and any queue may have it next.
class CachedBuffer final : public Buffer {
public:
  CachedBuffer(Device &device, CachingAllocator &allocator, CachingAllocator::Block block,
               uint64_t size)
      : Buffer(device, block.address, size), allocator(allocator), block(block) {}
  ~CachedBuffer() override { allocator.recycle(block); }

private:
  CachingAllocator &allocator;
  CachingAllocator::Block block;
};

} // namespace ingot::runtime
