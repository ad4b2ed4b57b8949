// The input phase: many ways to write a program become a few.
#pragma once

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace ingot::input {

#define GEN_PASS_DECL
#include "passes/input/Passes.h.inc"

void buildPipeline(mlir::OpPassManager &passes);
void registerPasses();

} // namespace ingot::input
