// What --trace and --timeout do around a run.
#pragma once

#include "tools/client/CommandLine.h"
#include "tools/client/Handles.h"
#include "tools/client/Invocation.h"

#include <atomic>
#include <chrono>
#include <functional>
#include <string>

namespace ingot::client {

class Observation {
public:
  void declare(CommandLine &commandLine);

  /// Runs the tool's `body`, and then writes the trace whatever came of it.
  Status run(const InvocationFlags &flags, const std::function<Status()> &body);

  /// Makes a call. If that outlasts the timeout, it ends the process, since nothing can stop a
  /// kernel.
  StatusOr<Invocation::Tensors> call(const Invocation &invocation);
  /// The same, but a GPU can tell which of its kernels is stuck, at the price of timing each.
  StatusOr<Invocation::Tensors> callClosely(const Invocation &invocation);

private:
  using Clock = std::chrono::steady_clock;

  void watch(ingot_fence_t *over) const;
  Status saveTrace() const;
  void saveTraceOrComplain() const;

  std::string traceFile;
  double timeoutSeconds = 0;
  Handle<ingot_trace_t> trace;
  /// The latest of all times while there is no call.
  std::atomic<Clock::time_point> callBegan = Clock::time_point::max();
};

} // namespace ingot::client
