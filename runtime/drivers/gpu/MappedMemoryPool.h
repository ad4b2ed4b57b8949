#pragma once

#include "runtime/drivers/gpu/Gpu.h"
#include "runtime/hal/CachingAllocator.h"

#include <map>
#include <mutex>

namespace ingot::runtime {

/// Caches a GPU's blocks of mapped host memory, which are slow to allocate. Thread-safe.
class MappedMemoryPool final : private CachingAllocator::Source {
public:
  explicit MappedMemoryPool(Gpu &gpu) : gpu(gpu) {}

  /// `device` owns this pool, and the buffer keeps `device` alive.
  StatusOr<MappedBuffer> allocate(Device &device, uint64_t size);

private:
  std::byte *acquire(uint64_t size) override;
  void release(std::byte *address, uint64_t size) override;

  Gpu &gpu;
  std::mutex mutex;
  /// By device address.
  std::map<std::byte *, Gpu::Owned<Gpu::HostMemory>> blocks;
  /// A captured graph has its addresses built in.
  CachingAllocator allocator{*this, CachingAllocator::ReuseOrder::FirstAcquired};
};

} // namespace ingot::runtime
