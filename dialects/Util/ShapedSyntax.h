// The syntax `tensor<?x4xf32>{%rows}`, for ops that state their results' dynamic dimensions.
#pragma once

#include "mlir/IR/OpImplementation.h"

namespace ingot::util {

using UnresolvedOperands = llvm::SmallVectorImpl<mlir::OpAsmParser::UnresolvedOperand>;

mlir::ParseResult parseShapedType(mlir::OpAsmParser &parser, mlir::Type &type,
                                  UnresolvedOperands &dims);
void printShapedType(mlir::OpAsmPrinter &printer, mlir::Operation *op, mlir::Type type,
                     mlir::ValueRange dims);

/// A comma-separated list of shaped types, whose dimensions are concatenated in `dims`.
mlir::ParseResult parseShapedTypes(mlir::OpAsmParser &parser,
                                   llvm::SmallVectorImpl<mlir::Type> &types,
                                   UnresolvedOperands &dims);
void printShapedTypes(mlir::OpAsmPrinter &printer, mlir::Operation *op, mlir::TypeRange types,
                      mlir::ValueRange dims);

/// Checks that `dims` has one value for each dynamic dimension of the results of `op`.
mlir::LogicalResult verifyResultDims(mlir::Operation *op, mlir::ValueRange dims);

} // namespace ingot::util
