#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace ingot::llvmcpu {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "target/llvmcpu/Passes.h.inc"

} // namespace ingot::llvmcpu
