#include "runtime/drivers/gpu/GpuQueue.h"

#include "runtime/base/Exceptions.h"
#include "runtime/drivers/gpu/IssueCommands.h"

#include <algorithm>
#include <optional>
#include <pthread.h>
#include <string>
#include <thread>
#include <utility>
#include <variant>

namespace ingot::runtime {

struct GpuQueue::Submission final : RefCounted {
  Ref<Device> device;
  Ref<CommandBuffer> commands;
  /// Takes the outcome of the waits. The submission is issued as soon as their work is, so it may
  /// run although one of them then fails. Holding the waits would hide that one was abandoned.
  Ref<Fence> waitOutcome = makeRef<Fence>();
  Ref<Fence> signal;
  /// Succeeds when the commands are on the stream, or else has the outcome of `signal`.
  Ref<Fence> issued = makeRef<Fence>();
  /// Where it is among those waiting, until it leaves them.
  std::optional<Stage::iterator> position;

  Status issueOutcome;
  Gpu::Owned<Gpu::Event> end;
  bool callerRetires = false;
  IssuedCommands work;
};

/// A GPU does not say which kernel it failed in. All that is known is that earlier work had ended.
static std::string locateFailure(const CommandBuffer &commands) {
  for (const Command &command : commands.commands())
    if (const auto *dispatch = std::get_if<DispatchCommand>(&command))
      return concat(" at or after kernel ", quote(dispatch->kernelName()));
  return "";
}

GpuQueue::GpuQueue(Gpu &gpu, Gpu::Owned<Gpu::Stream> stream)
    : gpu(&gpu), stream(std::move(stream)), timeline(gpu) {}

GpuQueue::~GpuQueue() = default;

StatusOr<Ref<GpuQueue>> GpuQueue::create(Gpu &gpu) {
  INGOT_TRY_ASSIGN(Gpu::Owned<Gpu::Stream> stream, gpu.createStream());
  auto queue = Ref<GpuQueue>::adopt(new GpuQueue(gpu, std::move(stream)));
  // The threads are never joined, since either may drop the last reference to the device.
  Status started = catchExceptions([&] {
    std::thread([queue] { queue->issueAll(); }).detach();
    std::thread([queue] { queue->retireAll(); }).detach();
    return Status();
  });
  if (started.ok())
    return queue;
  queue->close();
  return started.within("cannot start the threads of ", gpu.uri());
}

void GpuQueue::close() {
  if (!checkGpuUsableAfterFork().ok())
    return;
  std::lock_guard lock(mutex);
  spareEvents = {};
  timeline.close();
  stream = nullptr;
  isClosed = true;
  becameReady.notify_one();
  becameInFlight.notify_one();
}

Ref<Fence> GpuQueue::joinIssues(std::span<Fence *const> fences) {
  std::vector<Fence *> needed(fences.begin(), fences.end());
  std::vector<Ref<Fence>> retained;
  Lock lock(mutex);
  for (Fence *&fence : needed)
    if (auto earlier = issueOf.find(fence); earlier != issueOf.end() && !fence->isDone())
      fence = retained.emplace_back(earlier->second).get();
  lock.unlock();
  return Fence::join(needed);
}

Ref<Fence> GpuQueue::joinWaits(std::span<Fence *const> fences) {
  Ref<Fence> joined = Fence::join(fences);
  if (joined->isDone() || std::ranges::count(fences, joined.get()) != 0 ||
      !checkGpuUsableAfterFork().ok())
    return joined;
  Ref<Fence> issued = joinIssues(fences);
  Lock lock(mutex);
  issueOf[joined.get()] = issued;
  lock.unlock();
  joined->whenDone([self = Ref(this), joined, issued](const Status &) {
    std::lock_guard lock(self->mutex);
    self->issueOf.erase(joined.get());
  });
  return joined;
}

void GpuQueue::submit(Device &device, Ref<CommandBuffer> commands, std::span<Fence *const> waits,
                      Ref<Fence> signal) {
  if (Status status = checkGpuUsableAfterFork(); !status.ok())
    return signal->signal(status);
  if (CallScope *scope = CallScope::current())
    scope->pace(*signal);

  auto submission = makeRef<Submission>();
  submission->device = Ref(&device);
  submission->commands = std::move(commands);
  submission->signal = std::move(signal);
  submission->waitOutcome->signalAfter(Fence::join(waits).get());

  Ref<Fence> needed = joinIssues(waits);
  Status health;
  {
    std::lock_guard lock(mutex);
    issueOf[submission->signal.get()] = submission->issued;
    submission->position = waiting.insert(waiting.end(), submission);
    health = loss;
  }
  if (!health.ok())
    return start(*submission, health);
  needed->whenDone(
      [self = Ref(this), submission](const Status &waited) { self->start(*submission, waited); });
}

void GpuQueue::start(Submission &submission, const Status &waited) {
  {
    Lock lock(mutex);
    // The loss of the GPU may have finished it.
    std::optional<Stage::iterator> position = std::exchange(submission.position, std::nullopt);
    if (!position)
      return;
    if (waited.ok()) {
      ready.splice(ready.end(), waiting, *position);
      CallScope *scope = CallScope::current();
      if (ready.size() == 1 && scope && !leavesGpu(*submission.commands, *gpu) &&
          scope->tryHold(*this))
        return issueFirst(lock, /*callerRetires=*/true);
      return becameReady.notify_one();
    }
    waiting.erase(*position);
  }
  finish(submission, waited);
}

void GpuQueue::issueAll() {
  pthread_setname_np(pthread_self(), "ingot-issue");
  for (;;) {
    Lock lock(mutex);
    becameReady.wait(lock, [&] { return isClosed || (!ready.empty() && !isIssuing); });
    if (isClosed)
      return;
    issueFirst(lock, /*callerRetires=*/false);
  }
}

/// Leaves `lock` open.
void GpuQueue::issueFirst(Lock &lock, bool callerRetires) {
  Submission &submission = *ready.front();
  isIssuing = true;
  lock.unlock();

  submission.callerRetires = callerRetires;
  submission.issueOutcome = catchExceptions([&] { return issue(submission); });
  Ref<Fence> issued = submission.issueOutcome.ok() ? submission.issued : nullptr;

  lock.lock();
  isIssuing = false;
  inFlight.splice(inFlight.end(), ready, ready.begin());
  if (!ready.empty())
    becameReady.notify_one();
  if (!callerRetires)
    becameInFlight.notify_one();
  lock.unlock();
  if (issued)
    issued->signal();
}

Status GpuQueue::issue(Submission &submission) {
  INGOT_TRY(health());
  INGOT_TRY(timeline.issue(submission.device->track(), *submission.commands, stream.get(),
                           submission.work));
  return markEnd(submission);
}

Status GpuQueue::markEnd(Submission &submission) {
  auto &spare = spareEvents[submission.callerRetires];
  if (std::lock_guard lock(mutex); !spare.empty()) {
    submission.end = std::move(spare.back());
    spare.pop_back();
  }
  if (!submission.end) {
    INGOT_TRY_ASSIGN(submission.end,
                     gpu->createEvent(submission.callerRetires ? Gpu::EventKind::Spinning
                                                               : Gpu::EventKind::Sleeping));
  }
  return gpu->record(stream.get(), submission.end.get());
}

void GpuQueue::retireAll() {
  pthread_setname_np(pthread_self(), "ingot-retire");
  Lock lock(mutex);
  for (;;) {
    becameInFlight.wait(lock, [&] { return isClosed || (!inFlight.empty() && !isRetiring); });
    if (isClosed)
      return;
    retireFirst(lock);
  }
}

void GpuQueue::run() {
  Lock lock(mutex);
  for (size_t count = inFlight.size(); count > 0 && !inFlight.empty() && !isRetiring; --count)
    retireFirst(lock);
  if (!inFlight.empty())
    becameInFlight.notify_one();
}

void GpuQueue::retireFirst(Lock &lock) {
  Ref<Submission> submission = inFlight.front();
  isRetiring = true;
  lock.unlock();
  Status outcome = catchExceptions([&] { return retire(*submission); });
  finish(*submission,
         catchExceptions([&] { return timeline.retire(*submission->commands, outcome); }));
  lock.lock();
  isRetiring = false;
  inFlight.pop_front();
}

Status GpuQueue::retire(Submission &submission) {
  TraceScope scope(TraceKind::Wait, "wait", gpu->uri());
  // What was issued before a failure still uses its buffers. And a call that failed may only have
  // met the fault of earlier work, which is then the cause to report.
  Status ran = submission.issueOutcome.ok() ? gpu->synchronize(submission.end.get())
                                            : gpu->synchronize(stream.get());
  if (!ran.ok())
    return lose(ran.within(gpu->uri(), " failed", locateFailure(*submission.commands)));
  INGOT_TRY(health());
  INGOT_TRY(submission.issueOutcome);

  {
    std::lock_guard lock(mutex);
    spareEvents[submission.callerRetires].push_back(std::move(submission.end));
  }
  // Submissions retire in order, so the earlier ones that it waited for have their outcomes.
  if (submission.waitOutcome->isDone())
    INGOT_TRY(submission.waitOutcome->wait());
  return submission.commands->readErrorRecords();
}

void GpuQueue::finish(Submission &submission, const Status &outcome) {
  // Everything goes back first. Whoever the fence wakes can then have the buffers again, and may
  // end the process without this thread being inside the vendor's library.
  submission.work = {};
  submission.end = nullptr;
  submission.commands = nullptr;
  submission.device = nullptr;
  {
    std::lock_guard lock(mutex);
    issueOf.erase(submission.signal.get());
  }
  submission.signal->signal(outcome);
  submission.issued->signal(outcome);
}

Ref<Fence> GpuQueue::lastReady() {
  std::lock_guard lock(mutex);
  const Stage &stage = ready.empty() ? inFlight : ready;
  return stage.empty() ? nullptr : stage.back()->signal;
}

Status GpuQueue::health() {
  INGOT_TRY(checkGpuUsableAfterFork());
  std::lock_guard lock(mutex);
  return loss;
}

Status GpuQueue::lose(const Status &cause) {
  Stage stranded;
  {
    std::lock_guard lock(mutex);
    if (!loss.ok())
      return loss;
    loss = cause;
    stranded.swap(waiting);
    for (const Ref<Submission> &submission : stranded)
      submission->position.reset();
  }
  for (const Ref<Submission> &submission : stranded)
    finish(*submission, cause);
  return cause;
}

} // namespace ingot::runtime
