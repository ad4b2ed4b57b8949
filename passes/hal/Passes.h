#pragma once

#include "dialects/HAL/HALDialect.h"
#include "dialects/Util/UtilDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace ingot::hal {

#define GEN_PASS_DECL
#include "passes/hal/Passes.h.inc"

void registerPasses();

/// The part of the phase before code generation: it makes the variants for back ends to compile.
void buildMaterializePipeline(mlir::OpPassManager &pm);

/// The part after code generation: it lowers host code against the variants' exports.
void buildHostPipeline(mlir::OpPassManager &pm);

} // namespace ingot::hal
