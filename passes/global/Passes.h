// The global phase: decisions that need the whole graph.
#pragma once

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace ingot::global {

#define GEN_PASS_DECL
#include "passes/global/Passes.h.inc"

/// What `--precision` says, as a type, kept on the module until it is applied.
inline constexpr llvm::StringLiteral kPrecisionAttr = "ingot.precision";

void buildPipeline(mlir::OpPassManager &passes);
void registerPasses();

} // namespace ingot::global
