#pragma once

#include "target/Backend.h"

#include "mlir/IR/DialectRegistry.h"

namespace ingot::rocm {

/// Compiles kernels with LLVM into an HSACO file: an AMD code object of version 5.
const target::Backend &getBackend();

/// Adds the dialects that only GPU kernels use.
void registerDialects(mlir::DialectRegistry &registry);

} // namespace ingot::rocm
