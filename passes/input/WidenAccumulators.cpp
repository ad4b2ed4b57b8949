#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "passes/input/Dialects.h"
#include "passes/input/Passes.h"
#include "passes/structure/Generics.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::input {

#define GEN_PASS_DEF_WIDENACCUMULATORSPASS
#include "passes/input/Passes.h.inc"

namespace {

template <typename CastOp>
Value castElements(OpBuilder &builder, Location loc, Value tensor, Type elementType) {
  auto type = cast<RankedTensorType>(tensor.getType());
  SmallVector<Value> dims = tensor::createDynamicDimValues(builder, loc, tensor);
  Value empty = tensor::EmptyOp::create(builder, loc, type.clone(elementType), dims);
  return createElementwise(builder, loc, tensor, empty, [&](OpBuilder &inner, ValueRange elements) {
    return CastOp::create(inner, loc, elementType, elements[0]).getResult();
  });
}

/// Makes `op` compute in `wide`, extending the operands that are still narrow.
void widenOp(Operation *op, Type wide) {
  OpBuilder builder(op);
  for (OpOperand &operand : op->getOpOperands())
    if (operand.get().getType() != wide)
      operand.set(arith::ExtFOp::create(builder, op->getLoc(), wide, operand.get()));
  op->getResult(0).setType(wide);
}

void widen(GenericOp op, OpResult result) {
  OpOperand *init = op.getDpsInitOperand(result.getResultNumber());
  Value accumulator = op.getMatchingBlockArgument(init);
  Operation *update = op.getMatchingYieldValue(init)->get().getDefiningOp();
  Type narrow = accumulator.getType();
  if (!isa_and_nonnull<arith::AddFOp, arith::SubFOp, arith::MulFOp, math::FmaOp>(update) ||
      narrow.getIntOrFloatBitWidth() >= 32 || !accumulator.hasOneUse() ||
      *accumulator.user_begin() != update || !update->hasOneUse())
    return;

  OpBuilder builder(op);
  Type wide = builder.getF32Type();
  accumulator.setType(wide);
  for (Value operand : update->getOperands())
    if (auto times = operand.getDefiningOp<arith::MulFOp>())
      if (times->hasOneUse() && times->getBlock() == op.getBody())
        widenOp(times, wide);
  widenOp(update, wide);

  init->set(castElements<arith::ExtFOp>(builder, op.getLoc(), init->get(), wide));
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(result.getUses()));
  result.setType(init->get().getType());
  builder.setInsertionPointAfter(op);
  Value rounded = castElements<arith::TruncFOp>(builder, op.getLoc(), result, narrow);
  for (OpOperand *use : uses)
    use->set(rounded);
}

struct WidenAccumulatorsPass : impl::WidenAccumulatorsPassBase<WidenAccumulatorsPass> {
  void runOnOperation() override {
    getOperation().walk([](GenericOp op) {
      if (isReduction(op))
        for (OpResult result : op.getResults())
          widen(op, result);
    });
  }
};

} // namespace
} // namespace ingot::input
