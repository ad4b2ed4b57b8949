#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace ingot::rocm {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "target/rocm/Passes.h.inc"

} // namespace ingot::rocm
