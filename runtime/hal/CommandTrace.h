// Commands as people are told of them.
#pragma once

#include "runtime/base/Clock.h"
#include "runtime/hal/CommandBuffer.h"
#include "runtime/trace/Trace.h"

#include <string>

namespace ingot::runtime {

/// "kernel 'main_3_matmul' for /fc/Gemm", "a transfer from hip://0 to hip://1".
std::string describe(const Command &command);

/// Records that `command` ran on a device.
void traceCommand(const Track &track, const Command &command, Clock::time_point begin,
                  Clock::time_point end);

} // namespace ingot::runtime
