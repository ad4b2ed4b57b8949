#pragma once

#include "runtime/base/Status.h"
#include "runtime/hal/CommandBuffer.h"
#include "runtime/trace/Trace.h"

namespace ingot::runtime {

/// Runs the commands in order on the calling thread, with the help of up to `threads - 1` workers.
/// Stops at the first failure. `track` is that of their device.
Status runCommands(Track &track, const CommandBuffer &commands, unsigned threads);

} // namespace ingot::runtime
