#include "runtime/hal/CachingAllocator.h"

#include <algorithm>
#include <bit>
#include <functional>

namespace ingot::runtime {

/// There are four sizes between powers of two, so shapes that differ a little share blocks.
/// Large blocks have finer steps, since a GPU pays for memory that is never touched.
static uint64_t roundToSizeClass(uint64_t size) {
  uint64_t step = std::clamp<uint64_t>(std::bit_floor(size) / 4, 64, 64 << 20);
  return std::max(step, (size + step - 1) & ~(step - 1));
}

CachingAllocator::Block CachingAllocator::allocate(uint64_t size) {
  if (size > INT64_MAX / 2)
    return {};
  uint64_t capacity = roundToSizeClass(size);

  std::lock_guard lock(mutex);
  for (auto fit = spare.lower_bound(capacity); fit != spare.end() && fit->first <= 2 * capacity;
       ++fit) {
    if (fit->second.empty())
      continue;
    if (order == ReuseOrder::FirstAcquired)
      std::ranges::pop_heap(fit->second, std::greater(), &Block::serialNumber);
    Block block = fit->second.back();
    fit->second.pop_back();
    spareBytes -= block.capacity;
    liveBytes += block.capacity;
    peakBytes = std::max(peakBytes, liveBytes);
    return block;
  }

  // Shapes that keep growing leave behind blocks that will never fit again.
  if (spareBytes > 2 * peakBytes)
    trim();
  std::byte *address = source.acquire(capacity);
  if (!address) {
    trim();
    address = source.acquire(capacity);
  }
  if (!address)
    return {};
  liveBytes += capacity;
  peakBytes = std::max(peakBytes, liveBytes);
  return {address, capacity, acquiredCount++};
}

void CachingAllocator::recycle(Block block) {
  std::lock_guard lock(mutex);
  std::vector<Block> &blocks = spare[block.capacity];
  blocks.push_back(block);
  if (order == ReuseOrder::FirstAcquired)
    std::ranges::push_heap(blocks, std::greater(), &Block::serialNumber);
  spareBytes += block.capacity;
  liveBytes -= block.capacity;
}

bool CachingAllocator::releaseSpare() {
  std::lock_guard lock(mutex);
  bool hadAny = spareBytes != 0;
  trim();
  return hadAny;
}

void CachingAllocator::trim() {
  for (const auto &[capacity, blocks] : spare)
    for (const Block &block : blocks)
      source.release(block.address, capacity);
  spare.clear();
  spareBytes = 0;
}

} // namespace ingot::runtime
