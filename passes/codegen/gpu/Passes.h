// Kernel generation for the GPUs of any vendor.
#pragma once

#include "dialects/HAL/HALOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace ingot::codegen {

#define GEN_PASS_DECL
#include "passes/codegen/gpu/Passes.h.inc"

/// Marks a function in which 32 bits hold every index.
inline constexpr llvm::StringLiteral kNarrowIndicesAttr = "hal.narrow_indices";

/// On a function: how many of its workgroups a compute unit should have the registers for.
inline constexpr llvm::StringLiteral kOccupancyAttr = "hal.occupancy";

/// Runs on a `hal.variant`.
void buildGpuPipeline(mlir::OpPassManager &passes);
void registerGpuGeneratorPasses();

} // namespace ingot::codegen
