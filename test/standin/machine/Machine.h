// GPUs with their memory, streams and faults, in no vendor's terms. A vendor's API holds
// `Machine::mutex` for the length of each call, and everything here expects that.
#pragma once

#include "test/standin/Control.h"
#include "test/standin/engine/Memory.h"

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <vector>

namespace ingot::standin {

class Stream;

/// A GPU that is not working drops its work until the machine is reset or it is revived.
enum class Health { Working, BrokeRule, KernelDied, Lost };

struct Gpu {
  int ordinal = 0;
  std::string name;
  Health health = Health::Working;
  bool held = false;
  uint64_t usedBytes = 0;
  int64_t launches = 0;
  int64_t replays = 0;
  int64_t branchedReplays = 0;
  /// Indexed as `globalAddresses` says. Another GPU's allocations are empty here.
  std::vector<Region> regions = std::vector<Region>(globalAddresses.countSlots());
  /// For each injected fault, how many chances are still to pass before it strikes.
  std::map<Fault, int> faults;

  /// Counts one chance for `fault`.
  bool strikes(Fault fault);
};

struct Allocation {
  Gpu *gpu;
  uint64_t size;
  /// Whether it is host memory, which does not count toward the GPU's.
  bool isMapped;
  /// Null in a dry run, unless it is mapped.
  std::unique_ptr<std::byte[]> bytes;
};

/// Objects behind handles that are never reused, so that a stale handle is always noticed.
template <typename T>
class Handles {
public:
  template <typename Handle>
  void add(Handle *handle, std::shared_ptr<T> object) {
    objects[++last] = std::move(object);
    *handle = reinterpret_cast<Handle>(last);
  }
  std::shared_ptr<T> find(const void *handle) const {
    auto found = objects.find(reinterpret_cast<uintptr_t>(handle));
    return found == objects.end() ? nullptr : found->second;
  }
  void remove(const void *handle) { objects.erase(reinterpret_cast<uintptr_t>(handle)); }

  std::map<uintptr_t, std::shared_ptr<T>> objects;

private:
  static inline uintptr_t last = 0;
};

struct Event;
struct Graph;

/// Code that a vendor's API has loaded.
struct Module {
  explicit Module(Gpu &gpu) : gpu(gpu) {}
  virtual ~Module() = default;

  Gpu &gpu;
};

class Machine { // NOLINT(bugprone-random-generator-seed): `reset` seeds it.
public:
  /// On first use, it is configured by the environment.
  static Machine &get();

  void reset(const Configuration &configuration);
  /// Records and prints a broken rule.
  void report(const std::string &violation);

  /// Gives a device address, or zero if `gpu` has no room.
  uint64_t allocate(Gpu &gpu, uint64_t size, bool isMapped = false);
  /// Waits for the owner's streams first. Fails unless an allocation starts at `address`.
  bool free(uint64_t address);
  /// The allocation that holds the whole range, if there is one.
  std::shared_ptr<Allocation> findAllocation(uint64_t address, uint64_t size) const;

  /// Waits until all that has been submitted to `gpu` is done.
  void drain(const Gpu &gpu);
  void destroyStream(const void *handle);

  std::mutex mutex;
  /// Notified of any progress, and of anything that may allow some.
  std::condition_variable_any changed;

  Configuration configuration;
  std::vector<Gpu> gpus;
  std::mt19937_64 random;
  std::vector<std::string> violations;

  std::map<uint64_t, std::shared_ptr<Allocation>> allocationOfSlot;
  Handles<Stream> streams;
  Handles<Event> events;
  Handles<Module> modules;
  Handles<Graph> graphs;

private:
  uint64_t lastSlot = 0;
};

} // namespace ingot::standin
