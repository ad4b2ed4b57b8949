#pragma once

#include "runtime/base/Fork.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace ingot::runtime {

/// Keeps freed blocks of a device's memory for reuse, so that calls in a steady state never reach
/// the system. Thread-safe.
class CachingAllocator {
public:
  struct Block {
    std::byte *address = nullptr;
    uint64_t capacity = 0;
    /// How many blocks were acquired from the source before this one.
    uint64_t serialNumber = 0;
  };

  /// Which of several spare blocks of one capacity is reused.
  enum class ReuseOrder : uint8_t {
    /// The likeliest to be in a cache.
    LastFreed,
    /// Repeated calls then get the same addresses, in whatever order they free them.
    FirstAcquired,
  };

  /// Where blocks come from.
  class Source {
  public:
    virtual ~Source() = default;
    /// Null when there is no room.
    virtual std::byte *acquire(uint64_t size) = 0;
    virtual void release(std::byte *address, uint64_t size) = 0;
  };

  explicit CachingAllocator(Source &source, ReuseOrder order = ReuseOrder::LastFreed)
      : source(source), order(order) {}
  ~CachingAllocator() { trim(); }

  /// The address is null when there is no room.
  Block allocate(uint64_t size);
  void recycle(Block block);
  /// Gives the spare blocks back to the source. False if there were none.
  bool releaseSpare();

private:
  void trim();

  Source &source;
  ReuseOrder order;
  ForkSafeMutex mutex;
  /// By capacity. Each list is a stack for `LastFreed`, and a min-heap for `FirstAcquired`.
  std::map<uint64_t, std::vector<Block>> spare;
  uint64_t acquiredCount = 0;
  uint64_t spareBytes = 0;
  uint64_t liveBytes = 0;
  uint64_t peakBytes = 0;
};

} // namespace ingot::runtime
