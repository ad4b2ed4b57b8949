#include "runtime/base/Fork.h"

#include <algorithm>
#include <pthread.h>
#include <thread>
#include <unordered_set>

namespace ingot::runtime {
namespace {

std::atomic<uint32_t> forkGeneration = 0;

/// Every live ForkSafeMutex.
struct MutexRegistry {
  static MutexRegistry &get() {
    static auto *registry = new MutexRegistry;
    return *registry;
  }

  /// Backs off whenever a mutex is taken, so it needs no lock order.
  void lockAll() {
    for (;; std::this_thread::yield()) {
      mutex.lock();
      auto taken = std::ranges::find_if_not(members, &std::mutex::try_lock);
      if (taken == members.end())
        return;
      unlockUntil(taken);
    }
  }

  void unlockAll() { unlockUntil(members.end()); }

  void unlockUntil(std::unordered_set<std::mutex *>::iterator end) {
    std::ranges::for_each(members.begin(), end, &std::mutex::unlock);
    mutex.unlock();
  }

  std::mutex mutex;
  std::unordered_set<std::mutex *> members;
};

[[gnu::constructor]] void registerForkHandlers() {
  MutexRegistry::get();
  pthread_atfork([] { MutexRegistry::get().lockAll(); }, [] { MutexRegistry::get().unlockAll(); },
                 [] {
                   ++forkGeneration;
                   MutexRegistry::get().unlockAll();
                 });
}

} // namespace

uint32_t getForkGeneration() { return forkGeneration.load(std::memory_order_relaxed); }

ForkSafeMutex::ForkSafeMutex() {
  std::lock_guard lock(MutexRegistry::get().mutex);
  MutexRegistry::get().members.insert(this);
}

ForkSafeMutex::~ForkSafeMutex() {
  std::lock_guard lock(MutexRegistry::get().mutex);
  MutexRegistry::get().members.erase(this);
}

ActiveThreadCount::Scope::Scope(ActiveThreadCount &count) : count(&count) {
  Value old = count.value.load();
  do {
    if (old.threadCount != 0 && old.generation != getForkGeneration()) {
      this->count = nullptr;
      return;
    }
  } while (!count.value.compare_exchange_weak(old, {getForkGeneration(), old.threadCount + 1}));
}

ActiveThreadCount::Scope::~Scope() {
  if (!count)
    return;
  Value old = count->value.load();
  while (!count->value.compare_exchange_weak(old, {old.generation, old.threadCount - 1})) {
  }
}

} // namespace ingot::runtime
