// Values, conditions and control flow.
#include "passes/codegen/common/KernelBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace ingot::codegen {

static bool isVector(Value value) { return isa<VectorType>(value.getType()); }

Polynomial KernelBuilder::getLeaf(Value index) { return pool.getLeaf(index); }

bool KernelBuilder::variesByLane(const Polynomial &index) const {
  if (!lanes.atom)
    return false;
  llvm::SetVector<const Atom *> leaves;
  index.collectLeaves(leaves);
  return llvm::any_of(leaves, [&](const Atom *leaf) {
    return leaf == lanes.atom || (leaf->value && isVector(leaf->value));
  });
}

Value KernelBuilder::get(const Polynomial &index) {
  return variesByLane(index) ? getVector(index) : materializer.getValue(*this, getLoc(), index);
}

Value KernelBuilder::getVector(const Polynomial &index) {
  Polynomial uniform;
  Value sum;
  for (const Polynomial::Term &term : index.getTerms()) {
    Polynomial scale = term.coefficient;
    Value varying;
    for (const Atom *factor : term.factors) {
      if (!variesByLane(Polynomial(*factor)))
        scale *= Polynomial(*factor);
      else if (Value value = getVector(*factor); varying)
        varying = arith::MulIOp::create(*this, varying, value);
      else
        varying = value;
    }
    if (!varying) {
      uniform += scale;
      continue;
    }
    if (scale != 1)
      varying = arith::MulIOp::create(*this, varying, spread(get(scale)));
    sum = sum ? arith::AddIOp::create(*this, sum, varying) : varying;
  }
  return uniform == 0 ? sum : arith::AddIOp::create(*this, sum, spread(get(uniform)));
}

Value KernelBuilder::getVector(const Atom &atom) {
  if (&atom == lanes.atom)
    return vector::StepOp::create(*this, getLaneType(getIndexType()));
  if (atom.kind == Atom::Kind::Leaf)
    return atom.value;
  Value lhs = spread(get(atom.lhs));
  Value rhs = spread(get(atom.kind == Atom::Kind::FloorDiv ? max(atom.rhs, 1) : atom.rhs));
  if (atom.kind == Atom::Kind::Min)
    return arith::MinSIOp::create(*this, lhs, rhs);
  if (atom.kind == Atom::Kind::Max)
    return arith::MaxSIOp::create(*this, lhs, rhs);
  if (isNonNegative(atom.lhs))
    return arith::DivUIOp::create(*this, lhs, rhs);
  return arith::FloorDivSIOp::create(*this, lhs, rhs);
}

Value KernelBuilder::compare(arith::CmpIPredicate predicate, const Polynomial &a,
                             const Polynomial &b) {
  Value lhs = get(a);
  Value rhs = get(b);
  if (isVector(lhs) || isVector(rhs)) {
    lhs = spread(lhs);
    rhs = spread(rhs);
  }
  return arith::CmpIOp::create(*this, predicate, lhs, rhs);
}

Value KernelBuilder::less(const Polynomial &a, const Polynomial &b) {
  if (isLess(a, b))
    return {};
  if (isAtMost(b, a))
    return getBool(false);
  // When the bound falls between two vectors, all lanes agree.
  if (Polynomial vectors = floorDiv(a - b, lanes.width); !variesByLane(vectors))
    return variesByLane(a - b) ? compare(arith::CmpIPredicate::slt, vectors, 0)
                               : compare(arith::CmpIPredicate::slt, a, b);
  return compare(arith::CmpIPredicate::slt, a, b);
}

Value KernelBuilder::equal(const Polynomial &a, const Polynomial &b) {
  return a == b ? getBool(true) : compare(arith::CmpIPredicate::eq, a, b);
}

Value KernelBuilder::both(Value a, Value b) {
  if (!a || !b)
    return a ? a : b;
  if (isVector(a) != isVector(b)) {
    a = spread(a);
    b = spread(b);
  }
  return createOrFold<arith::AndIOp>(a, b);
}

Value KernelBuilder::getBool(bool value) {
  return arith::ConstantOp::create(*this, getBoolAttr(value));
}

Value KernelBuilder::getZero(Type type) {
  return arith::ConstantOp::create(*this, getZeroAttr(type));
}

Type KernelBuilder::getLaneType(Type element) const {
  return lanes.atom ? VectorType::get(lanes.width, element) : element;
}

Value KernelBuilder::spread(Value value) {
  if (!lanes.atom || isVector(value))
    return value;
  return createOrFold<vector::BroadcastOp>(getLaneType(value.getType()), value);
}

Value KernelBuilder::choose(Value condition, Value ifTrue, Value ifFalse) {
  if (isVector(condition) || isVector(ifTrue) || isVector(ifFalse)) {
    condition = spread(condition);
    ifTrue = spread(ifTrue);
    ifFalse = spread(ifFalse);
  }
  return arith::SelectOp::create(*this, condition, ifTrue, ifFalse);
}

