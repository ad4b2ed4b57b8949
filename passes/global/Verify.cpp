#include "dialects/NN/NNOps.h"
#include "passes/global/Dialects.h"
#include "passes/global/Passes.h"
#include "passes/shapes/ShapeAnalysis.h"
#include "passes/structure/Programs.h"

using namespace mlir;

namespace ingot::global {

#define GEN_PASS_DEF_VERIFYGLOBALPASS
#include "passes/global/Passes.h.inc"

namespace {

LogicalResult verifyOp(Operation *op, const ShapeAnalysis &shapes) {
  if (isa<nn::SoftmaxOp>(op))
    return op->emitOpError() << "should have been decomposed";
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    return isa<BlockArgument>(dim.getSource()) && !shapes.isKnown(dim.getSource())
               ? success()
               : op->emitOpError() << "should have been resolved";
  for (Value operand : op->getOperands())
    if (isa<RankedTensorType>(operand.getType()) && !shapes.isKnown(operand) &&
        !isa<flow::TensorReshapeOp>(op))
      return op->emitOpError() << "uses a tensor whose shape nothing states";
  return success();
}

struct VerifyGlobalPass : impl::VerifyGlobalPassBase<VerifyGlobalPass> {
  void runOnOperation() override {
    for (Operation *program : getPrograms(getOperation())) {
      ShapeAnalysis shapes(program);
      program->walk([&](Operation *op) {
        if (failed(verifyOp(op, shapes)))
          signalPassFailure();
      });
    }
  }
};

} // namespace
} // namespace ingot::global
