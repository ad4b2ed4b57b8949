// MLIR's verifier refuses a literal offset at the end of a dimension, even for a slice that is
// empty. These builders pass such an offset as a value.
#pragma once

#include "mlir/IR/Builders.h"

namespace ingot {

/// A `tensor.extract_slice` with strides of 1.
mlir::Value createSlice(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value whole,
                        llvm::ArrayRef<mlir::OpFoldResult> offsets,
                        llvm::ArrayRef<mlir::OpFoldResult> sizes);

/// A `tensor.insert_slice` with strides of 1.
mlir::Value createInsertion(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value part,
                            mlir::Value whole, llvm::ArrayRef<mlir::OpFoldResult> offsets,
                            llvm::ArrayRef<mlir::OpFoldResult> sizes);

} // namespace ingot
