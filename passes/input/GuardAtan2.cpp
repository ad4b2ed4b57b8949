#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/input/Dialects.h"
#include "passes/input/Passes.h"

using namespace mlir;

namespace ingot::input {

#define GEN_PASS_DEF_GUARDATAN2PASS
#include "passes/input/Passes.h.inc"

namespace {

Value getLike(ImplicitLocOpBuilder &b, Value like, double number) {
  Value scalar = arith::ConstantOp::create(b, b.getFloatAttr(getElementTypeOrSelf(like), number));
  if (!isa<RankedTensorType>(like.getType()))
    return scalar;
  return tensor::SplatOp::create(b, scalar, tensor::getMixedSizes(b, b.getLoc(), like));
}

struct GuardAtan2Pass : impl::GuardAtan2PassBase<GuardAtan2Pass> {
  void runOnOperation() override {
    getOperation().walk([](math::Atan2Op op) {
      if (isa<VectorType, UnrankedTensorType>(op.getType()))
        return;
      ImplicitLocOpBuilder b(op.getLoc(), op);
      Value x = op.getRhs(), zero = getLike(b, x, 0);
      auto isZero = [&](Value value) {
        return arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ, value, zero);
      };
      Value yIsZero = isZero(op.getLhs());
      Value isOrigin = arith::AndIOp::create(b, yIsZero, isZero(x));
      Value unit = math::CopySignOp::create(b, getLike(b, x, 1), x);
      op.getRhsMutable().assign(arith::SelectOp::create(b, isOrigin, unit, x));
    });
  }
};

} // namespace
} // namespace ingot::input
