#pragma once

#include "runtime/hal/Driver.h"

namespace ingot::runtime {

/// NVIDIA GPUs, through the library that comes with their kernel driver.
const Driver &cudaDriver();

} // namespace ingot::runtime
