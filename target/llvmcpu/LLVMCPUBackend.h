#pragma once

#include "target/Backend.h"

namespace ingot::llvmcpu {

/// Compiles kernels with LLVM into a position-independent ELF file that imports nothing.
const target::Backend &getBackend();

} // namespace ingot::llvmcpu
