#include "passes/structure/Elements.h"

#include "dialects/NN/NNOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "passes/structure/Generics.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot {

bool Element::dependsOn(const Polynomial &leaf) const {
  const Atom *atom = leaf.getAtom();
  return atom && llvm::any_of(index, [&](const Polynomial &i) { return i.dependsOn(*atom); });
}

Element getRead(OpOperand *operand, const Index &loops) {
  AffineMap map = cast<GenericOp>(operand->getOwner()).getMatchingIndexingMap(operand);
  return {operand->get(), applyMap(map, loops)};
}

Index getLoopsAt(GenericOp op, const Index &resultIndex) {
  Index loops(op.getNumLoops());
  for (auto [loop, index] : llvm::zip_equal(getResultLoops(op), resultIndex))
    loops[loop] = index;
  return loops;
}

Index applySlice(OffsetSizeAndStrideOpInterface op, ShapeAnalysis &shapes, Index index) {
  for (auto [position, offset, stride] :
       llvm::zip_equal(index, op.getMixedOffsets(), op.getMixedStrides()))
    position = shapes.getValue(offset) + position * shapes.getValue(stride);
  return index;
}

std::optional<Element> stepThroughView(const Element &element, ShapeAnalysis &shapes) {
  Operation *op = element.value.getDefiningOp();
  if (auto reshape = dyn_cast_or_null<nn::ReshapeOp>(op))
    return Element{reshape.getSource(), reshapeIndex(element.index, shapes.getShape(reshape),
                                                     shapes.getShape(reshape.getSource()))};
  if (auto slice = dyn_cast_or_null<tensor::ExtractSliceOp>(op))
    return Element{slice.getSource(), applySlice(slice, shapes, element.index)};
  if (auto pad = dyn_cast_or_null<tensor::PadOp>(op))
    if (pad.hasZeroLowPad() && pad.hasZeroHighPad())
      return Element{pad.getSource(), element.index};
  auto generic = dyn_cast_or_null<GenericOp>(op);
  if (OpOperand *input = generic ? getCopiedInput(generic) : nullptr)
    return getRead(input, getLoopsAt(generic, element.index));
  return std::nullopt;
}

std::optional<Element> stepBack(const Element &element, ShapeAnalysis &shapes) {
  if (auto op = element.value.getDefiningOp<GenericOp>()) {
    if (isReduction(op))
      return std::nullopt;
    return Element{op.getBody()->getTerminator()->getOperand(0), getLoopsAt(op, element.index)};
  }
  if (element.isInTensor())
    return stepThroughView(element, shapes);
  if (element.isResultOf<arith::ExtFOp, arith::TruncFOp>()) {
    // Rounding to a type of fewer bits than these is a computation.
    constexpr unsigned kFewestBits = 16;
    bool isPrecise = element.value.getType().getIntOrFloatBitWidth() >= kFewestBits;
    return isPrecise ? std::optional(element.getOperand(0)) : std::nullopt;
  }
  auto argument = dyn_cast<BlockArgument>(element.value);
  auto owner = argument ? dyn_cast<GenericOp>(argument.getOwner()->getParentOp()) : nullptr;
  if (!owner || !owner.isDpsInput(owner.getMatchingOpOperand(argument)))
    return std::nullopt;
  return getRead(owner.getMatchingOpOperand(argument), element.index);
}

Element trace(Element element, ShapeAnalysis &shapes, OpSet *passed) {
  // Each reshape on the way may nest the index more deeply.
  constexpr int kMostTensors = 10;
  for (int tensors = 0; tensors < kMostTensors;) {
    std::optional<Element> earlier = stepBack(element, shapes);
    if (!earlier)
      break;
    if (element.isInTensor()) {
      ++tensors;
      if (passed)
        passed->insert(element.value.getDefiningOp());
    }
    element = std::move(*earlier);
  }
  return element;
}

std::optional<double> traceConstant(const Element &element, ShapeAnalysis &shapes) {
  APFloat constant(0.0);
  Value source = trace(element, shapes).value;
  if (!source.getType().isFloat() || !matchPattern(source, m_ConstantFloat(&constant)))
    return std::nullopt;
  // The element holds the constant as its own type rounds it.
  bool isInexact = false;
  constant.convert(cast<FloatType>(getElementTypeOrSelf(element.value)).getFloatSemantics(),
                   APFloat::rmNearestTiesToEven, &isInexact);
  return constant.convertToDouble();
}

} // namespace ingot
