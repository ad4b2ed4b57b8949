#include "runtime/hal/CallScope.h"

#include <span>
#include <utility>

namespace ingot::runtime {

static thread_local CallScope *innermost = nullptr;

CallScope::CallScope() : CallScope(noDeadline, nullptr) { willWait = true; }

CallScope::CallScope(Deadline deadline, Fence *start)
    : outer(std::exchange(innermost, this)), limit(deadline), start(start) {}

CallScope::~CallScope() {
  runHeldWork();
  innermost = outer;
  if (willWait)
    for (const Ref<Fence> &fence : inFlight)
      (void)fence->wait();
}

CallScope *CallScope::current() { return innermost; }

bool CallScope::tryHold(HostWork &work) {
  if (!willWait || (held && held.get() != &work))
    return false;
  held = Ref(&work);
  return true;
}

void CallScope::runHeldWork() {
  // Finishing one submission can make the next ready, which then lands here too.
  while (Ref<HostWork> work = std::exchange(held, nullptr))
    work->run();
}

void CallScope::pace(Fence &signal) {
  constexpr size_t window = 64;
  if (inFlight.size() == 2 * window) {
    // A failure travels along the fences by itself.
    if (!start || start->isDone())
      for (const Ref<Fence> &fence : std::span(inFlight).first(window))
        (void)fence->wait();
    inFlight.erase(inFlight.begin(), inFlight.begin() + window);
  }
  inFlight.emplace_back(&signal);
}

} // namespace ingot::runtime
