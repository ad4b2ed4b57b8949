// The elements of an attention, which are the same however its sums are scheduled.
//
// Every schedule keeps three things for a row while the keys go by: the *peak* of its scores, the
// *total* of the weights `exp(score - peak)`, and the *sums* of the weighted values. When the peak
// rises, the other two shrink to match.
#pragma once

#include "passes/codegen/common/Draft.h"
#include "passes/structure/AttentionMasks.h"

namespace ingot::codegen {

/// Weights are divided by `2^kWeightShift`, which cancels in the division by their total. That
/// keeps the total of 16M keys below 1, so the sums cannot overflow unless the result does.
inline constexpr int kWeightShift = 24;

class AttentionTerms {
public:
  AttentionTerms(Draft &draft, const Attention &attention);

  /// These three are in the type that memory holds.
  mlir::Value getQuery(const Polynomial &row, const Polynomial &feature) {
    return evaluate(attention.query, {batch, row, 0, feature});
  }
  mlir::Value getKey(const Polynomial &key, const Polynomial &feature) {
    return evaluate(attention.key, {batch, 0, key, feature});
  }
  mlir::Value getValue(const Polynomial &key, const Polynomial &column) {
    return evaluate(attention.value, {batch, 0, key, column});
  }
  std::optional<Address> findValue(const Polynomial &key, const Polynomial &column) {
    const Element &value = attention.value;
    return draft.evaluator.findAddress(value.value,
                                       attention.place(value.index, {batch, 0, key, column}));
  }
  /// The score, in f32, whose product has been scaled already. If `isSeen`, the key must come
  /// before the row's horizon.
  mlir::Value getScore(const Polynomial &row, const Polynomial &key, mlir::Value product,
                       bool isSeen = false);
  /// How many keys come before the horizon of this row, and so of any before it.
  Polynomial countSeenKeys(const Polynomial &row);
  /// A finite penalty hides nothing from a row whose every score has it. So this runs `attempt`
  /// with 0, for the keys before the horizon, and if that says that a row is blind, again with 1.
  using Attempt = llvm::function_ref<mlir::Value(const Polynomial &hiddenKeysAlso)>;
  void skipHiddenKeys(Attempt attempt);
  /// Whether a row with this peak may have met only penalised scores. Null if that cannot matter.
  mlir::Value isBlind(mlir::Value peak);

  /// The number by which the finished sums of a row are multiplied.
  mlir::Value getNormalizer(mlir::Value total);
  /// Applies the fused consumers to a sum, and stores the results.
  void store(const Polynomial &row, const Polynomial &column, mlir::Value sum,
             mlir::Value normalizer);

  /// The peak before any score. It is finite so that no `score - peak` is `-inf - -inf`.
  mlir::Value getFirstPeak();

  // Arithmetic in f32, on scalars or lanes.
  mlir::Value getNumber(double number);
  mlir::Value widen(mlir::Value x);
  mlir::Value add(mlir::Value a, mlir::Value b) { return combine<mlir::arith::AddFOp>(a, b); }
  mlir::Value subtract(mlir::Value a, mlir::Value b) { return combine<mlir::arith::SubFOp>(a, b); }
  mlir::Value multiply(mlir::Value a, mlir::Value b) { return combine<mlir::arith::MulFOp>(a, b); }
  /// Applies `kWeightShift`.
  mlir::Value scaleWeight(mlir::Value weight) {
    return multiply(weight, getNumber(1.0 / (1 << kWeightShift)));
  }
  /// The greater of the two, or `peak` if `score` is NaN. That NaN still reaches the total.
  mlir::Value raise(mlir::Value peak, mlir::Value score);

  const Attention &attention;
  const std::optional<Horizon> horizon;
  /// The entry of the batch that is being worked on.
  Index batch;

protected:
  mlir::Value evaluate(const Element &element, const Attention::Point &point) {
    return draft.evaluator.evaluate(element.value, attention.place(element.index, point));
  }

  template <typename Op>
  mlir::Value combine(mlir::Value a, mlir::Value b, auto... leading) {
    if (a.getType() == b.getType())
      return Op::create(builder, leading..., a, b);
    a = builder.spread(a);
    return Op::create(builder, leading..., a, builder.spread(b));
  }

  Draft &draft;
  KernelBuilder &builder;
};

} // namespace ingot::codegen
