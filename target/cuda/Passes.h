#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace ingot::cuda {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "target/cuda/Passes.h.inc"

} // namespace ingot::cuda
