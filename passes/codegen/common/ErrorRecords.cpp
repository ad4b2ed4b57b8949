// The checks in a kernel, which write to their error records when they fail.
#include "dialects/Util/Rounding.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "passes/codegen/common/Evaluator.h"
#include "passes/codegen/common/LaneReduction.h"
#include "passes/structure/Checks.h"
#include "runtime/format/ErrorRecord.h"

#include <limits>

using namespace mlir;

namespace ingot::codegen {

/// `scalar` in the shape of `like`.
static Value splatLike(KernelBuilder &builder, TypedAttr scalar, Value like) {
  Value constant = arith::ConstantOp::create(builder, scalar);
  return isa<VectorType>(like.getType()) ? builder.spread(constant) : constant;
}

void Evaluator::reportFailure(Operation *check, Value fails,
                              function_ref<Values(Value)> getValues) {
  Value failingLanes = builder.both(fails, builder.getLanes().mask);
  builder.when(reduceLanes(builder, vector::CombiningKind::OR, failingLanes), [&] {
    Values words = getValues(failingLanes);
    words.insert(words.begin(), arith::ConstantIntOp::create(builder, 1, 64));
    int64_t offset =
        check->getAttrOfType<IntegerAttr>(kRecordAttr).getInt() * format::errorRecordWords;
    builder.withLanes(Lanes(), [&] {
      for (Value word : words)
        builder.store({bindings.back(), offset++}, word);
    });
  });
}

void Evaluator::checkRange(Operation *check, const Polynomial &value, const Polynomial &low,
                           const Polynomial &high) {
  Value reachesLow = builder.less(low - 1, value);
  Value isInRange = builder.both(reachesLow, builder.less(value, high + 1));
  if (!isInRange)
    return;
  Value fails = builder.createOrFold<arith::XOrIOp>(
      isInRange, splatLike(builder, builder.getBoolAttr(true), isInRange));
  reportFailure(check, fails, [&](Value failingLanes) {
    Values words;
    for (const Polynomial *operand : {&value, &low, &high}) {
      Value word = builder.get(*operand);
      Type i64 = builder.getI64Type();
      bool isVector = isa<VectorType>(word.getType());
      word = arith::IndexCastOp::create(builder, isVector ? builder.getLaneType(i64) : i64, word);
      if (isVector)
        word = builder.choose(failingLanes, word,
                              arith::ConstantIntOp::create(builder, INT64_MIN, 64));
      words.push_back(reduceLanes(builder, vector::CombiningKind::MAXSI, word));
    }
    return words;
  });
}

void Evaluator::checkOverflow(Operation *check, Value value) {
  Value magnitude = math::AbsFOp::create(builder, value);
  auto compare = [&](arith::CmpFPredicate predicate, float bound) -> Value {
    return arith::CmpFOp::create(builder, predicate, magnitude,
                                 splatLike(builder, builder.getF32FloatAttr(bound), value));
  };
  Value isLarge = compare(arith::CmpFPredicate::OGE, util::kF16OverflowThreshold);
  Value isFinite = compare(arith::CmpFPredicate::OLT, std::numeric_limits<float>::infinity());
  reportFailure(check, builder.both(isLarge, isFinite), [](Value) { return Values(); });
}

} // namespace ingot::codegen
