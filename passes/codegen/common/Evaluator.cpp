// Elements of tensors: views, padding and loads.
#include "passes/codegen/common/Evaluator.h"

#include "mlir/IR/Matchers.h"
#include "passes/structure/Elements.h"
#include "passes/structure/Generics.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::codegen {

static bool isVector(Value value) { return isa<VectorType>(value.getType()); }

IRMapping emitScalars(KernelBuilder &builder, flow::KernelOp kernel, ShapeAnalysis &shapes,
                      ValueRange arguments) {
  IRMapping mapping;
  auto define = [&](Value original, Value value) {
    mapping.map(original, value);
    if (original.getType().isIndex())
      builder.define(shapes.getValue(original), value);
  };
  for (auto [original, value] : llvm::zip_equal(kernel.getScalarArguments(), arguments))
    define(original, value);
  for (Operation &op : kernel.front().without_terminator()) {
    if (isa<RankedTensorType>(op.getResult(0).getType()))
      continue;
    Values operands;
    for (Value operand : op.getOperands())
      operands.push_back(mapping.lookup(operand));
    for (auto [original, value] : llvm::zip_equal(op.getResults(), builder.apply(&op, operands)))
      define(original, value);
  }
  return mapping;
}

Evaluator::Evaluator(KernelBuilder &builder, flow::KernelOp kernel, ShapeAnalysis &shapes,
                     ValueRange bindings, ValueRange scalars)
    : builder(builder), kernel(kernel), shapes(shapes), bindings(bindings),
      scalars(emitScalars(builder, kernel, shapes, scalars)) {}

std::optional<Address> Evaluator::findAddress(Value tensor, const Index &index) {
  Element element{tensor, index};
  while (std::optional<Element> source = stepThroughView(element, shapes))
    element = std::move(*source);
  auto tie = element.value.getDefiningOp<flow::TensorReshapeOp>();
  auto argument = dyn_cast<BlockArgument>(tie ? tie.getSource() : element.value);
  if (!argument)
    return std::nullopt;
  return Address{getBinding(argument), linearize(element.index, shapes.getShape(element.value))};
}

std::optional<PaddedAddress> Evaluator::findPaddedAddress(Value tensor, const Index &index) {
  if (std::optional<Element> source = stepThroughView({tensor, index}, shapes))
    return findPaddedAddress(source->value, source->index);
  if (std::optional<Address> address = findAddress(tensor, index))
    return PaddedAddress{*address, {}};
  auto pad = tensor.getDefiningOp<tensor::PadOp>();
  Value padding = pad ? pad.getConstantPaddingValue() : nullptr;
  if (!padding || (!matchPattern(padding, m_PosZeroFloat()) && !matchPattern(padding, m_Zero())))
    return std::nullopt;
  Index inner;
  SmallVector<Polynomial> slacks;
  for (auto [position, low, high, extent] :
       llvm::zip_equal(index, shapes.getValues(pad.getMixedLowPad()),
                       shapes.getValues(pad.getMixedHighPad()), shapes.getShape(pad.getSource()))) {
    inner.push_back(position - low);
    if (low != 0)
      slacks.push_back(inner.back());
    if (high != 0)
      slacks.push_back(extent - 1 - inner.back());
  }
  std::optional<PaddedAddress> found = findPaddedAddress(pad.getSource(), inner);
  if (found)
    found->slacks.append(slacks);
  return found;
}

Value Evaluator::getResultBinding(unsigned result) {
  return bindings[kernel.getTensorArguments().size() + result];
}

Address Evaluator::getResultAddress(unsigned result, const Index &index) {
  Value tensor = kernel.getReturned()[result];
  auto insert = tensor.getDefiningOp<tensor::InsertSliceOp>();
  return {getResultBinding(result),
          linearize(insert ? applySlice(insert, shapes, index) : index, shapes.getShape(tensor))};
}

Value Evaluator::evaluate(Value tensor, const Index &index) {
  if (Value element = pinned.lookup(tensor))
    return element;
  Value mask = builder.getLanes().mask;
  for (const Remembered &earlier : remembered[tensor])
    if (earlier.index == index && earlier.mask == mask && isVisibleAt(earlier.value, builder))
      return earlier.value;
  Value value = compute(tensor, index);
  remembered[tensor].push_back({index, mask, value});
  return value;
}

Value Evaluator::evaluateOperand(OpOperand *operand, const Index &loops) {
  AffineMap map = cast<GenericOp>(operand->getOwner()).getMatchingIndexingMap(operand);
  return evaluate(operand->get(), applyMap(map, loops));
}

Value Evaluator::compute(Value tensor, const Index &index) {
  Type elementType = getElementTypeOrSelf(tensor);
  Operation *op = tensor.getDefiningOp();
  if (isa_and_nonnull<tensor::EmptyOp>(op) || product(shapes.getShape(tensor)) == 0)
    return builder.getZero(elementType);
  if (std::optional<Element> source = stepThroughView({tensor, index}, shapes))
    return evaluate(source->value, source->index);
  if (std::optional<Address> address = findAddress(tensor, index))
    return builder.load(*address, elementType);
  if (auto pad = dyn_cast<tensor::PadOp>(op))
    return computePad(pad, index);
  if (auto concat = dyn_cast<tensor::ConcatOp>(op))
    return computeConcat(concat, index);
  auto generic = cast<GenericOp>(op);
  return evaluateBody(generic, getLoopsAt(generic, index)).front();
}

