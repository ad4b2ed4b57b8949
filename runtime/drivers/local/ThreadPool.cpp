#include "runtime/drivers/local/ThreadPool.h"

#include "runtime/base/Fork.h"
#include "runtime/hal/Driver.h"
#include "runtime/trace/Trace.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <pthread.h>
#include <span>
#include <thread>
#include <vector>

namespace ingot::runtime {
namespace {

/// Long enough to bridge the gap between two dispatches, and about the cost of a wake-up.
constexpr auto spinTime = std::chrono::microseconds(50);
constexpr int64_t grainsPerShare = 16;

/// Returns false if `isOver` has not come true within the spin time.
template <typename Condition>
bool spinUntil(Condition isOver) {
  using Clock = std::chrono::steady_clock;
  for (Clock::time_point end;;) {
    for (int turn = 0; turn < 64; ++turn) {
      if (isOver())
        return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
    }
    Clock::time_point now = Clock::now();
    if (end == Clock::time_point())
      end = now + spinTime;
    else if (now > end)
      return false;
  }
}

struct alignas(8) Grains {
  uint32_t begin;
  uint32_t end;
};

class Worker;
struct Loop;

/// One thread's part of a loop. Its owner works from the front and thieves from the back, so the
/// owner's pieces stay adjacent.
struct alignas(64) Share {
  /// Each returns no grains when none are left.
  Grains takeFront() {
    Grains all = left.load(std::memory_order_relaxed);
    for (;;) {
      uint32_t cut = all.end - (all.end - all.begin) / 3;
      if (all.begin == all.end || left.compare_exchange_weak(all, {cut, all.end}))
        return {all.begin, cut};
    }
  }
  Grains takeBack() {
    Grains all = left.load(std::memory_order_relaxed);
    for (;;) {
      uint32_t cut = all.begin + (all.end - all.begin) / 2;
      if (all.begin == all.end || left.compare_exchange_weak(all, {all.begin, cut}))
        return {cut, all.end};
    }
  }

  std::atomic<Grains> left;
  /// Set by the worker, as its last access to the loop.
  std::atomic<bool> finished;
  const Loop *loop;
  Worker *worker;
};

struct Loop {
  void workOn(Share &own) const {
    while (run(own.takeFront())) {
    }
    size_t first = &own - shares.data();
    for (size_t step = 1; step < shares.size(); ++step) {
      while (run(shares[(first + step) % shares.size()].takeBack())) {
      }
    }
  }

  bool run(Grains piece) const {
    auto startOf = [&](int64_t grain) {
      return count / grains * grain + count % grains * grain / grains;
    };
    if (piece.begin != piece.end)
      body(startOf(piece.begin), startOf(piece.end));
    return piece.begin != piece.end;
  }

  RangeBody body;
  int64_t count;
  int64_t grains;
  std::span<Share> shares;
};

/// A share is only offered to a worker. If that is asleep or descheduled, the others steal the
/// share and the offer is withdrawn, so a loop never waits for a thread that has not begun.
class alignas(64) Worker {
public:
  bool isIdle() const { return mailbox.load(std::memory_order_relaxed) == nullptr; }

  bool offer(Share &share) {
    Share *empty = nullptr;
    if (!mailbox.compare_exchange_strong(empty, &share))
      return false;
    if (asleep.load() && asleep.exchange(false)) {
      std::lock_guard lock(mutex);
      woken.notify_one();
    }
    return true;
  }

  /// Fails if the worker has accepted the share.
  bool withdraw(Share &share) {
    Share *offered = &share;
    return mailbox.load(std::memory_order_relaxed) == offered &&
           mailbox.compare_exchange_strong(offered, nullptr);
  }

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "ingot-worker");
    for (;;) {
      Share *share = nullptr;
      if (!spinUntil([&] { return (share = mailbox.load(std::memory_order_relaxed)); })) {
        sleep();
      } else if (mailbox.compare_exchange_strong(share, &busy)) {
        TraceScope scope(TraceKind::Work, "help");
        share->loop->workOn(*share);
        // Idle first, so that the caller's next loop finds this worker again.
        mailbox.store(nullptr, std::memory_order_release);
        share->finished.store(true, std::memory_order_release);
      }
    }
  }

private:
  void sleep() {
    std::unique_lock lock(mutex);
    asleep = true;
    if (mailbox.load() == nullptr)
      woken.wait(lock, [&] { return !asleep.load(); });
    asleep = false;
  }

  static inline Share busy;
  /// Null, an offer, or `&busy`.
  std::atomic<Share *> mailbox = nullptr;
  std::atomic<bool> asleep = false;
  std::mutex mutex;
  std::condition_variable woken;
};

/// Workers start when first needed and last as long as the process.
class Pool {
public:
  /// All the workers, of which there are at least `wanted` if the system allows.
  std::span<Worker *const> workers(size_t wanted) {
    if (started.load(std::memory_order_acquire) < wanted && !refused)
      grow(wanted);
    return std::span(all).first(started.load(std::memory_order_acquire));
  }

private:
  void grow(size_t wanted) {
    std::lock_guard lock(mutex);
    try {
      for (; started < wanted; ++started) {
        auto worker = std::make_unique<Worker>();
        std::thread(&Worker::serve, worker.get()).detach();
        all[started] = worker.release();
      }
    } catch (const std::exception &) {
      refused = true;
    }
  }

  std::array<Worker *, DeviceOptions::maxThreads> all = {};
  std::atomic<size_t> started = 0;
  std::atomic<bool> refused = false;
  std::mutex mutex;
};

} // namespace

void parallelFor(int64_t count, unsigned threads, RangeBody body) {
  if (count <= 0)
    return;
  size_t wanted = std::min<int64_t>(count, std::min(threads, DeviceOptions::maxThreads));
  if (wanted <= 1)
    return body(0, count);

  thread_local std::vector<Share> storage;
  if (storage.size() < wanted)
    storage = std::vector<Share>(wanted);
  size_t team = 1;
  for (Worker *worker : getProcessLocal<Pool>().workers(wanted - 1)) {
    if (worker->isIdle())
      storage[team++].worker = worker;
    if (team == wanted)
      break;
  }
  if (team == 1)
    return body(0, count);

  int64_t grains = std::min(count, static_cast<int64_t>(team) * grainsPerShare);
  const Loop loop = {body, count, grains, std::span(storage).first(team)};
  for (size_t index = 0; index < team; ++index) {
    auto boundary = [&](size_t share) { return static_cast<uint32_t>(grains * share / team); };
    Share &share = loop.shares[index];
    share.left.store({boundary(index), boundary(index + 1)}, std::memory_order_relaxed);
    share.finished.store(false, std::memory_order_relaxed);
    share.loop = &loop;
  }
  for (Share &share : loop.shares.subspan(1))
    if (!share.worker->offer(share))
      share.worker = nullptr;

  loop.workOn(loop.shares.front());

  for (Share &share : loop.shares.subspan(1)) {
    if (!share.worker || share.worker->withdraw(share))
      continue;
    // What remains is one piece at most, and sleeping would add a wake-up to every dispatch.
    while (!spinUntil([&] { return share.finished.load(std::memory_order_acquire); }))
      std::this_thread::yield();
  }
}

} // namespace ingot::runtime
