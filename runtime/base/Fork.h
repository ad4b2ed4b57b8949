// Keeps the runtime usable after fork(), which copies only the calling thread into the child.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

namespace ingot::runtime {

/// The number of forks between the process that loaded the runtime and this process. An object
/// that recorded another value was inherited from an ancestor.
uint32_t getForkGeneration();

/// This process's instance of `T`. A forked child gets a new one. Instances are never destroyed,
/// since other threads may use them while the process exits.
template <typename T>
T &getProcessLocal() {
  struct Entry {
    uint32_t generation = getForkGeneration();
    T value;
  };
  static std::atomic<Entry *> current = nullptr;
  Entry *entry = current.load(std::memory_order_acquire);
  if (entry && entry->generation == getForkGeneration())
    return entry->value;
  auto created = std::make_unique<Entry>();
  return (current.compare_exchange_strong(entry, created.get()) ? created.release() : entry)->value;
}

/// A mutex for short critical sections. fork() waits until it is free, so the child never inherits
/// it locked.
class ForkSafeMutex : public std::mutex {
public:
  ForkSafeMutex();
  ~ForkSafeMutex();
};

/// Counts the threads in a section that is too long for fork() to wait for, so that a child can
/// detect that it inherited the section's data in mid-update.
class ActiveThreadCount {
public:
  /// Counts the calling thread while it lives, unless `isAbandoned()`.
  class Scope {
  public:
    explicit Scope(ActiveThreadCount &count);
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope();

    /// Whether a thread of an ancestor process was in the section when that process forked.
    bool isAbandoned() const { return !count; }

  private:
    ActiveThreadCount *count;
  };

private:
  struct alignas(8) Value {
    uint32_t generation;
    uint32_t threadCount;
  };
  std::atomic<Value> value = Value{};
};

} // namespace ingot::runtime
