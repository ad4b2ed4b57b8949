#include "runtime/hal/Fence.h"

#include "runtime/hal/CallScope.h"
#include "runtime/trace/Trace.h"
#include "runtime/trace/Watch.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <utility>

namespace ingot::runtime {
namespace {

/// Callbacks signal further fences, in chains as long as the program likes. The outermost call on
/// a thread runs them all in a loop, which keeps the stack shallow.
void notify(std::vector<Fence::Callback> callbacks, const Status &outcome) {
  using Backlog = std::deque<std::pair<Fence::Callback, Status>>;
  thread_local Backlog *active = nullptr;
  if (callbacks.empty())
    return;

  Backlog backlog;
  bool outermost = !active;
  if (outermost)
    active = &backlog;
  for (Fence::Callback &callback : callbacks)
    active->emplace_back(std::move(callback), outcome);
  if (!outermost)
    return;

  auto deactivate = [](Backlog *) { active = nullptr; };
  std::unique_ptr<Backlog, decltype(deactivate)> guard(active);
  while (!backlog.empty()) {
    auto [callback, status] = std::move(backlog.front());
    backlog.pop_front();
    callback(status);
  }
}

} // namespace

Fence::~Fence() {
  if (!callbacks.empty())
    notify(std::move(callbacks),
           error(StatusCode::Aborted, "a fence was released without being signalled"));
}

Ref<Fence> Fence::join(std::span<Fence *const> fences) {
  auto isNeeded = [](Fence *fence) { return fence && !fence->hasSucceeded(); };
  auto first = std::ranges::find_if(fences, isNeeded);
  if (first != fences.end() && std::none_of(first + 1, fences.end(), isNeeded))
    return Ref(*first);

  auto joined = makeRef<Fence>();
  if (first == fences.end()) {
    joined->signal();
    return joined;
  }
  auto remaining = std::make_shared<std::atomic<size_t>>(fences.size());
  auto arrive = [joined, remaining](const Status &status) {
    if (!status.ok() || --*remaining == 0)
      joined->signal(status);
  };
  for (Fence *fence : fences) {
    if (fence)
      fence->whenDone(arrive);
    else
      arrive({});
  }
  return joined;
}

void Fence::signal(Status status) {
  std::vector<Callback> waiting;
  {
    std::lock_guard lock(mutex);
    if (isDone())
      return;
    outcome = std::move(status);
    waiting.swap(callbacks);
    done.store(true, std::memory_order_release);
    becameDone.notify_all();
  }
  notify(std::move(waiting), outcome);
}

void Fence::signalAfter(Fence *source) {
  if (!source)
    return signal();
  source->whenDone([self = Ref(this)](const Status &status) { self->signal(status); });
}

Status Fence::checkNotOrphaned() const {
  if (isDone() || forkGeneration == getForkGeneration())
    return {};
  return error(StatusCode::Aborted, "the work was unfinished when this process was forked, and "
                                    "runs only in the parent; wait for it before the fork");
}

Status Fence::wait(Deadline deadline) {
  INGOT_TRY(checkNotOrphaned());
  if (CallScope *scope = isDone() ? nullptr : CallScope::current()) {
    scope->runHeldWork();
    deadline = std::min(deadline, scope->deadline());
  }
  if (isDone())
    return outcome;
  bool isPoll = deadline <= Clock::now();
  if (!isPoll) {
    TraceScope scope(TraceKind::Wait, "wait");
    std::unique_lock lock(mutex);
    becameDone.wait_until(lock, deadline, [&] { return isDone(); });
  }
  if (isDone())
    return outcome;
  return error(StatusCode::Timeout, "the work did not finish within the timeout",
               isPoll ? "" : describeUnfinished());
}

void Fence::whenDone(Callback callback) {
  if (Status status = checkNotOrphaned(); !status.ok())
    return callback(status);
  if (!isDone()) {
    std::lock_guard lock(mutex);
    if (!isDone()) {
      callbacks.push_back(std::move(callback));
      return;
    }
  }
  callback(outcome);
}

} // namespace ingot::runtime
