#include "dialects/Flow/FlowOps.h"
#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "passes/stream/ControlFlow.h"
#include "passes/stream/HostCode.h"
#include "passes/stream/Passes.h"
#include "passes/structure/Affinity.h"

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_VERIFYINPUTPASS
#include "passes/stream/Passes.h.inc"

namespace {

bool isTensor(Value value) { return isa<TensorType>(value.getType()); }

LogicalResult verifySignature(func::FuncOp function) {
  if (!llvm::all_of(function.getArgumentTypes(), llvm::IsaPred<RankedTensorType>) ||
      !llvm::all_of(function.getResultTypes(), llvm::IsaPred<RankedTensorType>))
    return function.emitOpError("must take and return only ranked tensors");
  return success();
}

LogicalResult verifyHostOp(Operation *op) {
  if (isa<flow::DispatchOp, flow::TensorConstantOp, flow::TensorEmptyOp, flow::TensorTransferOp>(
          op))
    return success();
  if (isa<flow::TensorLoadOp, flow::TensorCollectOp, func::ReturnOp>(op)) {
    for (Value tensor : llvm::make_filter_range(op->getOperands(), isTensor))
      if (!flow::findDynamicDims(tensor))
        return op->emitOpError("uses a tensor whose dimensions no flow op states");
    return success();
  }
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    auto argument = dyn_cast<BlockArgument>(dim.getSource());
    if (!argument || !isa<func::FuncOp>(argument.getOwner()->getParentOp()) ||
        !dim.getConstantIndex())
      return op->emitOpError("must read a fixed dimension of a function's argument");
    return success();
  }
  if (isControlFlow(op) || isa<scf::YieldOp, scf::ConditionOp, flow::TensorReshapeOp,
                               util::GlobalLoadOp, util::GlobalStoreOp>(op))
    return success();
  if (op->getNumRegions() != 0 || isa<CallOpInterface>(op) ||
      llvm::any_of(op->getOperands(), isTensor) || llvm::any_of(op->getResults(), isTensor))
    return op->emitOpError("cannot run on the host; the flow phase must run first");
  return success();
}

LogicalResult verifyModule(ModuleOp module) {
  if (getDevices(module).empty())
    return emitError(module.getLoc(), "the module declares no device; add one with --target");
  if (failed(verifyAffinities(module)))
    return failure();
  for (auto function : module.getOps<func::FuncOp>())
    if (failed(verifySignature(function)))
      return failure();
  for (Operation *function : getHostFunctions(module)) {
    if (!function->getRegion(0).hasOneBlock())
      return function->emitOpError("has several blocks; host code branches only with scf ops");
    auto visit = [&](Operation *op) -> WalkResult { return verifyHostOp(op); };
    if (getBody(function).walk<WalkOrder::PreOrder>(visit).wasInterrupted())
      return failure();
  }
  return success();
}

struct VerifyInputPass : impl::VerifyInputPassBase<VerifyInputPass> {
  void runOnOperation() override {
    if (failed(verifyModule(getOperation())))
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace ingot::stream
