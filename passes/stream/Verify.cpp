#include "dialects/Flow/FlowOps.h"
#include "dialects/Stream/StreamOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/stream/HostCode.h"
#include "passes/stream/Passes.h"

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_VERIFYPASS
#include "passes/stream/Passes.h.inc"

namespace {

LogicalResult verifyBindings(CommandDispatchOp dispatch, const SymbolTable &symbols) {
  auto kernel = symbols.lookup<flow::KernelOp>(dispatch.getKernelAttr().getAttr());
  if (!kernel)
    return dispatch.emitOpError("names ") << dispatch.getKernelAttr() << ", which is not a kernel";
  if (dispatch.getInputs().size() != kernel.getTensorArguments().size() ||
      dispatch.getOutputs().size() != kernel.getNumResults() ||
      !llvm::equal(dispatch.getScalars().getTypes(), TypeRange(kernel.getScalarArguments())))
    return dispatch.emitOpError("does not match its kernel's type, ") << kernel.getFunctionType();
  return success();
}

LogicalResult verifyOp(Operation *op, const SymbolTable &symbols) {
  if (isDeviceWork(op) || isa<ConstantOp>(op) ||
      isa_and_present<flow::FlowDialect>(op->getDialect()))
    return op->emitOpError("has not been given memory");
  for (Value result : op->getResults())
    if (isResource(result) && !symbols.lookup(getDevice(result).getAttr()))
      return op->emitOpError("uses device ") << getDevice(result) << ", which is not declared";
  if (auto dispatch = dyn_cast<CommandDispatchOp>(op))
    return verifyBindings(dispatch, symbols);
  if (auto submit = dyn_cast<SubmitOp>(op)) {
    if (submit.getDone().use_empty())
      return op->emitOpError("is never waited for");
    if (submit.getWaits().empty() && op->getParentOfType<func::FuncOp>())
      return op->emitOpError("does not wait for the caller");
    if (!submit.getOutputs().empty())
      return op->emitOpError("yields values, which have not been given memory");
  }
  if (isa<func::ReturnOp>(op) && !isa_and_present<ExitOp>(op->getPrevNode()))
    return op->emitOpError("must follow a stream.exit");
  return success();
}

struct VerifyPass : impl::VerifyPassBase<VerifyPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    auto visit = [&](Operation *op) -> WalkResult { return verifyOp(op, symbols); };
    for (Operation *function : getHostFunctions(getOperation()))
      if (function->walk(visit).wasInterrupted())
        return signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace ingot::stream
