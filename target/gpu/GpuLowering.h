// The steps from a generated function to a GPU kernel that are the same for every vendor.
#pragma once

#include "target/toolchain/KernelCompiler.h"

#include "mlir/Conversion/LLVMCommon/LoweringOptions.h"
#include "mlir/Pass/Pass.h"

#include <memory>

namespace ingot::target {

/// Turns each f32 `math.exp2` and `arith.divf` that is marked `afn` into calls of the two named
/// intrinsics, which are good to about an ulp and flush subnormal numbers to zero.
std::unique_ptr<mlir::Pass> createLowerApproximationsPass(llvm::StringRef exp2,
                                                          llvm::StringRef reciprocal);

/// Gives each allocation of workgroup memory a global, and returns the options to convert with.
/// Indices have 32 bits if the module's function is marked `hal.narrow_indices`.
mlir::LowerToLLVMOptions prepareGpuConversion(mlir::ModuleOp module);

/// The function's `hal.occupancy`, or zero.
int64_t getOccupancy(KernelUnit unit);

/// Adds the kernel that the driver launches, into which all else will be inlined. Its arguments are
/// a pointer for each binding and then a 64-bit slot for each scalar.
llvm::Function &addGpuEntryPoint(llvm::Function &body, hal::ExportOp op);

/// The pointers that end the arguments of the entry point.
size_t countDescriptors(hal::ExportOp op);

} // namespace ingot::target
