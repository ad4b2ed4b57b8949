#include "passes/codegen/common/AttentionTerms.h"

#include "passes/codegen/common/Products.h"

#include <cmath>
#include <limits>

using namespace mlir;
using arith::CmpFPredicate;

namespace ingot::codegen {

AttentionTerms::AttentionTerms(Draft &draft, const Attention &attention)
    : attention(attention), horizon(Horizon::find(attention, draft.shapes)), draft(draft),
      builder(draft.builder) {}

Value AttentionTerms::getScore(const Polynomial &row, const Polynomial &key, Value product,
                               bool isSeen) {
  draft.evaluator.pin(attention.product.value, product);
  if (horizon)
    draft.evaluator.pin(horizon->test, isSeen ? builder.getBool(horizon->resultIfSeen) : Value());
  Value score = widen(evaluate(attention.score, {batch, row, key, 0}));
  if (horizon)
    draft.evaluator.pin(horizon->test, Value());
  return score;
}

Polynomial AttentionTerms::countSeenKeys(const Polynomial &row) {
  if (!horizon)
    return attention.keys;
  return max(min(attention.place(horizon->end, {batch, row, 0, 0})[0], attention.keys), 0);
}

Value AttentionTerms::isBlind(Value peak) {
  if (!horizon || std::isinf(horizon->penalty))
    return {};
  return combine<arith::CmpFOp>(peak, getNumber(horizon->penalty / 4), CmpFPredicate::OLT);
}

void AttentionTerms::skipHiddenKeys(Attempt attempt) {
  if (!horizon || std::isinf(horizon->penalty)) {
    attempt(0);
    return;
  }
  builder.loop(0, 2, builder.getBool(true), [&](const Polynomial &number, ValueRange isNeeded) {
    return builder.when(isNeeded[0], isNeeded, [&] { return Values{attempt(number)}; });
  });
}

Value AttentionTerms::getNormalizer(Value total) {
  Value one = getNumber(1);
  // The total is 0 when every score is minus infinity, and the weights are then NaN. With no keys,
  // or zeros for those NaNs, the sums are right as they are.
  Value staysAsItIs = combine<arith::CmpFOp>(total, getNumber(0), CmpFPredicate::OEQ);
  if (!attention.zeroesNaNs && !attention.zeroesMaskedRows)
    staysAsItIs = builder.both(staysAsItIs, builder.less(attention.keys, 1));
  return builder.choose(staysAsItIs, one, combine<arith::DivFOp>(one, total));
}

void AttentionTerms::store(const Polynomial &row, const Polynomial &column, Value sum,
                           Value normalizer) {
  Value result = multiply(sum, normalizer);
  if (attention.zeroesNaNs)
    result = builder.choose(combine<arith::CmpFOp>(normalizer, normalizer, CmpFPredicate::UNO),
                            getNumber(0), result);
  storeSum(draft, attention.mix, attention.place(attention.mixLoops, {batch, row, 0, column}),
           result);
}

Value AttentionTerms::getFirstPeak() { return getNumber(std::numeric_limits<float>::lowest()); }

Value AttentionTerms::getNumber(double number) {
  return arith::ConstantOp::create(builder, builder.getF32FloatAttr(static_cast<float>(number)));
}

Value AttentionTerms::widen(Value x) {
  Type type = builder.getF32Type();
  if (auto vector = dyn_cast<VectorType>(x.getType()))
    type = vector.clone(type);
  if (x.getType() == type)
    return x;
  if (getElementTypeOrSelf(x).isF64())
    return arith::TruncFOp::create(builder, type, x);
  return arith::ExtFOp::create(builder, type, x);
}

Value AttentionTerms::raise(Value peak, Value score) {
  return builder.choose(combine<arith::CmpFOp>(score, peak, CmpFPredicate::OGT), score, peak);
}

} // namespace ingot::codegen
