#include "mlir/Conversion/TosaToArith/TosaToArith.h"
#include "mlir/Conversion/TosaToLinalg/TosaToLinalg.h"
#include "mlir/Conversion/TosaToSCF/TosaToSCF.h"
#include "mlir/Conversion/TosaToTensor/TosaToTensor.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tosa/Transforms/Passes.h"
#include "mlir/Transforms/Passes.h"
#include "passes/input/Dialects.h"
#include "passes/input/Passes.h"

using namespace mlir;

namespace ingot::input {

#define GEN_PASS_DEF_CONVERTTOSAPASS
#include "passes/input/Passes.h.inc"

namespace {

/// Upstream's own pipeline also validates against a profile, and folds weights by copying them.
OpPassManager buildConversion() {
  OpPassManager passes(ModuleOp::getOperationName());
  OpPassManager &function = passes.nest<func::FuncOp>();
  function.addPass(tosa::createTosaConvertIntegerTypeToSignless());
  function.addPass(tosa::createTosaOptionalDecompositionsPass());
  function.addPass(tosa::createTosaInferShapesPass());
  function.addPass(createTosaToSCFPass());
  function.addPass(tosa::createTosaMakeBroadcastablePass());
  function.addPass(tosa::createTosaToLinalgNamed());
  function.addPass(tosa::createTosaToLinalg());
  function.addPass(createTosaToTensorPass());
  function.addPass(createTosaToArithPass({/*includeApplyRescale=*/true, /*use32Bit=*/false}));
  function.addPass(createCanonicalizerPass());
  return passes;
}

void markUnsigned(func::FuncOp function) {
  auto mark = UnitAttr::get(function.getContext());
  for (auto [number, type] : llvm::enumerate(function.getArgumentTypes()))
    if (getElementTypeOrSelf(type).isUnsignedInteger())
      function.setArgAttr(number, util::kUnsignedAttr, mark);
  for (auto [number, type] : llvm::enumerate(function.getResultTypes()))
    if (getElementTypeOrSelf(type).isUnsignedInteger())
      function.setResultAttr(number, util::kUnsignedAttr, mark);
}

struct ConvertTosaPass : impl::ConvertTosaPassBase<ConvertTosaPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    buildConversion().getDependentDialects(registry);
  }

  void runOnOperation() override {
    WalkResult search = getOperation().walk([](Operation *op) {
      return op->getName().getDialectNamespace() == "tosa" ? WalkResult::interrupt()
                                                           : WalkResult::advance();
    });
    if (!search.wasInterrupted())
      return markAllAnalysesPreserved();
    llvm::for_each(getOperation().getOps<func::FuncOp>(), markUnsigned);
    OpPassManager conversion = buildConversion();
    if (failed(runPipeline(conversion, getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace ingot::input
