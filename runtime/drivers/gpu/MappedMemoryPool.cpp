#include "runtime/drivers/gpu/MappedMemoryPool.h"

#include "runtime/hal/CachedBuffer.h"

#include <utility>

namespace ingot::runtime {

StatusOr<MappedBuffer> MappedMemoryPool::allocate(Device &device, uint64_t size) {
  CachingAllocator::Block block = allocator.allocate(size);
  if (!block.address)
    return error(StatusCode::OutOfMemory, "cannot map ", countOf(size, "byte"),
                 " of host memory for ", gpu.uri());
  auto buffer = makeRef<CachedBuffer>(device, allocator, block, size);
  std::lock_guard lock(mutex);
  return MappedBuffer{buffer, reinterpret_cast<std::byte *>(blocks.at(block.address).get())};
}

std::byte *MappedMemoryPool::acquire(uint64_t size) {
  void *deviceAddress = nullptr;
  StatusOr<Gpu::Owned<Gpu::HostMemory>> memory = gpu.allocateMapped(size, deviceAddress);
  if (!memory.ok())
    return nullptr;
  std::lock_guard lock(mutex);
  return blocks.emplace(static_cast<std::byte *>(deviceAddress), std::move(*memory)).first->first;
}

void MappedMemoryPool::release(std::byte *address, uint64_t size) {
  std::lock_guard lock(mutex);
  blocks.erase(address);
}

} // namespace ingot::runtime
