#include "passes/codegen/math/Term.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

namespace ingot::mathlib {

Type Term::getElementType() const { return getElementTypeOrSelf(value); }

bool Term::isFloat() const { return isa<FloatType>(getElementType()); }

int Term::getFractionBits() const {
  return static_cast<int>(cast<FloatType>(getElementType()).getFPMantissaWidth()) - 1;
}

Type Term::getTypeWith(Type element) const {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.clone(element) : element;
}

Term Term::like(Term other) const {
  if (!other.isLiteral())
    return other;
  TypedAttr attr;
  if (isFloat())
    attr = FloatAttr::get(getElementType(), other.real);
  else
    attr = IntegerAttr::get(getElementType(),
                            APInt(64, other.integer, /*isSigned=*/true).sextOrTrunc(getWidth()));
  if (auto vector = dyn_cast<VectorType>(value.getType()))
    attr = DenseElementsAttr::get(vector, Attribute(attr));
  return emit<arith::ConstantOp>(attr);
}

/// Gives a literal the type of the other operand.
static void unify(Term &a, Term &b) {
  if (a.isLiteral())
    a = b.like(a);
  else
    b = a.like(b);
}

template <typename IntegerOp, typename FloatOp = IntegerOp>
static Term emitBinary(Term a, Term b) {
  unify(a, b);
  return a.isFloat() ? a.emit<FloatOp>(a.getValue(), b.getValue())
                     : a.emit<IntegerOp>(a.getValue(), b.getValue());
}

Term operator+(Term a, Term b) { return emitBinary<arith::AddIOp, arith::AddFOp>(a, b); }
Term operator-(Term a, Term b) { return emitBinary<arith::SubIOp, arith::SubFOp>(a, b); }
Term operator*(Term a, Term b) { return emitBinary<arith::MulIOp, arith::MulFOp>(a, b); }
Term operator/(Term a, Term b) { return emitBinary<arith::DivSIOp, arith::DivFOp>(a, b); }
Term operator-(Term a) { return a.isFloat() ? a.emit<arith::NegFOp>(a.getValue()) : 0 - a; }
Term operator&(Term a, Term b) { return emitBinary<arith::AndIOp>(a, b); }
Term operator|(Term a, Term b) { return emitBinary<arith::OrIOp>(a, b); }
Term operator^(Term a, Term b) { return emitBinary<arith::XOrIOp>(a, b); }
Term operator<<(Term a, Term b) { return emitBinary<arith::ShLIOp>(a, b); }
Term operator>>(Term a, Term b) { return emitBinary<arith::ShRSIOp>(a, b); }
Term shiftRightUnsigned(Term a, Term b) { return emitBinary<arith::ShRUIOp>(a, b); }

static Term compare(Term a, Term b, CmpIPredicate onIntegers, CmpFPredicate onFloats) {
  unify(a, b);
  return a.isFloat() ? a.emit<arith::CmpFOp>(onFloats, a.getValue(), b.getValue())
                     : a.emit<arith::CmpIOp>(onIntegers, a.getValue(), b.getValue());
}

Term operator==(Term a, Term b) { return compare(a, b, CmpIPredicate::eq, CmpFPredicate::OEQ); }
Term operator!=(Term a, Term b) { return compare(a, b, CmpIPredicate::ne, CmpFPredicate::UNE); }
Term operator<(Term a, Term b) { return compare(a, b, CmpIPredicate::slt, CmpFPredicate::OLT); }
Term operator<=(Term a, Term b) { return compare(a, b, CmpIPredicate::sle, CmpFPredicate::OLE); }
Term operator>(Term a, Term b) { return compare(a, b, CmpIPredicate::sgt, CmpFPredicate::OGT); }
Term operator>=(Term a, Term b) { return compare(a, b, CmpIPredicate::sge, CmpFPredicate::OGE); }
Term operator!(Term condition) { return condition ^ 1; }
Term isNaN(Term x) { return x.emit<arith::CmpFOp>(CmpFPredicate::UNO, x.getValue(), x.getValue()); }
Term isFinite(Term x) { return abs(x) < kInfinity; }

Term select(Term condition, Term a, Term b) {
  unify(a, b);
  return a.emit<arith::SelectOp>(condition.getValue(), a.getValue(), b.getValue());
}

Term atLeast(Term x, Term low) { return select(x < low, low, x); }
Term atMost(Term x, Term high) { return select(x > high, high, x); }
Term clamp(Term x, Term low, Term high) { return atMost(atLeast(x, low), high); }

Term abs(Term x) { return x.emit<math::AbsFOp>(x.getValue()); }
Term copySign(Term magnitude, Term sign) { return emitBinary<math::CopySignOp>(magnitude, sign); }
Term sqrt(Term x) { return x.emit<math::SqrtOp>(x.getValue()); }

Term mulAdd(Term a, Term b, Term c) {
  unify(a, b);
  if (!a.getEmitter().hasFma)
    return a * b + c;
  return a.emit<math::FmaOp>(a.getValue(), b.getValue(), a.like(c).getValue());
}

template <typename Op>
static Term emitCast(Term x, Type element) {
  return x.emit<Op>(x.getTypeWith(element), x.getValue());
}

Term convert(Term x, Type element) {
  if (x.getElementType() == element)
    return x;
  bool widens = element.getIntOrFloatBitWidth() > x.getWidth();
  if (x.isFloat() && isa<FloatType>(element))
    return widens ? emitCast<arith::ExtFOp>(x, element) : emitCast<arith::TruncFOp>(x, element);
  if (x.isFloat())
    return emitCast<arith::FPToSIOp>(x, element);
  if (isa<FloatType>(element))
    return emitCast<arith::SIToFPOp>(x, element);
  return widens ? emitCast<arith::ExtSIOp>(x, element) : emitCast<arith::TruncIOp>(x, element);
}

Term toDouble(Term x) { return convert(x, x.getBuilder().getF64Type()); }
Term toInteger(Term x, unsigned width) { return convert(x, x.getBuilder().getIntegerType(width)); }

Term zeroExtend(Term x, unsigned width) {
  if (x.getWidth() == width)
    return x;
  return emitCast<arith::ExtUIOp>(x, x.getBuilder().getIntegerType(width));
}

Term bitcast(Term x, Type element) { return emitCast<arith::BitcastOp>(x, element); }
Term toBits(Term x) { return bitcast(x, x.getBuilder().getIntegerType(x.getWidth())); }

Term fromBits(Term bits) {
  Builder &b = bits.getBuilder();
  return bitcast(bits, bits.getWidth() == 64 ? b.getF64Type() : b.getF32Type());
}

/// Estrin's scheme, whose chain of dependent operations is shorter than Horner's.
static Term evaluateInPairs(ArrayRef<double> coefficients, Term x) {
  SmallVector<Term> terms(coefficients);
  for (Term power = x; terms.size() > 1;) {
    SmallVector<Term> pairs;
    for (size_t i = 0; i < terms.size(); i += 2)
      pairs.push_back(i + 1 < terms.size() ? mulAdd(terms[i + 1], power, terms[i]) : terms[i]);
    terms = std::move(pairs);
    if (terms.size() > 1)
      power = power * power;
  }
  return terms.front();
}

Term Polynomial::operator()(Term x) const {
  // The constant goes in last, so that only one rounding is of the result's size.
  ArrayRef<double> coefficients = x.isDouble() ? f64 : f32;
  return mulAdd(evaluateInPairs(coefficients.drop_front(), x), x, coefficients.front());
}

static SmallVector<Value> unwrap(const Terms &terms) {
  return llvm::map_to_vector(terms, [](Term term) { return term.getValue(); });
}

static Terms wrap(Emitter &emitter, ValueRange values) {
  return llvm::map_to_vector<4>(values, [&](Value value) { return Term(emitter, value); });
}

static Term anyLane(Term condition) {
  if (!isa<VectorType>(condition.getValue().getType()))
    return condition;
  return condition.emit<vector::ReductionOp>(vector::CombiningKind::OR, condition.getValue());
}

Terms repeatWhile(const Terms &state, function_ref<Term(const Terms &)> condition,
                  function_ref<Terms(const Terms &)> step) {
  Emitter &emitter = state.front().getEmitter();
  ImplicitLocOpBuilder &b = emitter.builder;
  SmallVector<Value> initial = unwrap(state);
  auto loop = scf::WhileOp::create(b, ValueRange(initial).getTypes(), initial, nullptr, nullptr);

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBeforeBody());
  Term proceed = anyLane(condition(wrap(emitter, loop.getBeforeArguments())));
  scf::ConditionOp::create(b, proceed.getValue(), loop.getBeforeArguments());
  b.setInsertionPointToStart(loop.getAfterBody());
  scf::YieldOp::create(b, unwrap(step(wrap(emitter, loop.getAfterArguments()))));
  return wrap(emitter, loop.getResults());
}

