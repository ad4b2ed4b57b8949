#pragma once

#include "runtime/hal/Driver.h"

namespace ingot::runtime {

/// AMD GPUs, through the HIP library of ROCm.
const Driver &hipDriver();

} // namespace ingot::runtime
