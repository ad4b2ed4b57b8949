#pragma once

#include "target/Backend.h"

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace ingot::cuda {

/// Compiles kernels with LLVM into one file of PTX, which NVIDIA's driver assembles at load.
const target::Backend &getBackend();

void registerDialects(mlir::DialectRegistry &registry);

} // namespace ingot::cuda
