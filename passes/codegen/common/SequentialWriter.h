#pragma once

#include "dialects/NN/NNOps.h"
#include "passes/codegen/common/Evaluator.h"

namespace ingot::codegen {

/// Writes a scan, sort or scatter as one sequential loop for each row. Rows are independent and
/// need no memory but the result, so a generator may share them out as it likes.
class SequentialWriter {
public:
  SequentialWriter(KernelBuilder &builder, Evaluator &evaluator, ShapeAnalysis &shapes,
                   mlir::Operation *op);

  /// The extents off the axis.
  const Shape &getRows() const { return rows; }
  const Polynomial &getRowLength() const { return length; }
  /// Whether rows that are neighbours in the last dimension can share a vector, and gain by it.
  bool suitsLanes() const;

  void writeRow(const Index &index);

private:
  /// A position along the axis, with the key there.
  struct Entry {
    mlir::Value position;
    mlir::Value key;
  };

  Index at(const Polynomial &position) const;
  Address getAddress(const Polynomial &position) {
    return evaluator.getResultAddress(0, at(position));
  }
  mlir::Value combine(mlir::arith::AtomicRMWKind kind, mlir::Value before, mlir::Value element);

  void write(nn::ScanOp scan);
  void write(nn::ScatterOp scatter);
  void write(nn::SortOp sort);

  Entry getEntry(nn::SortOp sort, const Polynomial &position);
  Entry loadEntry(nn::SortOp sort, const Polynomial &slot);
  void storeEntry(const Polynomial &slot, const Entry &entry);
  mlir::Value precedes(nn::SortOp sort, const Entry &a, const Entry &b);
  Polynomial countLevels(const Polynomial &size);
  void siftDown(nn::SortOp sort, const Entry &entry, const Polynomial &start,
                const Polynomial &size, const Polynomial &levels);

  KernelBuilder &builder;
  Evaluator &evaluator;
  ShapeAnalysis &shapes;
  mlir::Operation *op;
  int64_t axis;
  Shape rows;
  Polynomial length;
  Index row;
};

} // namespace ingot::codegen
