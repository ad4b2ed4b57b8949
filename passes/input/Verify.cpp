#include "dialects/Flow/FlowOps.h"
#include "dialects/HAL/HALOps.h"
#include "dialects/Util/Storage.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "passes/input/Dialects.h"
#include "passes/input/Passes.h"
#include "passes/structure/Affinity.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace ingot::input {

#define GEN_PASS_DEF_VERIFYINPUTPASS
#include "dialects/NN/NNOps.h"
#include "passes/input/Passes.h.inc"

namespace {

bool makesTensor(Operation *op) {
  return llvm::any_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>);
}

bool isScalarOrControl(Operation *op) {
  if (isa<scf::ForOp, scf::IfOp, scf::WhileOp, scf::YieldOp, scf::ConditionOp, tensor::ExtractOp,
          tensor::DimOp, arith::ConstantOp>(op))
    return true;
  return isa_and_nonnull<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
         !makesTensor(op);
}

bool isHostOp(Operation *op) {
  return isa<func::FuncOp, func::ReturnOp, linalg::GenericOp, tensor::EmptyOp, tensor::PadOp,
             tensor::ConcatOp, tensor::ExtractSliceOp, tensor::InsertSliceOp,
             flow::TensorTransferOp, flow::TensorCollectOp, hal::DeviceOp>(op) ||
         isa_and_nonnull<nn::NNDialect, util::UtilDialect>(op->getDialect());
}

/// Why `op` cannot be compiled, or nothing.
std::string findFault(Operation *op) {
  std::string name = "'" + op->getName().getStringRef().str() + "'";
  if (auto narrowing = dyn_cast<arith::TruncFOp>(op))
    if (narrowing.getRoundingmode().value_or(arith::RoundingMode::to_nearest_even) !=
        arith::RoundingMode::to_nearest_even)
      return name + " can only round to nearest, with ties to even";
  if (isa<util::CheckOp>(op))
    name = "an assertion";
  if (op->getParentOfType<linalg::GenericOp>() || op->getParentOfType<tensor::PadOp>()) {
    bool allowed = isa<linalg::IndexOp, linalg::YieldOp, tensor::YieldOp, nn::CheckRangeOp>(op) ||
                   (isScalarOrControl(op) && !makesTensor(op));
    return allowed ? "" : name + " is not supported where a single element is computed";
  }
  if (isa<nn::CheckRangeOp>(op))
    return name + " is supported only in the body of a linalg.generic";
  if (auto call = dyn_cast<func::CallOp>(op))
    return "the call to '" + call.getCallee().str() +
           "' cannot be inlined: it is recursive, or the function has no body";
  if (auto function = dyn_cast<func::FuncOp>(op); function && function.isExternal())
    return "function '" + function.getName().str() + "' has no body";
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    if (makesTensor(op) && !util::hasStorage(constant.getValue()))
      return isa<SparseElementsAttr>(constant.getValue())
                 ? "sparse constants are not supported; write this one as dense"
                 : "this constant has no data; was it elided when the file was printed?";
  return isScalarOrControl(op) || isHostOp(op) ? "" : name + " is not supported";
}

struct VerifyInputPass : impl::VerifyInputPassBase<VerifyInputPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    llvm::StringSet<> reported;
    module.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
      std::string fault = findFault(op);
      if (fault.empty())
        return WalkResult::advance();
      if (reported.insert(fault).second)
        emitError(op->getLoc()) << fault;
      return WalkResult::skip();
    });
    bool callable = llvm::any_of(module.getOps<func::FuncOp>(),
                                 [](func::FuncOp function) { return function.isPublic(); });
    if (reported.empty() && !callable)
      emitError(module.getLoc()) << "the module has no public function to call";
    if (!reported.empty() || !callable || failed(verifyAffinities(module)))
      signalPassFailure();
  }
};

} // namespace
} // namespace ingot::input
