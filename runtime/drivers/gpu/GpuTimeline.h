#pragma once

#include "runtime/base/Clock.h"
#include "runtime/base/Status.h"
#include "runtime/drivers/gpu/Gpu.h"
#include "runtime/drivers/gpu/IssueCommands.h"
#include "runtime/hal/CommandBuffer.h"
#include "runtime/trace/Trace.h"
#include "runtime/trace/Watch.h"

#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace ingot::runtime {

/// Follows the submissions on one stream, for profiles, traces and timeouts. One thread at a time
/// may issue, and one retire.
///
/// Timing each command takes an event between every two, and no graph, which costs more than a
/// short kernel does. A profile pays that always. A trace pays it out of an allowance, which starts
/// at some thousands of commands and grows with the time for which the GPU is busy.
class GpuTimeline {
public:
  explicit GpuTimeline(Gpu &gpu);
  ~GpuTimeline();

  /// As `issueCommands`. The commands must live until they are retired.
  Status issue(Track &track, const CommandBuffer &commands, Gpu::Stream *stream,
               IssuedCommands &issued);
  /// Takes the oldest submission, which is over, and reports its times.
  Status retire(const CommandBuffer &commands, const Status &outcome);
  /// Gives the spare events back to the library.
  void close();

private:
  struct Batch;
  struct Entry;

  bool shouldTime(const CommandBuffer &commands);
  Status issueBatch(Entry &entry, std::span<const Command> some, Gpu::Stream *stream);
  Status mark(Batch &batch, Gpu::Stream *stream);
  Status report(const Entry &entry, const Batch &batch);
  std::optional<Unfinished> look();

  Gpu &gpu;
  std::mutex mutex;
  std::list<Entry> entries;
  std::vector<Gpu::Owned<Gpu::Event>> spareEvents;
  Clock::time_point lastEnd;
  Clock::duration allowance = {};
  /// Each new trace gets a full allowance.
  uint64_t tracesSeen = 0;
  Watch watch{[this] { return look(); }};
};

} // namespace ingot::runtime
