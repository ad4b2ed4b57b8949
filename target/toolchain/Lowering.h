#pragma once

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Transforms/DialectConversion.h"

namespace ingot::target {

/// A one-dimensional memref is passed as its allocation, its data, and its offset, size and stride.
inline constexpr unsigned kMemRefFields = 5;

/// Makes `i16` of bf16, and of f16 too unless the target converts it. By now such floats are only
/// moved, and LLVM would call a library even for some of that.
void storeNarrowFloatsAsIntegers(mlir::LLVMTypeConverter &converter, bool hasHalfConversion);

/// Converts kernel functions with `patterns` and the upstream conversions to the LLVM dialect, and
/// reports any op or type that they leave. `kind` names the kind of target in messages.
mlir::LogicalResult convertKernels(mlir::ModuleOp module, mlir::LLVMTypeConverter &converter,
                                   const mlir::ConversionTarget &legal,
                                   mlir::RewritePatternSet patterns, llvm::StringRef kind);

} // namespace ingot::target
