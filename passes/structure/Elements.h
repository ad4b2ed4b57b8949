// Follows one element of a tensor back through the ops that make it, without emitting code.
#pragma once

#include "passes/shapes/ShapeAnalysis.h"
#include "llvm/ADT/SetVector.h"

namespace ingot {

/// A tensor at an index, or a scalar in the body of a generic at one point of its loops.
struct Element {
  mlir::Value value;
  Index index;

  bool operator==(const Element &) const = default;
  bool isInTensor() const { return llvm::isa<mlir::RankedTensorType>(value.getType()); }
  bool dependsOn(const Polynomial &leaf) const;
  template <typename... Ops>
  bool isResultOf() const {
    return llvm::isa_and_nonnull<Ops...>(value.getDefiningOp());
  }
  /// An operand of the scalar op that makes this element.
  Element getOperand(unsigned number) const {
    return {value.getDefiningOp()->getOperand(number), index};
  }
};

/// The element that a generic reads from `operand` at these loop indices.
Element getRead(mlir::OpOperand *operand, const Index &loops);
/// The loop indices at which a generic makes this element of its result. Reductions are at 0.
Index getLoopsAt(mlir::linalg::GenericOp op, const Index &resultIndex);
/// The index into the whole tensor of the element at `index` in a slice.
Index applySlice(mlir::OffsetSizeAndStrideOpInterface op, ShapeAnalysis &shapes, Index index);

/// The element of another tensor that this one is a plain copy of, if it is.
std::optional<Element> stepThroughView(const Element &element, ShapeAnalysis &shapes);
/// The same number one step earlier: through a view, into or out of the body of an elementwise op,
/// or before a conversion between floats.
std::optional<Element> stepBack(const Element &element, ShapeAnalysis &shapes);

using OpSet = llvm::SetVector<mlir::Operation *>;

/// Steps back to the scalar op that computes the element, or to a tensor that cannot be opened.
/// Adds the tensor ops on the way to `passed`.
Element trace(Element element, ShapeAnalysis &shapes, OpSet *passed = nullptr);
/// The element's value, if it is a constant float.
std::optional<double> traceConstant(const Element &element, ShapeAnalysis &shapes);

} // namespace ingot
