#include "compiler/importer/Evaluator.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace ingot::importer {

static std::optional<Dim> encode(Attribute constant) {
  if (auto integer = dyn_cast<IntegerAttr>(constant))
    return encodeElement(integer.getValue());
  if (auto real = dyn_cast<FloatAttr>(constant))
    return encodeElement(real.getValue().bitcastToAPInt());
  return std::nullopt;
}

static std::optional<Dim> readElement(const Tensor &tensor, ArrayRef<int64_t> indices) {
  int64_t position = 0;
  for (auto [index, extent] : llvm::zip_equal(indices, *getStaticShape(tensor.shape))) {
    if (index < 0 || index >= extent)
      return std::nullopt;
    position = position * extent + index;
  }
  return (*tensor.elements)[position];
}

/// A symbol stands for an extent or something of that size, so it is taken to fit 32 bits when the
/// model casts it to them.
static bool canBeSymbolic(Type type) {
  return type.isIndex() || type.isInteger(64) || type.isInteger(32) || type.isInteger(1);
}

/// Division that rounds toward zero.
static std::optional<Dim> divide(const Dim &dividend, const Dim &divisor) {
  if (isLess(divisor, 0) && isNonNegative(-divisor))
    return divide(-dividend, -divisor);
  if (divisor == 0 || !isNonNegative(divisor))
    return std::nullopt;
  if (std::optional<Dim> exact = divideExactly(dividend, divisor))
    return exact;
  return floorDiv(max(dividend, 0), divisor) - floorDiv(max(-dividend, 0), divisor);
}

static std::optional<Dim> compare(Symbols &symbols, arith::CmpIPredicate predicate, const Dim &a,
                                  const Dim &b) {
  switch (predicate) {
  case arith::CmpIPredicate::eq:
    return symbols.equal(a, b);
  case arith::CmpIPredicate::ne:
    return 1 - symbols.equal(a, b);
  case arith::CmpIPredicate::slt:
    return symbols.less(a, b);
  case arith::CmpIPredicate::sle:
    return symbols.atMost(a, b);
  case arith::CmpIPredicate::sgt:
    return symbols.less(b, a);
  case arith::CmpIPredicate::sge:
    return symbols.atMost(b, a);
  default:
    return std::nullopt;
  }
}

std::optional<Tensor::Elements> Evaluator::run(ArrayRef<Dim> extents, const Axes &reduced,
                                               Value identity) {
  Shape resultShape = dropAxes(extents, reduced);
  if (!isSmall(extents) || !isSmall(resultShape) ||
      !llvm::all_of(point.arguments, [](const Access &read) { return read.tensor.isKnown(); }) ||
      !llvm::all_of(point.capturedTensors, [](auto &entry) { return entry.second.isKnown(); }))
    return std::nullopt;

  SmallVector<int64_t> counts = *getStaticShape(extents);
  SmallVector<int64_t> strides = computeStrides(counts);
  Tensor::Elements elements(*product(resultShape).getConstant(),
                            identity ? *lookup(identity) : Dim());
  for (int64_t step = 0, steps = ShapedType::getNumElements(counts); step < steps; ++step) {
    SmallVector<int64_t> indices = delinearize(step, strides);
    int64_t position = 0;
    for (auto [loop, index] : llvm::enumerate(indices))
      if (!reduced[loop])
        position = position * counts[loop] + index;
    if (identity)
      values[point.block->getArguments().back()] = elements[position];
    if (!runBody(indices))
      return std::nullopt;
    elements[position] = *lookup(result);
  }
  return elements;
}

bool Evaluator::runBody(ArrayRef<int64_t> indices) {
  for (auto [read, argument] : llvm::zip_first(point.arguments, point.block->getArguments())) {
    auto map = AffineMap::get(indices.size(), 0, read.indices, argument.getContext());
    std::optional<Dim> element = readElement(read.tensor, map.compose(indices));
    if (!element)
      return false;
    values[argument] = *element;
  }
  for (Operation &op : *point.block) {
    std::optional<Dim> value = evaluate(op, indices);
    if (!value)
      return false;
    values[op.getResult(0)] = *value;
  }
  return true;
}

std::optional<Dim> Evaluator::lookup(Value value) {
  if (Attribute constant; matchPattern(value, m_Constant(&constant)))
    return encode(constant);
  for (const auto *table : {&values, &point.capturedDims})
    if (auto found = table->find(value); found != table->end())
      return found->second;
  return std::nullopt;
}

std::optional<Dim> Evaluator::evaluate(Operation &op, ArrayRef<int64_t> indices) {
  if (auto index = dyn_cast<linalg::IndexOp>(op))
    return indices[index.getDim()];
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return encode(constant.getValue());

  auto extract = dyn_cast<tensor::ExtractOp>(op);
  Shape operands;
  for (Value operand : extract ? extract.getIndices() : op.getOperands()) {
    std::optional<Dim> value = lookup(operand);
    if (!value)
      return std::nullopt;
    operands.push_back(*value);
  }
  std::optional<SmallVector<int64_t>> constants = getStaticShape(operands);
  if (extract)
    return constants ? readElement(point.capturedTensors.at(extract.getTensor()), *constants)
                     : std::nullopt;
  if (constants)
    return fold(op, *constants);
  if (!canBeSymbolic(op.getResult(0).getType()))
    return std::nullopt;
  std::optional<Dim> value = evaluateSymbolically(op, operands);
  return value ? std::optional(symbols.simplify(*value)) : std::nullopt;
}

std::optional<Dim> Evaluator::fold(Operation &op, ArrayRef<int64_t> operands) {
  SmallVector<Attribute> attributes;
  for (auto [operand, type] : llvm::zip_equal(operands, op.getOperandTypes()))
    attributes.push_back(decodeElement(operand, type));
  SmallVector<OpFoldResult, 1> folded;
  if (failed(op.fold(attributes, folded)) || folded.empty())
    return std::nullopt;
  if (auto value = dyn_cast<Value>(folded.front()))
    return lookup(value);
  return encode(cast<Attribute>(folded.front()));
}

std::optional<Dim> Evaluator::evaluateSymbolically(Operation &op, ArrayRef<Dim> operands) {
  using Switch = llvm::TypeSwitch<Operation *, std::optional<Dim>>;
  const Dim &a = operands.front(), &b = operands.back();
  if (isa<arith::SelectOp>(op))
    return symbols.where(a, operands[1], b);
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return compare(symbols, comparison.getPredicate(), a, b);

  if (op.getOperand(0).getType().isInteger(1))
    return Switch(&op)
        .Case<arith::AndIOp, arith::MinUIOp>([&](auto) { return min(a, b); })
        .Case<arith::OrIOp, arith::MaxUIOp>([&](auto) { return max(a, b); })
        .Case([&](arith::XOrIOp) { return max(a, b) - min(a, b); })
        .Case([&](arith::ExtUIOp) { return a; })
        .Default(std::nullopt);

  return Switch(&op)
      .Case<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>([&](auto) { return a; })
      .Case([&](arith::AddIOp) { return a + b; })
      .Case([&](arith::SubIOp) { return a - b; })
      .Case([&](arith::MulIOp) { return a * b; })
      .Case([&](arith::MinSIOp) { return min(a, b); })
      .Case([&](arith::MaxSIOp) { return max(a, b); })
      .Case([&](arith::DivSIOp) { return divide(a, b); })
      .Case([&](arith::RemSIOp) -> std::optional<Dim> {
        std::optional<Dim> quotient = divide(a, b);
        return quotient ? std::optional(a - *quotient * b) : std::nullopt;
      })
      .Default(std::nullopt);
}

} // namespace ingot::importer