static Terms computeIf(Term condition, const Terms &otherwise, function_ref<Terms()> compute) {
  ImplicitLocOpBuilder &b = condition.getBuilder();
  SmallVector<Value> values = unwrap(otherwise);
  auto branch = scf::IfOp::create(b, ValueRange(values).getTypes(), condition.getValue(),
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, unwrap(compute()));
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, values);
  return wrap(condition.getEmitter(), branch.getResults());
}

Terms patchLanes(Term condition, Term x, const Terms &results, function_ref<Terms(Term)> compute) {
  auto type = dyn_cast<VectorType>(x.getValue().getType());
  if (!type)
    return computeIf(condition, results, [&] { return compute(x); });

  return computeIf(anyLane(condition), results, [&] {
    ImplicitLocOpBuilder &b = x.getBuilder();
    auto index = [&](int64_t value) -> Value { return arith::ConstantIndexOp::create(b, value); };
    auto loop =
        scf::ForOp::create(b, index(0), index(type.getNumElements()), index(1), unwrap(results));
    {
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPointToStart(loop.getBody());
      OpFoldResult lane = loop.getInductionVar();
      Terms scalars = compute(x.emit<vector::ExtractOp>(x.getValue(), lane));
      SmallVector<Value> vectors;
      for (auto [scalar, vector] : llvm::zip_equal(scalars, loop.getRegionIterArgs()))
        vectors.push_back(vector::InsertOp::create(b, scalar.getValue(), vector, lane));
      scf::YieldOp::create(b, vectors);
    }
    Terms patched = wrap(x.getEmitter(), loop.getResults());
    for (auto [fresh, old] : llvm::zip_equal(patched, results))
      fresh = select(condition, fresh, old);
    return patched;
  });
}

} // namespace ingot::mathlib
