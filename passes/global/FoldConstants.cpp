#include "dialects/NN/NNOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "passes/global/Constants.h"
#include "passes/global/Dialects.h"
#include "passes/global/Passes.h"
#include "passes/structure/Generics.h"
#include "passes/structure/Programs.h"

using namespace mlir;

namespace ingot::global {

#define GEN_PASS_DEF_FOLDCONSTANTSPASS
#include "passes/global/Passes.h.inc"

namespace {

/// Changes only the type: a weight's bytes stay where they are.
void foldReshape(nn::ReshapeOp op) {
  if (auto producer = op.getSource().getDefiningOp<nn::ReshapeOp>())
    op.getSourceMutable().assign(producer.getSource());
  ElementsAttr value;
  if (!op.getType().hasStaticShape() || !matchPattern(op.getSource(), m_Constant(&value)))
    return;
  TypedAttr reshaped;
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    reshaped = DenseResourceElementsAttr::get(op.getType(), resource.getRawHandle());
  else
    reshaped = cast<DenseElementsAttr>(value).reshape(op.getType());
  OpBuilder builder(op);
  op.replaceAllUsesWith(arith::ConstantOp::create(builder, op.getLoc(), reshaped).getResult());
}

/// Puts the constants of filled inputs in the body, where they fold with its arithmetic.
void foldBody(linalg::GenericOp op) {
  auto builder = OpBuilder::atBlockBegin(op.getBody());
  // A contraction is recognised by its two operands, whatever they hold.
  if (!isReduction(op))
    for (OpOperand *input : op.getDpsInputOperands())
      if (TypedAttr value = findFill(input->get()))
        op.getMatchingBlockArgument(input).replaceAllUsesWith(
            arith::ConstantOp::create(builder, op.getLoc(), value));
  for (Operation &step : op.getBody()->without_terminator()) {
    builder.setInsertionPoint(&step);
    SmallVector<Value> folded;
    if (isa<arith::ArithDialect, math::MathDialect>(step.getDialect()) &&
        succeeded(builder.tryFold(&step, folded)) && !folded.empty())
      step.replaceAllUsesWith(folded);
  }
}

struct FoldConstantsPass : impl::FoldConstantsPassBase<FoldConstantsPass> {
  void runOnOperation() override {
    for (Operation *program : getPrograms(getOperation())) {
      for (Operation *op : getHostOps(program)) {
        if (auto reshape = dyn_cast<nn::ReshapeOp>(op))
          foldReshape(reshape);
        else if (auto generic = dyn_cast<linalg::GenericOp>(op))
          foldBody(generic);
      }
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace ingot::global