/// A divisor on which the hardware cannot trap: 1 in place of 0, or of -1 under the lowest integer.
static Value getSafeDivisor(KernelBuilder &builder, Operation *op, Value dividend, Value divisor) {
  if (APInt known; matchPattern(divisor, m_ConstantInt(&known)) && known.isStrictlyPositive())
    return divisor;
  Type type = getElementTypeOrSelf(divisor);
  unsigned bits = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  auto constant = [&](const APInt &value) {
    Value scalar = arith::ConstantOp::create(builder, builder.getIntegerAttr(type, value));
    return isVector(divisor) ? builder.spread(scalar) : scalar;
  };
  auto is = [&](Value value, const APInt &wanted) -> Value {
    return arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, value, constant(wanted));
  };
  Value traps = is(divisor, APInt::getZero(bits));
  if (!isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(op)) {
    Value lowest = is(dividend, APInt::getSignedMinValue(bits));
    Value overflows = builder.both(lowest, is(divisor, APInt::getAllOnes(bits)));
    traps = arith::OrIOp::create(builder, traps, overflows);
  }
  return builder.choose(traps, constant(APInt(bits, 1)), divisor);
}

Values KernelBuilder::apply(Operation *op, Values operands) {
  SmallVector<Type, 2> types(op->getResultTypes());
  if (llvm::any_of(operands, isVector)) {
    for (Value &operand : operands)
      operand = spread(operand);
    for (Type &type : types)
      type = getLaneType(type);
  }
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp, arith::CeilDivSIOp,
          arith::CeilDivUIOp, arith::FloorDivSIOp>(op))
    operands[1] = getSafeDivisor(*this, op, operands[0], operands[1]);
  OperationState state(getLoc(), op->getName(), operands, types, op->getAttrs());
  return Values(OpBuilder::create(state)->getResults());
}

/// Fills a block of an scf op that already stands in place, so that its code can reuse what is
/// computed around it.
static void fill(KernelBuilder &builder, Block *block, function_ref<Values()> body) {
  if (!block->empty())
    block->getTerminator()->erase();
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(block);
  Values results = body();
  scf::YieldOp::create(builder, results);
}

Values KernelBuilder::loop(const Polynomial &begin, const Polynomial &end, ValueRange carried,
                           LoopBody body) {
  if (isAtMost(end, begin))
    return Values(carried);
  if (end - begin == 1)
    return body(begin, carried);
  Value first = get(begin);
  Value last = get(end);
  auto op = scf::ForOp::create(*this, first, last, get(1), carried);
  Polynomial index = pool.getLeaf(op.getInductionVar(), begin.getConstant().value_or(0), end - 1);
  fill(*this, op.getBody(), [&] { return body(index, op.getRegionIterArgs()); });
  return Values(op.getResults());
}

void KernelBuilder::loop(const Polynomial &begin, const Polynomial &end,
                         function_ref<void(const Polynomial &)> body) {
  loop(begin, end, {}, [&](const Polynomial &index, ValueRange) {
    body(index);
    return Values();
  });
}

Values KernelBuilder::loopNest(ArrayRef<Polynomial> extents, ValueRange carried, NestBody body) {
  if (extents.empty())
    return body({}, carried);
  return loopNest(extents.drop_back(), carried, [&](const Index &outer, ValueRange values) {
    return loop(0, extents.back(), values, [&](const Polynomial &last, ValueRange inner) {
      Index index = outer;
      index.push_back(last);
      return body(index, inner);
    });
  });
}

Values KernelBuilder::when(Value condition, ValueRange otherwise, function_ref<Values()> body) {
  if (!condition || matchPattern(condition, m_One()))
    return body();
  if (matchPattern(condition, m_Zero()))
    return Values(otherwise);
  auto op = scf::IfOp::create(*this, otherwise.getTypes(), condition, !otherwise.empty());
  fill(*this, op.thenBlock(), body);
  if (!otherwise.empty())
    fill(*this, op.elseBlock(), [&] { return Values(otherwise); });
  return Values(op.getResults());
}

void KernelBuilder::when(Value condition, function_ref<void()> body) {
  when(condition, {}, [&] {
    body();
    return Values();
  });
}

Values KernelBuilder::withLanes(int64_t width, const Polynomial &active,
                                function_ref<Values(const Polynomial &)> body) {
  if (width == 1) {
    llvm::SaveAndRestore scalar(lanes, Lanes());
    return body(0);
  }
  Value mask;
  if (active != width)
    mask = vector::CreateMaskOp::create(*this, VectorType::get(width, getI1Type()), get(active));
  Polynomial lane = pool.getIndex(Value(), width);
  llvm::SaveAndRestore vector(lanes, Lanes{width, lane.getAtom(), mask});
  return body(lane);
}

void KernelBuilder::withLanes(const Lanes &kept, function_ref<void()> body) {
  llvm::SaveAndRestore vector(lanes, kept);
  body();
}

Value KernelBuilder::withMask(Value condition, function_ref<Value()> body) {
  llvm::SaveAndRestore narrowed(lanes.mask, both(lanes.mask, condition));
  return body();
}

} // namespace ingot::codegen
