// The two ends of a contraction, which are the same however its sums are scheduled.
#pragma once

#include "passes/codegen/common/Draft.h"
#include "passes/structure/Contraction.h"

namespace ingot::codegen {

bool isPacked(mlir::Value tensor);

/// A stored element, widened by a contraction's `cast` unless that is null.
mlir::Value applyCast(KernelBuilder &builder, mlir::Operation *cast, mlir::Value element);

/// An operand at these loop indices, widened likewise.
mlir::Value evaluateFactor(Draft &draft, mlir::OpOperand *operand, mlir::Operation *cast,
                           const Index &loops);

using Stores = llvm::SmallVector<std::pair<Address, mlir::Value>, 1>;
/// Adds the initial value to a finished `sum` and applies the fused consumers, giving the results.
Stores finishSum(Draft &draft, const Contraction &contraction, const Index &loops, mlir::Value sum);
/// The same, and stores them.
void storeSum(Draft &draft, const Contraction &contraction, const Index &loops, mlir::Value sum);

/// The weight that a packing kernel reads, seen as `[batch, depth, columns]`.
struct Weight {
  Weight(mlir::linalg::GenericOp copy, ShapeAnalysis &shapes);

  /// The index into `source` at these flat positions.
  Index getIndex(const Polynomial &batchIndex, const Polynomial &k, const Polynomial &column) const;

  mlir::Value source;
  Shape shape;
  flow::PackedAttr encoding;
  Polynomial batch, depth, columns;
};

} // namespace ingot::codegen
