// Kernels that are loops over rows: elementwise ops, row reductions and windows.
//
// An elementwise kernel has one element in each row. A reduction makes a pass over the columns of
// its row for each reduction in the kernel, and one more to store the results that span them.
#pragma once

#include "passes/codegen/common/Draft.h"
#include "passes/structure/Positions.h"

namespace ingot::codegen {

/// The rows and columns of a kernel, and the ops that follow them.
struct Domain {
  /// `root` is the first reduction, if there is one.
  Domain(flow::KernelOp kernel, ShapeAnalysis &shapes, mlir::linalg::GenericOp root);

  Shape rows;
  Shape columns;
  /// What an elementwise kernel stores.
  mlir::Value source;
  /// What `positions` is written in terms of.
  Index anyRow;
  Index anyColumn;
  std::optional<Positions> positions;
  llvm::SmallVector<mlir::linalg::GenericOp> steps;
};

/// The work on one row. A target's subclass says who does each row and each column.
class RowWriter {
public:
  virtual ~RowWriter() = default;

protected:
  RowWriter(Draft &draft, const Domain &domain)
      : draft(draft), builder(draft.builder), evaluator(draft.evaluator), domain(domain) {}

  /// The results of a reduction over the current row, whose accumulators begin as `start`.
  virtual Values reduce(mlir::linalg::GenericOp op, const Values &start) = 0;

  /// Moves to a row, and computes the values that all its columns share.
  void enterRow(const Index &index);
  /// `index`, which is in terms of any row and column, at the current ones.
  Index place(llvm::ArrayRef<Polynomial> index, llvm::ArrayRef<Polynomial> column = {}) const;
  /// The accumulators of a reduction after one more column.
  Values accumulate(mlir::linalg::GenericOp op, const Index &column, mlir::ValueRange before);

  /// Stores the results that have one element for the row.
  void storeRow();
  bool hasSpanningResults() const;
  /// Stores the others at one column.
  void storeColumn(const Index &column) { storeResults(/*spanning=*/true, column); }

  Draft &draft;
  KernelBuilder &builder;
  Evaluator &evaluator;
  const Domain &domain;

private:
  void storeResults(bool spanning, const Index &column);

  Index row;
};

} // namespace ingot::codegen
