#pragma once

#include "runtime/base/Clock.h"
#include "runtime/base/Fork.h"
#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

namespace ingot::runtime {

/// Happens once, with success or with a failure. Belongs to no device, so it orders work on any of
/// them. Thread-safe. Wherever fences are waited for, a null one counts as already signalled.
class Fence final : public RefCounted {
public:
  using Callback = std::function<void(const Status &)>;

  /// A fence that nobody can signal any more fails whatever still depends on it.
  ~Fence() override;

  /// Succeeds once all of `fences` have, and fails as soon as one does. Never null.
  static Ref<Fence> join(std::span<Fence *const> fences);

  /// Completes the fence with `outcome`. Only the first call counts.
  void signal(Status outcome = {});
  /// Completes this fence with the outcome of `source`, when that has one.
  void signalAfter(Fence *source);

  bool isDone() const { return done.load(std::memory_order_acquire); }
  bool hasSucceeded() const { return isDone() && outcome.ok(); }

  /// Blocks for the outcome, no longer than `deadline` and that of the thread's CallScope. A
  /// timeout says what the devices are busy with.
  Status wait(Deadline deadline = noDeadline);
  /// Runs `callback` at once if the fence is done, else on the thread that signals it.
  void whenDone(Callback callback);

private:
  /// Fails if the fence was pending when the process forked, since its signaller is then gone.
  Status checkNotOrphaned() const;

  std::atomic<bool> done = false;
  uint32_t forkGeneration = getForkGeneration();
  Status outcome;
  std::mutex mutex;
  std::condition_variable becameDone;
  std::vector<Callback> callbacks;
};

} // namespace ingot::runtime
