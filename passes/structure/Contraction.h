#pragma once

#include "passes/shapes/ShapeAnalysis.h"
#include "passes/structure/Generics.h"

namespace ingot {

/// A generic seen as `result[batch, rows, columns] += lhs[batch, rows, depth] * rhs[batch, depth,
/// columns]`, where each name is a group of loops. A convolution is one: its window is part of the
/// depth, and its pixels are rows.
struct Contraction {
  /// Recognises a sum of products with enough columns to fill vectors. The right operand is the
  /// packed one; failing that the one that `isWeight`; failing that the one that has the result's
  /// innermost dimension.
  static std::optional<Contraction> match(mlir::Operation *op, ShapeAnalysis &shapes,
                                          llvm::function_ref<bool(mlir::Value)> isWeight = nullptr);

  mlir::linalg::GenericOp op;
  mlir::OpOperand *lhs;
  mlir::OpOperand *rhs;
  /// The op that widens each operand to the accumulator's type, or null.
  mlir::Operation *lhsCast;
  mlir::Operation *rhsCast;
  Loops batch, rows, columns, depth;
  Shape extents;

  Polynomial getSize(llvm::ArrayRef<int64_t> group) const {
    return product(select(extents, group));
  }
  mlir::Type getAccumulatorType() const { return mlir::getElementTypeOrSelf(op->getResult(0)); }
  /// The loop indices at these flat positions in the four groups.
  Index getLoops(const Polynomial &batchIndex, const Polynomial &row, const Polynomial &column,
                 const Polynomial &depthIndex) const;
  /// Whether the left operand is read through a sliding window.
  bool hasWindow() const;
};

} // namespace ingot
