#include "runtime/drivers/gpu/GpuTimeline.h"

#include "runtime/hal/CommandTrace.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <future>
#include <iterator>
#include <memory>
#include <ranges>
#include <utility>
#include <variant>

namespace ingot::runtime {

using namespace std::chrono_literals;

/// With barriers. Few enough to fit in the stream's queue.
static constexpr size_t commandsInBatch = 128;
/// What timing adds, with room to spare.
static constexpr Clock::duration costOfCommand = 15us, costOfBatch = 100us;
static constexpr Clock::duration fullAllowance = 4096 * costOfCommand;
/// The allowance gains one part in this many of the time for which the GPU is busy.
static constexpr int busyTimePerAllowance = 64;

/// Commands with an event before, between and after them. The stream is held back while they are
/// issued, or else the events would measure how fast the host launches.
struct GpuTimeline::Batch {
  std::vector<const Command *> commands;
  std::vector<Gpu::Owned<Gpu::Event>> marks;
  /// When the stream was let go, which ties the first mark to the host's clock.
  std::shared_ptr<std::atomic<Clock::time_point>> start =
      std::make_shared<std::atomic<Clock::time_point>>();
};

struct GpuTimeline::Entry {
  Ref<Track> track;
  const CommandBuffer &commands;
  Clock::time_point issued = Clock::now();
  std::list<Batch> batches;
  /// Those that are in no batch.
  std::span<const Command> untimed = commands.commands();
};

static bool isWork(const Command &command) {
  return !std::holds_alternative<BarrierCommand>(command);
}

static bool isProfiled(const Command &command) {
  const auto *dispatch = std::get_if<DispatchCommand>(&command);
  return dispatch && dispatch->executable->isProfiling();
}

GpuTimeline::GpuTimeline(Gpu &gpu) : gpu(gpu) {}

GpuTimeline::~GpuTimeline() = default;

void GpuTimeline::close() {
  std::lock_guard lock(mutex);
  spareEvents.clear();
}

bool GpuTimeline::shouldTime(const CommandBuffer &commands) {
  if (std::ranges::any_of(commands.commands(), isProfiled))
    return true;
  if (!Trace::isOn())
    return false;
  if (uint64_t traces = Trace::countStarts(); std::exchange(tracesSeen, traces) != traces)
    allowance = fullAllowance;
  if (allowance <= 0s)
    return false;
  auto batches = static_cast<int64_t>((commands.commands().size() / commandsInBatch) + 1);
  allowance -=
      costOfCommand * std::ranges::count_if(commands.commands(), isWork) + costOfBatch * batches;
  return true;
}

Status GpuTimeline::issue(Track &track, const CommandBuffer &commands, Gpu::Stream *stream,
                          IssuedCommands &issued) {
  std::unique_lock lock(mutex);
  entries.push_back({Ref(&track), commands});
  Entry &entry = entries.back();
  bool isTimed = shouldTime(commands);
  lock.unlock();

  TraceScope scope(TraceKind::Work, "issue");
  if (!isTimed)
    return issueCommands(commands, gpu, stream, issued);
  while (size_t count = std::min(entry.untimed.size(), commandsInBatch))
    INGOT_TRY(issueBatch(entry, entry.untimed.first(count), stream));
  return {};
}

Status GpuTimeline::issueBatch(Entry &entry, std::span<const Command> some, Gpu::Stream *stream) {
  Batch batch;
  // Its end lets the stream go.
  std::promise<void> gate;
  // A copy to or from the host may wait for the stream, and so may the library for its own reasons.
  auto patience = leavesGpu(entry.commands, gpu) ? 0ms : 20ms;
  INGOT_TRY(
      gpu.callBack(stream, [opened = gate.get_future().share(), start = batch.start, patience] {
        opened.wait_for(patience);
        *start = Clock::now();
      }));
  INGOT_TRY(mark(batch, stream));
  for (const Command &command : some | std::views::filter(isWork)) {
    INGOT_TRY(issuePlainly(entry.commands, {&command, 1}, gpu, stream));
    batch.commands.push_back(&command);
    INGOT_TRY(mark(batch, stream));
  }
  std::lock_guard lock(mutex);
  entry.batches.push_back(std::move(batch));
  entry.untimed = entry.untimed.subspan(some.size());
  return {};
}

Status GpuTimeline::mark(Batch &batch, Gpu::Stream *stream) {
  Gpu::Owned<Gpu::Event> &event = batch.marks.emplace_back();
  if (std::lock_guard lock(mutex); !spareEvents.empty()) {
    event = std::move(spareEvents.back());
    spareEvents.pop_back();
  }
  if (!event) {
    INGOT_TRY_ASSIGN(event, gpu.createEvent(Gpu::EventKind::Timed));
  }
  return gpu.record(stream, event.get());
}

/// Fails until the stream has reached `later`.
static StatusOr<Clock::duration> measure(Gpu &gpu, const Gpu::Owned<Gpu::Event> &earlier,
                                         const Gpu::Owned<Gpu::Event> &later) {
  float milliseconds = 0;
  INGOT_TRY(gpu.measure(milliseconds, earlier.get(), later.get()));
  return std::chrono::nanoseconds(std::llround(milliseconds * 1e6));
}

Status GpuTimeline::report(const Entry &entry, const Batch &batch) {
  Clock::time_point begin = *batch.start;
  for (size_t index = 0; index < batch.commands.size(); ++index) {
    const Command &command = *batch.commands[index];
    INGOT_TRY_ASSIGN(auto duration, measure(gpu, batch.marks[index], batch.marks[index + 1]));
    if (isProfiled(command)) {
      const auto &dispatch = std::get<DispatchCommand>(command);
      dispatch.executable->recordDispatch(dispatch.ordinal, entry.commands.scalarsOf(dispatch),
                                          duration);
    }
    if (Trace::isOn())
      traceCommand(*entry.track, command, begin, begin + duration);
    begin += duration;
  }
  return {};
}

Status GpuTimeline::retire(const CommandBuffer &commands, const Status &outcome) {
  std::list<Entry> taken;
  std::unique_lock lock(mutex);
  // The GPU may have been lost before they were issued.
  if (entries.empty() || &entries.front().commands != &commands)
    return outcome;
  taken.splice(taken.end(), entries, entries.begin());
  Entry &entry = taken.front();
  Clock::time_point end = Clock::now();
  Clock::time_point begin = std::max(entry.issued, std::exchange(lastEnd, end));
  allowance = std::min(allowance + (end - begin) / busyTimePerAllowance, fullAllowance);
  lock.unlock();

  if (Trace::isOn())
    Trace::record({TraceKind::Submission,
                   countOf(std::ranges::count_if(commands.commands(), isWork), "command"),
                   outcome.ok() ? "" : "failed", 0, entry.track.get(), begin, end});
  INGOT_TRY(outcome);
  for (Batch &batch : entry.batches) {
    INGOT_TRY(report(entry, batch));
    std::lock_guard relocked(mutex);
    std::ranges::move(batch.marks, std::back_inserter(spareEvents));
  }
  return {};
}

std::optional<Unfinished> GpuTimeline::look() {
  std::lock_guard lock(mutex);
  for (const Entry &entry : entries) {
    Clock::time_point since = std::max(entry.issued, lastEnd);
    for (const Batch &batch : entry.batches) {
      since = std::max(since, batch.start->load());
      for (size_t index = 0; index < batch.commands.size(); ++index) {
        StatusOr<Clock::duration> took = measure(gpu, batch.marks[index], batch.marks[index + 1]);
        if (!took.ok())
          return Unfinished{entry.track, describe(*batch.commands[index]), since};
        since += *took;
      }
    }
    if (auto work = entry.untimed | std::views::filter(isWork); !work.empty()) {
      std::string others = concat(" or one of the ", std::ranges::distance(work) - 1, " after it");
      bool isAlone = std::next(work.begin()) == work.end();
      return Unfinished{entry.track, describe(work.front()) + (isAlone ? "" : others), since};
    }
  }
  return std::nullopt;
}

} // namespace ingot::runtime
