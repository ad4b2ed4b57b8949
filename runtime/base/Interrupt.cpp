#include "runtime/base/Interrupt.h"

#include <ctime>
#include <utility>

namespace ingot::runtime {

static thread_local InterruptScope *innermost = nullptr;

/// Every kernel launch polls, and the coarse clock is several times cheaper than `Clock`.
static std::chrono::nanoseconds readCoarseClock() {
  std::timespec now = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

InterruptScope::InterruptScope(InterruptCheck check)
    : check(check), outer(std::exchange(innermost, check.function ? this : nullptr)) {}

InterruptScope::~InterruptScope() { innermost = outer; }

bool InterruptScope::isActive() { return innermost != nullptr; }

Status InterruptScope::poll() {
  constexpr std::chrono::milliseconds interval(100);
  InterruptScope *scope = innermost;
  if (!scope)
    return {};
  if (scope->outcome.ok() && readCoarseClock() >= scope->nextCheckTime) {
    bool isFirstPoll = scope->nextCheckTime.count() == 0;
    InterruptScope noNestedCheck({});
    if (!isFirstPoll && scope->check.function(scope->check.userData) != 0)
      scope->outcome = error(StatusCode::Aborted, "a call was interrupted");
    scope->nextCheckTime = readCoarseClock() + interval;
  }
  return scope->outcome;
}

} // namespace ingot::runtime
