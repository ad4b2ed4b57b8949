#include "tools/ingot-pjrt/Event.h"

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <functional>
#include <list>
#include <mutex>
#include <utility>

namespace ingot::pjrt {
namespace {

/// A GPU that has stopped answering must not keep the process alive.
constexpr std::chrono::seconds patienceAtExit(30);

class WorkInFlight {
public:
  static WorkInFlight &get() {
    static auto *work = new WorkInFlight;
    return *work;
  }

  /// Runs `then` when `fence` completes. The work counts as in flight until that has returned.
  void watch(const Fence &fence, std::function<void(const Status &)> then) {
    std::unique_lock lock(mutex);
    Watch &watch = watches.emplace_front(fence, std::move(then));
    watch.position = watches.begin();
    lock.unlock();
    // A caller's copy of `fence` keeps it alive if this completes at once.
    if (Status status = check(ingot_fence_notify(fence.get(), finish, &watch)); !status.ok())
      end(watch, status);
  }

  std::vector<Fence> list() {
    std::lock_guard lock(mutex);
    std::vector<Fence> fences;
    for (const Watch &watch : watches)
      if (!watch.then)
        fences.push_back(watch.fence);
    return fences;
  }

private:
  struct Watch {
    Fence fence;
    std::function<void(const Status &)> then;
    std::list<Watch>::iterator position;
  };

  // This is first reached after the devices were opened, so it runs before the vendor's handlers.
  WorkInFlight() {
    std::atexit([] {
      WorkInFlight &work = get();
      std::unique_lock lock(work.mutex);
      work.shrank.wait_for(lock, patienceAtExit, [&] { return work.watches.empty(); });
    });
  }

  static void finish(void *watch, ingot_status_t *outcome) {
    get().end(*static_cast<Watch *>(watch), check(outcome));
  }

  void end(Watch &watch, const Status &outcome) {
    if (watch.then)
      watch.then(outcome);
    std::lock_guard lock(mutex);
    watches.erase(watch.position);
    shrank.notify_all();
  }

  std::mutex mutex;
  std::condition_variable shrank;
  std::list<Watch> watches;
};

Status waitFor(const Event &event, int64_t timeout = INGOT_NO_TIMEOUT) {
  return event.fence ? check(ingot_fence_wait(event.fence.get(), timeout)) : event.refusal;
}

} // namespace

Fence trackWork(Handle<ingot_fence_t> fence) {
  Fence shared = std::move(fence);
  WorkInFlight::get().watch(shared, nullptr);
  return shared;
}

std::vector<Fence> listWorkInFlight() { return WorkInFlight::get().list(); }

void defineEvents(Table &table) {
  table.destroy<Event>("Event_Destroy");
  table.query("Event_IsReady", [](Event &event) {
    return waitFor(event, 0).code() != runtime::StatusCode::Timeout;
  });
  for (const char *name : {"Event_Error", "Event_Await"})
    table.query(name, [](Event &event) { return waitFor(event); });

  table.define("Event_OnReady", [](abi::OnReady &call) {
    auto report = [callback = call.callback, userData = call.userData](const Status &outcome) {
      callback(makeError(outcome), userData);
    };
    // The callback may destroy the event.
    if (Fence fence = call.self->fence)
      WorkInFlight::get().watch(fence, report);
    else
      report(call.self->refusal);
  });
}

} // namespace ingot::pjrt
