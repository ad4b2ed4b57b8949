// The flow phase: what runs as one kernel.
#pragma once

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace ingot::flow {

#define GEN_PASS_DECL
#include "passes/flow/Passes.h.inc"

void buildPipeline(mlir::OpPassManager &passes);
void registerPasses();

} // namespace ingot::flow
