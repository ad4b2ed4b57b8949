// Symbolic indices into tensors and loop nests.
#pragma once

#include "mlir/IR/AffineMap.h"
#include "passes/shapes/Polynomial.h"

namespace ingot {

/// One polynomial for each dimension or loop.
using Index = Shape;

/// The row-major offset of `index`.
Polynomial linearize(llvm::ArrayRef<Polynomial> index, llvm::ArrayRef<Polynomial> shape);
/// The index at a row-major offset.
Index delinearize(Polynomial offset, llvm::ArrayRef<Polynomial> shape);
/// The index under shape `to` of the element at `index` under shape `from`.
Index reshapeIndex(llvm::ArrayRef<Polynomial> index, llvm::ArrayRef<Polynomial> from,
                   llvm::ArrayRef<Polynomial> to);
Index applyMap(mlir::AffineMap map, llvm::ArrayRef<Polynomial> loops);

/// The elements of `values` at `positions`.
Shape select(llvm::ArrayRef<Polynomial> values, llvm::ArrayRef<int64_t> positions);

/// An index that stands for any position in `shape`, for reasoning that emits no code.
Index getAnyIndex(AtomPool &pool, llvm::ArrayRef<Polynomial> shape);

/// The result of an `arith` op on indices, if a polynomial can say it.
std::optional<Polynomial> evaluateIndexOp(mlir::Operation *op, const Polynomial &lhs,
                                          const Polynomial &rhs);

} // namespace ingot
