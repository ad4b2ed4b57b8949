#include "dialects/HAL/HALOps.h"
#include "dialects/VM/VMOps.h"
#include "passes/vm/ElementType.h"
#include "passes/vm/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace ingot::vm {

#define GEN_PASS_DEF_VERIFY
#include "passes/vm/Passes.h.inc"

static LogicalResult verifyEntryPoint(FuncOp function) {
  std::optional<FunctionType> signature = function.getSignature();
  if (!signature)
    return function.emitOpError() << "is public, so it needs a signature";
  for (Type type : llvm::concat<const Type>(signature->getInputs(), signature->getResults())) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (!tensor || !encodeElementType(tensor.getElementType()))
      return emitError(function.getLoc())
             << "'" << function.getName() << "' takes or returns " << type
             << ", which the runtime cannot hold; convert it inside the function";
  }

  MLIRContext *context = function.getContext();
  SmallVector<Type> inputs(signature->getNumInputs(), TensorType::get(context));
  inputs.append(2, FenceType::get(context));
  SmallVector<Type> results(signature->getNumResults(), TensorType::get(context));
  auto expected = FunctionType::get(context, inputs, results);
  if (function.getFunctionType() != expected)
    return function.emitOpError() << "needs the type " << expected << " to fit its signature";
  return success();
}

static LogicalResult verifyFunction(FuncOp function) {
  for (Operation &op : function.getBody().getOps())
    if (!isa_and_present<VMDialect>(op.getDialect()))
      return op.emitOpError() << "is not allowed after the vm phase";
  return function.isPublic() ? verifyEntryPoint(function) : success();
}

/// The runtime learns from a device's variants what it may run on, even if they have no kernels.
static LogicalResult verifyDevice(hal::DeviceOp device) {
  SmallVector<Attribute> compiled;
  for (auto executable : device.getParentOp().getOps<hal::ExecutableOp>())
    if (executable.serves(device))
      for (hal::VariantOp variant : executable.getOps<hal::VariantOp>())
        if (variant.getFormat())
          compiled.push_back(variant.getTarget());
  if (!llvm::equal(compiled, device.getTargets()))
    return device.emitOpError() << "needs one compiled variant for each target, in order";
  return success();
}

LogicalResult verifyModule(ModuleOp module) {
  for (Operation &op : module.getOps()) {
    LogicalResult result =
        TypeSwitch<Operation *, LogicalResult>(&op)
            .Case(verifyFunction)
            .Case(verifyDevice)
            .Case<GlobalOp, hal::ExecutableOp, hal::ConstantPoolOp>([](auto) { return success(); })
            .Default([](Operation *other) {
              return other->emitOpError() << "is not allowed after the vm phase";
            });
    if (failed(result))
      return failure();
  }
  return success();
}

namespace {

struct VerifyPass : impl::VerifyBase<VerifyPass> {
  void runOnOperation() override {
    if (failed(verifyModule(getOperation())))
      return signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace ingot::vm