/// Conditions that all lanes share become a branch, and the others a mask.
Value Evaluator::evaluateWhere(ArrayRef<Value> conditions, Value tensor, const Index &index,
                               Value otherwise) {
  Value shared;
  Value perLane;
  for (Value condition : conditions) {
    Value &conjunction = condition && isVector(condition) ? perLane : shared;
    conjunction = builder.both(conjunction, condition);
  }
  bool varies = isVector(otherwise) ||
                llvm::any_of(index, [&](const Polynomial &i) { return builder.variesByLane(i); });
  if (varies)
    otherwise = builder.spread(otherwise);
  return builder.when(shared, otherwise, [&]() -> Values {
    Value element = builder.withMask(perLane, [&] { return evaluate(tensor, index); });
    if (perLane)
      return {builder.choose(perLane, element, otherwise)};
    return {varies ? builder.spread(element) : element};
  })[0];
}

Value Evaluator::getPadding(tensor::PadOp op) {
  Value padding = op.getConstantPaddingValue();
  return scalars.contains(padding) ? scalars.lookup(padding)
                                   : builder.apply(padding.getDefiningOp(), {})[0];
}

Value Evaluator::computePad(tensor::PadOp op, const Index &index) {
  Index inner;
  SmallVector<Value> inside;
  Value wholeInside;
  bool isInOrder = true;
  for (auto [position, low, high, extent] :
       llvm::zip_equal(index, shapes.getValues(op.getMixedLowPad()),
                       shapes.getValues(op.getMixedHighPad()), shapes.getShape(op.getSource()))) {
    inner.push_back(position - low);
    if (low != 0)
      inside.push_back(builder.less(low - 1, position));
    if (high != 0)
      inside.push_back(builder.less(inner.back(), extent));
    if ((low == 0 && high == 0) || !builder.variesByLane(position))
      continue;
    Polynomial first = inner.back() - Polynomial(*builder.getLanes().atom);
    isInOrder &= !builder.variesByLane(first);
    wholeInside = builder.both(wholeInside, builder.less(-1, first));
    wholeInside =
        builder.both(wholeInside, builder.less(first + builder.getLanes().width - 1, extent));
  }
  Value padding = getPadding(op);
  if (!wholeInside || !isInOrder)
    return evaluateWhere(inside, op.getSource(), inner, padding);
  // Few vectors touch the border, and only those need pay for a mask.
  SmallVector<Value> shared =
      llvm::filter_to_vector(inside, [](Value c) { return c && !isVector(c); });
  shared.push_back(wholeInside);
  Value result = evaluateWhere(shared, op.getSource(), inner, padding);
  inside.push_back(builder.createOrFold<arith::XOrIOp>(wholeInside, builder.getBool(true)));
  return evaluateWhere(inside, op.getSource(), inner, result);
}

Value Evaluator::computeConcat(tensor::ConcatOp op, const Index &index) {
  Value result = builder.getZero(op.getType().getElementType());
  Index inner = index;
  Polynomial &position = inner[op.getDim()];
  for (auto [number, input] : llvm::enumerate(op.getInputs())) {
    Polynomial extent = shapes.getShape(input)[op.getDim()];
    Value afterStart = number == 0 ? Value() : builder.less(-1, position);
    Value beforeEnd =
        number + 1 == op.getInputs().size() ? Value() : builder.less(position, extent);
    result = evaluateWhere({afterStart, beforeEnd}, input, inner, result);
    position -= extent;
  }
  return result;
}

Value Evaluator::gather(Value tensor, const Index &index) {
  Shape shape = shapes.getShape(tensor);
  Value zero = builder.getZero(getElementTypeOrSelf(tensor));
  Index clamped;
  for (auto [position, extent] : llvm::zip_equal(index, shape))
    clamped.push_back(max(min(position, extent - 1), 0));
  Value hasElements = builder.less(0, product(shape));

  // Clamping each lane would make a gather of what is usually a row. So where the last index
  // steps through the lanes, test whether the whole vector is inside and in order.
  const Lanes &lanes = builder.getLanes();
  auto line = lanes.atom && !index.empty() && clamped.back() != index.back()
                  ? index.back().splitLinear(*lanes.atom)
                  : std::nullopt;
  if (!line || line->first.getConstant().value_or(1) != 1 || builder.variesByLane(line->first) ||
      builder.variesByLane(line->second))
    return evaluateWhere(hasElements, tensor, clamped, zero);

  auto [step, start] = *line;
  Value isRow = builder.both(hasElements, builder.equal(step, 1));
  isRow = builder.both(isRow, builder.less(-1, start));
  isRow = builder.both(isRow, builder.less(start + lanes.width - 1, shape.back()));
  Index row = clamped;
  row.back() = start + Polynomial(*lanes.atom);
  Value result = evaluateWhere(isRow, tensor, row, zero);
  Value isNotRow = builder.createOrFold<arith::XOrIOp>(isRow, builder.getBool(true));
  return evaluateWhere({hasElements, isNotRow}, tensor, clamped, result);
}

} // namespace ingot::codegen
