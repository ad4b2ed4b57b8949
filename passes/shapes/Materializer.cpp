#include "mlir/Dialect/Arith/IR/Arith.h"
#include "passes/shapes/Polynomial.h"

using namespace mlir;

namespace ingot {

bool isVisibleAt(Value value, OpBuilder &builder) {
  Block *block = builder.getInsertionBlock();
  Block::iterator point = builder.getInsertionPoint();
  while (block != value.getParentBlock()) {
    Operation *parent = block->getParentOp();
    if (!parent || !parent->getBlock() || parent->hasTrait<OpTrait::IsIsolatedFromAbove>())
      return false;
    block = parent->getBlock();
    point = parent->getIterator();
  }
  Operation *definition = value.getDefiningOp();
  return !definition || point == block->end() || definition->isBeforeInBlock(&*point);
}

void Materializer::remember(const Polynomial &polynomial, Value value) {
  known.try_emplace(polynomial, value);
}

Value Materializer::getValue(OpBuilder &builder, Location loc, const Polynomial &value) {
  if (std::optional<int64_t> constant = value.getConstant())
    return arith::ConstantIndexOp::create(builder, loc, *constant);
  auto found = known.find(value);
  if (found != known.end() && isVisibleAt(found->second, builder))
    return found->second;
  Value result = emit(builder, loc, value);
  known[value] = result;
  return result;
}

/// Splits off the constant or else the youngest atom, so that what is left is invariant in the
/// loops of that atom and shared between neighbouring addresses.
Value Materializer::emit(OpBuilder &builder, Location loc, const Polynomial &value) {
  if (const Atom *atom = value.getAtom())
    return emit(builder, loc, *atom);
  auto get = [&](const Polynomial &part) { return getValue(builder, loc, part); };
  auto add = [&](const Polynomial &a, const Polynomial &b) -> Value {
    Value left = get(a);
    return arith::AddIOp::create(builder, loc, left, get(b));
  };

  const Polynomial::Term &first = value.getTerms().front();
  if (first.factors.empty())
    return add(value - first.coefficient, first.coefficient);

  const Atom *youngest = value.getTerms().back().factors.back();
  Polynomial slope;
  Polynomial rest;
  for (Polynomial::Term term : value.getTerms()) {
    bool scaled = term.factors.back() == youngest;
    if (scaled)
      term.factors.pop_back();
    (scaled ? slope : rest) += Polynomial(std::move(term));
  }
  if (rest != 0)
    return add(rest, value - rest);
  Value factor = get(Polynomial(*youngest));
  return arith::MulIOp::create(builder, loc, factor, get(slope));
}

Value Materializer::emit(OpBuilder &builder, Location loc, const Atom &atom) {
  if (atom.kind == Atom::Kind::Leaf)
    return atom.value;
  Value lhs = getValue(builder, loc, atom.lhs);
  // A division by an empty extent is never used, but it may be executed.
  bool guard = divisionTraps && atom.kind == Atom::Kind::FloorDiv;
  Value rhs = getValue(builder, loc, guard ? max(atom.rhs, 1) : atom.rhs);
  if (atom.kind == Atom::Kind::Min)
    return arith::MinSIOp::create(builder, loc, lhs, rhs);
  if (atom.kind == Atom::Kind::Max)
    return arith::MaxSIOp::create(builder, loc, lhs, rhs);
  if (isNonNegative(atom.lhs))
    return arith::DivUIOp::create(builder, loc, lhs, rhs);
  return arith::FloorDivSIOp::create(builder, loc, lhs, rhs);
}

OpFoldResult Materializer::getMixed(OpBuilder &builder, Location loc, const Polynomial &value) {
  if (std::optional<int64_t> constant = value.getConstant())
    return builder.getIndexAttr(*constant);
  return getValue(builder, loc, value);
}

SmallVector<OpFoldResult> Materializer::getMixed(OpBuilder &builder, Location loc,
                                                 ArrayRef<Polynomial> values) {
  SmallVector<OpFoldResult> results;
  for (const Polynomial &value : values)
    results.push_back(getMixed(builder, loc, value));
  return results;
}

SmallVector<Value> Materializer::getDynamicDims(OpBuilder &builder, Location loc,
                                                ArrayRef<Polynomial> shape) {
  SmallVector<Value> dims;
  for (const Polynomial &extent : shape)
    if (!extent.getConstant())
      dims.push_back(getValue(builder, loc, extent));
  return dims;
}

} // namespace ingot
