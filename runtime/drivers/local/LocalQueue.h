#pragma once

#include "runtime/base/Ref.h"
#include "runtime/hal/CommandBuffer.h"
#include "runtime/hal/Fence.h"
#include "runtime/trace/Trace.h"

#include <span>

namespace ingot::runtime {

/// Decides which thread runs a submission once its waits are over. Submissions own all that they
/// need, so a queue has no state and may go away before them.
struct LocalQueue {
  void submit(Track &track, Ref<CommandBuffer> commands, std::span<Fence *const> waits,
              Ref<Fence> signal) const;

  /// The most that work on one command.
  unsigned threads;
  /// If set, work runs on the thread that makes it ready. Otherwise it runs on a caller that is
  /// going to wait for it, or failing that in the background.
  bool isSynchronous;
};

} // namespace ingot::runtime
