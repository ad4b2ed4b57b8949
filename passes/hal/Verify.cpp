#include "dialects/HAL/HALOps.h"
#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "passes/hal/Passes.h"
#include "passes/stream/HostCode.h"

using namespace mlir;

namespace ingot::hal {

#define GEN_PASS_DEF_VERIFYPASS
#include "passes/hal/Passes.h.inc"

namespace {

bool isHostType(Type type) {
  return type.isIntOrIndexOrFloat() || isa<HALDialect>(type.getDialect());
}

LogicalResult verifyHostOp(Operation *op, const SymbolTable &symbols) {
  if (!isa<func::ReturnOp>(op) &&
      !isa_and_present<HALDialect, util::UtilDialect, arith::ArithDialect, math::MathDialect,
                       scf::SCFDialect>(op->getDialect()))
    return op->emitOpError("is not host code");
  for (Type type : op->getResultTypes())
    if (!isHostType(type))
      return op->emitOpError("makes a ") << type << ", which the host cannot hold";
  if (auto device = op->getAttrOfType<FlatSymbolRefAttr>("device");
      device && !symbols.lookup<DeviceOp>(device.getAttr()))
    return op->emitOpError("uses device ") << device << ", which is not declared";
  return success();
}

LogicalResult verifySignature(func::FuncOp function) {
  auto attr = function->getAttrOfType<TypeAttr>(kSignatureAttr);
  auto signature = attr ? dyn_cast<FunctionType>(attr.getValue()) : FunctionType();
  if (!signature)
    return function.emitOpError("has no '") << kSignatureAttr << "'";
  MLIRContext *context = function.getContext();
  SmallVector<Type> inputs(signature.getNumInputs(), TensorType::get(context));
  inputs.append(2, FenceType::get(context));
  SmallVector<Type> results(signature.getNumResults(), TensorType::get(context));
  if (auto expected = FunctionType::get(context, inputs, results);
      function.getFunctionType() != expected)
    return function.emitOpError("must have the type ") << expected;

  Value signal = function.getArguments().back();
  auto signals = [&](QueueSubmitOp submit) { return submit.getSignal() == signal; };
  if (llvm::count_if(function.getOps<QueueSubmitOp>(), signals) != 1)
    return function.emitOpError("must signal its last argument exactly once");
  return success();
}

LogicalResult verifyTopLevelOp(Operation *op) {
  if (auto function = dyn_cast<func::FuncOp>(op); function && !function.isExternal())
    return verifySignature(function);
  if (auto global = dyn_cast<util::GlobalOp>(op); global && !isHostType(global.getType()))
    return op->emitOpError("holds a ") << global.getType() << ", which the host cannot hold";
  if (!isa<DeviceOp, ExecutableOp, ConstantPoolOp, util::GlobalOp, util::InitializerOp>(op))
    return op->emitOpError("has no place in a module after the hal phase");
  return success();
}

struct VerifyPass : impl::VerifyPassBase<VerifyPass> {
  void runOnOperation() override {
    for (Operation &op : getOperation())
      if (failed(verifyTopLevelOp(&op)))
        return signalPassFailure();
    SymbolTable symbols(getOperation());
    auto visit = [&](Operation *op) -> WalkResult { return verifyHostOp(op, symbols); };
    for (Operation *function : stream::getHostFunctions(getOperation()))
      if (stream::getBody(function).walk(visit).wasInterrupted())
        return signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace ingot::hal
