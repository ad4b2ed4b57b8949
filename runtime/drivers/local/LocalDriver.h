#pragma once

#include "runtime/hal/Device.h"
#include "runtime/hal/Driver.h"

namespace ingot::runtime {

/// "local-task": the host's cores, behind an asynchronous queue.
const Driver &localTaskDriver();

/// "local-sync": the calling thread alone. It starts no threads.
const Driver &localSyncDriver();

/// The device of tensors that an application makes without naming one.
Device &hostDevice();

} // namespace ingot::runtime
