#pragma once

#include "runtime/base/Ref.h"
#include "runtime/hal/Fence.h"

#include <vector>

namespace ingot::runtime {

/// A submission that is ready, and that any host thread may run.
class HostWork : public RefCounted {
public:
  virtual void run() = 0;
};

/// What the current thread has promised for the length of one call into a module.
///
/// A thread that is going to wait for its work anyway should not wake another to do it, which
/// would cost more than a small model takes. A queue leaves such work with the scope, and the
/// thread runs it when it first waits. Until then it goes on feeding other devices.
class CallScope {
public:
  /// The thread will wait, for as long as it takes, for all that it submits. Even after a failure,
  /// none of that outlives the scope.
  CallScope();
  /// The thread may return before its work is done, and blocks no longer than `deadline`. Once
  /// `start`, which may be null, is done, the work needs nothing more from the application.
  CallScope(Deadline deadline, Fence *start);
  CallScope(const CallScope &) = delete;
  CallScope &operator=(const CallScope &) = delete;
  ~CallScope();

  /// The innermost scope of this thread, if any.
  static CallScope *current();

  Deadline deadline() const { return limit; }

  /// Takes `work` if the thread will wait and has no other yet.
  bool tryHold(HostWork &work);
  void runHeldWork();

  /// Queues report each submission here. A long host loop is held back when it runs far ahead of
  /// the devices, since every iteration in flight has memory of its own.
  void pace(Fence &signal);

private:
  CallScope *outer;
  Deadline limit;
  bool willWait = false;
  Ref<HostWork> held;
  Fence *start;
  std::vector<Ref<Fence>> inFlight;
};

} // namespace ingot::runtime
