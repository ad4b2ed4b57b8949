#pragma once

#include "target/Backend.h"

namespace ingot::vmvx {

/// Compiles the CPU's kernels to the virtual machine's bytecode, which runs on any host.
const target::Backend &getBackend();

} // namespace ingot::vmvx
