// Kernel generation for CPUs, shared by the native and VMVX back ends.
#pragma once

#include "dialects/HAL/HALOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace ingot::codegen {

#define GEN_PASS_DECL
#include "passes/codegen/cpu/Passes.h.inc"

/// Runs on a `hal.variant`.
void buildCpuPipeline(mlir::OpPassManager &passes);
void registerCpuGeneratorPasses();

} // namespace ingot::codegen
