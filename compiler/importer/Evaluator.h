// The symbolic evaluator.
#pragma once

#include "compiler/importer/Builder.h"

#include <optional>

namespace ingot::importer {

/// Runs a loop body at compile time over known tensors. Since it interprets the very body that
/// would become a kernel, no operator needs a second, symbolic implementation: constants fold as
/// MLIR folds them, and integer arithmetic on extents becomes polynomials.
class Evaluator {
public:
  /// `result` is the value that the body of `point` gives.
  Evaluator(Point &point, mlir::Value result)
      : point(point), symbols(point.owner), result(result) {}

  /// The result's elements, or nothing if the nest is large or needs a value that is not known.
  /// If loops are `reduced`, the body's last argument accumulates, starting from `identity`.
  std::optional<Tensor::Elements> run(llvm::ArrayRef<Dim> extents, const Axes &reduced,
                                      mlir::Value identity);

private:
  bool runBody(llvm::ArrayRef<int64_t> indices);
  std::optional<Dim> lookup(mlir::Value value);
  std::optional<Dim> evaluate(mlir::Operation &op, llvm::ArrayRef<int64_t> indices);
  std::optional<Dim> fold(mlir::Operation &op, llvm::ArrayRef<int64_t> operands);
  std::optional<Dim> evaluateSymbolically(mlir::Operation &op, llvm::ArrayRef<Dim> operands);

  Point &point;
  Symbols &symbols;
  mlir::Value result;
  llvm::DenseMap<mlir::Value, Dim> values;
};

} // namespace ingot::importer
