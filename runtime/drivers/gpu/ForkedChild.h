// Neither a vendor library's state nor a queue's threads survive fork(), so a child of a process
// that has used a GPU library must not call into one.
#pragma once

#include "runtime/base/Status.h"

namespace ingot::runtime {

/// Records that this process is about to initialize a GPU library.
void recordGpuLibraryUse();

/// Fails in a forked descendant of a process that called `recordGpuLibraryUse`.
Status checkGpuUsableAfterFork();

} // namespace ingot::runtime
