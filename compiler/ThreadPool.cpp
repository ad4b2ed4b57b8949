#include "compiler/ThreadPool.h"

#include "runtime/base/Pages.h"

#include <algorithm>
#include <system_error>

namespace ingot {

ThreadPool::~ThreadPool() {
  {
    Lock lock(mutex);
    isStopping = true;
  }
  stateChanged.notify_all();
  for (std::thread &worker : workers)
    worker.join();
}

void ThreadPool::wait() {
  runTasksUntil(nullptr, [&] { return unfinishedCounts.empty(); });
}

void ThreadPool::wait(llvm::ThreadPoolTaskGroup &group) {
  runTasksUntil(&group, [&] { return !unfinishedCounts.contains(&group); });
}

void ThreadPool::asyncEnqueue(llvm::unique_function<void()> task,
                              llvm::ThreadPoolTaskGroup *group) {
  Lock lock(mutex);
  queue.push_back({std::move(task), group});
  ++unfinishedCounts[group];
  if (canStartWorkers && workers.size() + 1 < maxConcurrency && workers.size() < queue.size())
    canStartWorkers = tryStartWorker();
  stateChanged.notify_all();
}

bool ThreadPool::tryStartWorker() {
  // A thread's stack and malloc arena reserve over 70 MB of address space. Under a limit, leave
  // enough for the compile itself.
  constexpr uint64_t kMinFreeAddressSpace = uint64_t{512} << 20;
  if (!runtime::canAllocatePages(kMinFreeAddressSpace))
    return false;
  try {
    workers.emplace_back([this] { runTasksUntil(nullptr, [&] { return isStopping; }); });
    return true;
  } catch (const std::system_error &) {
    return false;
  }
}

void ThreadPool::runTasksUntil(llvm::ThreadPoolTaskGroup *group,
                               llvm::function_ref<bool()> isDone) {
  for (Lock lock(mutex); !isDone();) {
    auto next = std::ranges::find_if(
        queue, [&](const Task &task) { return !group || task.group == group; });
    if (next == queue.end()) {
      stateChanged.wait(lock);
      continue;
    }
    Task task = std::move(*next);
    queue.erase(next);
    lock.unlock();
    task.run();
    task.run = nullptr;
    lock.lock();
    if (--unfinishedCounts[task.group] == 0) {
      unfinishedCounts.erase(task.group);
      stateChanged.notify_all();
    }
  }
}

} // namespace ingot
