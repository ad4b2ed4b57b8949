// Lets an application cancel a long call from the thread that makes it.
#pragma once

#include "runtime/base/Status.h"

#include <chrono>

namespace ingot::runtime {

/// An application's callback, which returns nonzero to cancel the call. `function` may be null.
struct InterruptCheck {
  int (*function)(void *userData) = nullptr;
  void *userData = nullptr;
};

/// Makes `check` the calling thread's interrupt check while the scope lives.
class InterruptScope {
public:
  explicit InterruptScope(InterruptCheck check);
  InterruptScope(const InterruptScope &) = delete;
  InterruptScope &operator=(const InterruptScope &) = delete;
  ~InterruptScope();

  bool hasInterrupted() const { return !outcome.ok(); }

  /// Whether the calling thread has a check.
  static bool isActive();

  /// Runs the calling thread's check, at most once per 100 ms. Once the check has cancelled the
  /// call, every poll in the scope fails. The check may call other contexts, so the caller must
  /// hold no lock or thread-local buffer that such a call needs.
  static Status poll();

private:
  InterruptCheck check;
  InterruptScope *outer;
  /// Zero until the first poll.
  std::chrono::nanoseconds nextCheckTime = {};
  Status outcome;
};

} // namespace ingot::runtime
