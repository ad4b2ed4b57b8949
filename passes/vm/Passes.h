#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace ingot::vm {

#define GEN_PASS_DECL
#include "passes/vm/Passes.h.inc"

void registerPasses();

/// Takes the output of the hal phase to what the module writer accepts.
void buildPipeline(mlir::OpPassManager &passes);

/// The check that ends the phase.
mlir::LogicalResult verifyModule(mlir::ModuleOp module);

} // namespace ingot::vm
