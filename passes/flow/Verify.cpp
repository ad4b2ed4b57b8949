#include "dialects/Flow/FlowOps.h"
#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "passes/flow/Passes.h"
#include "passes/structure/Programs.h"

using namespace mlir;

namespace ingot::flow {

#define GEN_PASS_DEF_VERIFYFLOWPASS
#include "passes/flow/Passes.h.inc"

namespace {

LogicalResult verifyHostOp(Operation *op) {
  auto isTensor = llvm::IsaPred<RankedTensorType>;
  if (isa<TensorReshapeOp, tensor::DimOp>(op) || (llvm::none_of(op->getOperandTypes(), isTensor) &&
                                                  llvm::none_of(op->getResultTypes(), isTensor)))
    return success();
  if (isa<RegionOp>(op) ||
      !isa<FlowDialect, util::UtilDialect, scf::SCFDialect, func::FuncDialect>(op->getDialect()))
    return op->emitOpError() << "should be inside a kernel by now";
  for (Value operand : op->getOperands())
    if (isTensor(operand.getType()) && !findDynamicDims(operand))
      return op->emitOpError() << "uses a tensor whose dimensions nothing states";
  return success();
}

struct VerifyFlowPass : impl::VerifyFlowPassBase<VerifyFlowPass> {
  void runOnOperation() override {
    for (Operation *program : getPrograms(getOperation()))
      for (Operation *op : getHostOps(program))
        if (failed(verifyHostOp(op)))
          signalPassFailure();
  }
};

} // namespace
} // namespace ingot::flow
