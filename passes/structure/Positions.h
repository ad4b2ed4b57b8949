#pragma once

#include "passes/shapes/ShapeAnalysis.h"

namespace ingot {

/// Follows the elements of a reduction into its consumers.
///
/// A kernel visits one *row* of its root reduction at a time: one point of the parallel loops. The
/// *columns* are the points of the reduction loops. A consumer can share the kernel if each of its
/// elements belongs to exactly one row, or one row and column. Its *position* is then the index of
/// that element. Fusion asks whether positions exist, and the generators store results at them.
class Positions {
public:
  /// Without `columns`, only consumers with one element for each row can follow.
  Positions(ShapeAnalysis &shapes, mlir::linalg::GenericOp root, llvm::ArrayRef<Polynomial> row,
            std::optional<Index> columns);

  /// Gives the results of `op` their positions, or returns false if it cannot share the kernel.
  bool follow(mlir::Operation *op);

  bool contains(mlir::Value value) const { return entries.contains(value); }
  const Index &get(mlir::Value value) const { return entries.at(value).index; }
  /// Whether `value` has an element for each column, not one for the whole row.
  bool spansColumns(mlir::Value value) const { return entries.at(value).spansColumns; }
  /// The loop indices of a generic that has followed.
  const Index &getLoops(mlir::Operation *op) const { return loops.at(op); }

private:
  struct Entry {
    Index index;
    bool spansColumns;
  };

  bool followGeneric(mlir::linalg::GenericOp op);

  ShapeAnalysis &shapes;
  std::optional<Index> columns;
  Shape columnExtents;
  llvm::DenseMap<mlir::Value, Entry> entries;
  llvm::DenseMap<mlir::Operation *, Index> loops;
};

} // namespace ingot
