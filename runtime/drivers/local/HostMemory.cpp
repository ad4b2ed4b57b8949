#include "runtime/drivers/local/HostMemory.h"

#include "runtime/base/Pages.h"

#include <algorithm>
#include <bit>

namespace ingot::runtime {
namespace {

class HostMemory final : public CachingAllocator::Source {
public:
  std::byte *acquire(uint64_t size) override { return allocateAligned(getCapacity(size)); }

  void release(std::byte *address, uint64_t size) override {
    freeAligned(address, getCapacity(size));
  }

private:
  /// Rounds a large block up, so that its end is on a huge page too.
  static uint64_t getCapacity(uint64_t size) {
    return size < hugePageSize ? size : (size + hugePageSize - 1) & ~(hugePageSize - 1);
  }
};

struct Scratch {
  ~Scratch() { replace(nullptr, 0); }

  void replace(std::byte *address, uint64_t size) {
    if (!memory.empty())
      hostMemory().release(memory.data(), memory.size());
    memory = {address, size};
  }

  std::span<std::byte> memory;
};

} // namespace

CachingAllocator::Source &hostMemory() {
  // Never destroyed: other threads may still be at work while the process exits.
  static auto *memory = new HostMemory;
  return *memory;
}

StatusOr<std::span<std::byte>> threadScratch(uint64_t size) {
  thread_local Scratch scratch;
  if (size > scratch.memory.size()) {
    uint64_t capacity = std::bit_ceil(std::min<uint64_t>(size, INT64_MAX));
    std::byte *address = hostMemory().acquire(capacity);
    if (!address)
      return error(StatusCode::OutOfMemory, "cannot allocate ", size, " bytes of scratch memory");
    scratch.replace(address, capacity);
  }
  return scratch.memory.first(size);
}

} // namespace ingot::runtime
