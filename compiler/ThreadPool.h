#pragma once

#include "llvm/Support/ThreadPool.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

namespace ingot {

/// A thread pool that continues with fewer threads when the process cannot start more, where
/// llvm::StdThreadPool aborts. A thread that waits runs tasks too, so no worker is required.
class ThreadPool final : public llvm::ThreadPoolInterface {
public:
  /// `maxConcurrency` includes the thread that waits.
  explicit ThreadPool(unsigned maxConcurrency) : maxConcurrency(maxConcurrency) {}
  ~ThreadPool() override;

  void wait() override;
  void wait(llvm::ThreadPoolTaskGroup &group) override;
  unsigned getMaxConcurrency() const override { return maxConcurrency; }

private:
  using Lock = std::unique_lock<std::mutex>;
  struct Task {
    llvm::unique_function<void()> run;
    llvm::ThreadPoolTaskGroup *group;
  };

  void asyncEnqueue(llvm::unique_function<void()> task, llvm::ThreadPoolTaskGroup *group) override;
  bool tryStartWorker();
  /// Runs queued tasks until `isDone`: those of `group`, or all if `group` is null.
  void runTasksUntil(llvm::ThreadPoolTaskGroup *group, llvm::function_ref<bool()> isDone);

  const unsigned maxConcurrency;
  std::mutex mutex;
  std::condition_variable stateChanged;
  std::deque<Task> queue;
  /// The number of queued and running tasks of each group that has any.
  llvm::DenseMap<llvm::ThreadPoolTaskGroup *, unsigned> unfinishedCounts;
  std::vector<std::thread> workers;
  bool canStartWorkers = true;
  bool isStopping = false;
};

} // namespace ingot
