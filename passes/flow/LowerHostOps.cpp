#include "dialects/Flow/FlowOps.h"
#include "dialects/NN/NNOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "passes/flow/Passes.h"
#include "passes/structure/Affinity.h"
#include "passes/structure/Programs.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace ingot::flow {

#define GEN_PASS_DEF_LOWERHOSTOPSPASS
#include "passes/flow/Passes.h.inc"

namespace {

void lower(Operation *host) {
  IRRewriter rewriter(host);
  llvm::TypeSwitch<Operation *>(host)
      .Case([&](arith::ConstantOp op) {
        if (isa<RankedTensorType>(op.getType()))
          rewriter.replaceOpWithNewOp<TensorConstantOp>(op, op.getType(), op.getValue(),
                                                        getAffinity(op));
      })
      .Case([&](nn::ReshapeOp op) {
        rewriter.replaceOpWithNewOp<TensorReshapeOp>(op, op.getType(), op.getSource(),
                                                     op.getResultDims());
      })
      .Case([&](tensor::EmptyOp op) {
        rewriter.replaceOpWithNewOp<TensorEmptyOp>(op, op.getType(), op.getDynamicSizes(),
                                                   getAffinity(op));
      })
      .Case([&](tensor::ExtractOp op) {
        rewriter.replaceOpWithNewOp<TensorLoadOp>(op, op.getType(), op.getTensor(),
                                                  op.getIndices());
      });
}

struct LowerHostOpsPass : impl::LowerHostOpsPassBase<LowerHostOpsPass> {
  void runOnOperation() override {
    for (Operation *program : getPrograms(getOperation()))
      llvm::for_each(getHostOps(program), lower);
  }
};

} // namespace
} // namespace ingot::flow
