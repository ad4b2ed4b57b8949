#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ingot::stream {

/// Spells sizes as polynomials in the dimensions of a function's arguments, for a person to read.
/// It ignores rounding, and takes the larger of two sizes term by term, so nothing may rely on it.
class SizeFormula {
public:
  explicit SizeFormula(mlir::func::FuncOp function);

  /// Such as "4096*batch + 48*batch*length^2". Empty if the dimensions do not decide the sum.
  std::string describeSum(llvm::ArrayRef<mlir::Value> sizes) const;

private:
  /// The coefficient of each product of dimensions, which are sorted.
  using Terms = std::map<std::vector<std::string>, double>;

  std::optional<Terms> evaluate(mlir::Operation *op) const;

  llvm::DenseMap<mlir::Value, Terms> formulas;
};

} // namespace ingot::stream
