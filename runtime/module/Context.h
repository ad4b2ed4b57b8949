#pragma once

#include "runtime/base/Fork.h"
#include "runtime/base/Interrupt.h"
#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/hal/Fence.h"
#include "runtime/hal/Tensor.h"
#include "runtime/module/Program.h"
#include "runtime/trace/Trace.h"
#include "runtime/vm/Context.h"

#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace ingot::runtime {

/// One user's state in a program, and the way in to its functions. Thread-safe: calls take turns.
class Context final : public RefCounted {
public:
  struct Call {
    /// An index into the module's signatures.
    size_t function;
    std::span<Tensor *const> arguments;
    std::span<Ref<Tensor>> results;
  };

  explicit Context(Ref<Program> program);

  /// Returns when the work is over, having done the host's share of it on this thread.
  Status call(const Call &call);

  /// Queues the work to start after `waits`, and returns the fence of its end, which is also that
  /// of the results. `deadline` bounds any wait for an element that the host program reads.
  StatusOr<Ref<Fence>> submit(const Call &call, std::span<Fence *const> waits, Deadline deadline);

  /// Returns to the initial state. Work in flight keeps the memory of the old one.
  void reset();

  void setSeed(uint64_t seed) {
    if (Lock lock(*this); lock.getStatus().ok())
      machine.setSeed(seed);
  }

  void traceExecution(vm::TraceSink sink) {
    if (Lock lock(*this); lock.getStatus().ok())
      machine.traceExecution(sink);
  }

  /// Whether the state may differ from the initial state.
  bool isStateModified() {
    Lock lock(*this);
    return !lock.getStatus().ok() || machine.isStateModified();
  }

  void setInterruptCheck(InterruptCheck check) {
    if (Lock lock(*this); lock.getStatus().ok())
      interruptCheck = check;
  }

private:
  /// Holds `mutex`, unless a thread that a fork left behind may hold it.
  class Lock {
  public:
    explicit Lock(Context &context);
    Status getStatus() const;

  private:
    ActiveThreadCount::Scope activity;
    std::unique_lock<std::mutex> lock;
  };

  /// Runs `body`, which makes one call, with the lock held and the interrupt check installed.
  template <typename Body>
  auto runExclusively(Body body) -> decltype(body());

  /// Checks the arguments, moves them to their devices, and returns the fence of all that the call
  /// must wait for, which may be null.
  StatusOr<Ref<Fence>> prepare(const Call &call, std::span<Fence *const> waits);
  /// `prepare`, and across ranks, the agreement that all are making this call.
  StatusOr<Ref<Fence>> begin(const Call &call, std::span<Fence *const> waits, Deadline deadline);
  Status invoke(const Call &call, Fence *start, Fence &end);
  /// The body of `submit`.
  StatusOr<Ref<Fence>> enqueue(const Call &call, std::span<Fence *const> waits, Deadline deadline);
  TraceScope trace(const Call &call) const;

  Ref<Program> program;
  std::string name;
  std::mutex ownMutex;
  /// Across ranks, the calls of all contexts take turns.
  std::mutex &mutex;
  ActiveThreadCount activeThreads;
  InterruptCheck interruptCheck;
  bool isStateInconsistent = false;
  vm::Context machine;
  /// Where the arguments of the current call are, and the copies among them.
  std::vector<Tensor *> placed;
  std::vector<Ref<Tensor>> copies;
  /// The end of the last call that did not wait.
  Ref<Fence> lastEnd;
};

} // namespace ingot::runtime
