#pragma once

#include "mlir/IR/Operation.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVector.h"

#include <cstdint>

namespace ingot::stream {

/// A size as a constant times a product of run-time values, which is never negative as a whole.
struct Monomial {
  int64_t coefficient = 1;
  /// Sorted, with repeats; see SizeAnalysis::getFactor.
  llvm::SmallVector<unsigned, 4> factors;
};

/// What is known at compile time about the index values of a function. Sizes are products of
/// extents, and keeping sums as opaque factors is what keeps every term non-negative.
class SizeAnalysis {
public:
  explicit SizeAnalysis(mlir::Operation *function);

  Monomial factorize(mlir::Value size);
  mlir::Value getFactor(unsigned id) const { return factors[id]; }

  /// The value when every unknown takes a typical extent. It guides choices and proves nothing.
  double estimate(mlir::Value size) const;

private:
  llvm::DenseMap<mlir::Value, Monomial> monomials;
  llvm::DenseMap<mlir::Value, double> estimates;
  llvm::SmallVector<mlir::Value> factors;
};

} // namespace ingot::stream
