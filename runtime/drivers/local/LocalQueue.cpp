#include "runtime/drivers/local/LocalQueue.h"

#include "runtime/base/Exceptions.h"
#include "runtime/base/Fork.h"
#include "runtime/drivers/local/RunCommands.h"
#include "runtime/drivers/local/UsableCores.h"
#include "runtime/hal/CallScope.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <pthread.h>
#include <thread>
#include <utility>

namespace ingot::runtime {
namespace {

/// Threads that stand in for callers who do not wait. They start when first needed, last as long
/// as the process, and take only work that is ready, so they never block on a fence.
class Background {
public:
  void add(Ref<HostWork> work) {
    std::lock_guard lock(mutex);
    // With two, devices overlap even on one core.
    if (ready.size() >= idle && started < std::max(usableCores(), 2U)) {
      std::thread(&Background::serve, this).detach();
      ++started;
      ++idle;
    }
    ready.push_back(std::move(work));
    arrived.notify_one();
  }

private:
  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "ingot-queue");
    std::unique_lock lock(mutex);
    for (;;) {
      arrived.wait(lock, [&] { return !ready.empty(); });
      Ref<HostWork> work = std::move(ready.front());
      ready.pop_front();
      --idle;
      lock.unlock();
      work->run();
      work = nullptr;
      lock.lock();
      ++idle;
    }
  }

  std::mutex mutex;
  std::condition_variable arrived;
  std::deque<Ref<HostWork>> ready;
  size_t started = 0;
  size_t idle = 0;
};

class Submission final : public HostWork {
public:
  Submission(LocalQueue queue, Track &track, Ref<CommandBuffer> commands, Ref<Fence> signal)
      : queue(queue), track(&track), commands(std::move(commands)), signal(std::move(signal)) {}

  /// Called with the outcome of the waits.
  void start(const Status &waited) {
    if (!waited.ok())
      return finish(waited);
    if (queue.isSynchronous)
      return run();
    if (CallScope *scope = CallScope::current(); scope && scope->tryHold(*this))
      return;
    Status queued = catchExceptions([&] {
      getProcessLocal<Background>().add(Ref<HostWork>(this));
      return Status();
    });
    // Where the system gives no more threads, late is better than never.
    if (!queued.ok())
      run();
  }

  void run() override {
    finish(catchExceptions([&]() -> Status {
      INGOT_TRY(runCommands(*track, *commands, queue.threads));
      return commands->readErrorRecords();
    }));
  }

private:
  void finish(Status outcome) {
    // The buffers go back first, so that whoever the fence wakes can have them again.
    commands = nullptr;
    signal->signal(std::move(outcome));
  }

  LocalQueue queue;
  Ref<Track> track;
  Ref<CommandBuffer> commands;
  Ref<Fence> signal;
};

} // namespace

void LocalQueue::submit(Track &track, Ref<CommandBuffer> commands, std::span<Fence *const> waits,
                        Ref<Fence> signal) const {
  auto isReady = [&] {
    return std::ranges::all_of(waits, [](Fence *wait) { return !wait || wait->hasSucceeded(); });
  };
  if (CallScope *scope = CallScope::current()) {
    // This submission most likely waits for the held one, and a chain should not pile up.
    if (!isReady())
      scope->runHeldWork();
    scope->pace(*signal);
  }

  auto submission = makeRef<Submission>(*this, track, std::move(commands), std::move(signal));
  if (isReady())
    return submission->start({});
  Fence::join(waits)->whenDone([submission](const Status &waited) { submission->start(waited); });
}

} // namespace ingot::runtime
