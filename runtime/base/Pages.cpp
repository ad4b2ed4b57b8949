#include "runtime/base/Pages.h"

#include <cstdlib>
#include <sys/mman.h>
#include <unistd.h>

namespace ingot::runtime {

static uint64_t alignUp(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) & ~(alignment - 1);
}

std::byte *allocatePages(uint64_t size) {
  if (size > INT64_MAX)
    return nullptr;
  // Only an aligned range gets huge pages, so map one extra and unmap both ends.
  size = alignUp(size, getpagesize());
  void *mapped = mmap(nullptr, size + hugePageSize, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED)
    return nullptr;
  uint64_t padding = -reinterpret_cast<uintptr_t>(mapped) % hugePageSize;
  std::byte *address = static_cast<std::byte *>(mapped) + padding;
  if (padding != 0)
    munmap(mapped, padding);
  munmap(address + size, hugePageSize - padding);
  madvise(address, size, MADV_HUGEPAGE);
  return address;
}

void freePages(std::byte *address, uint64_t size) { munmap(address, size); }

bool canAllocatePages(uint64_t size) {
  std::byte *address = allocatePages(size);
  if (address)
    freePages(address, size);
  return address != nullptr;
}

std::byte *allocateAligned(uint64_t size) {
  constexpr uint64_t cacheLineSize = 64;
  if (size >= hugePageSize)
    return allocatePages(size);
  return static_cast<std::byte *>(std::aligned_alloc(cacheLineSize, alignUp(size, cacheLineSize)));
}

void freeAligned(std::byte *address, uint64_t size) {
  if (size >= hugePageSize)
    freePages(address, size);
  else
    std::free(address);
}

} // namespace ingot::runtime
