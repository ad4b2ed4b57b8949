#include "passes/hal/Passes.h"

#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace ingot::hal {

#define GEN_PASS_REGISTRATION
#include "passes/hal/Passes.h.inc"

void buildMaterializePipeline(OpPassManager &pm) { pm.addPass(createMaterializeExecutablesPass()); }

/// Repeated layers launch alike, so a call need work out each geometry and offset only once.
static void buildCleanUpPipeline(OpPassManager &pm) {
  pm.addPass(createCSEPass());
  // Only folders run, since patterns would turn branches into selects of buffers.
  pm.addPass(createCanonicalizerPass(GreedyRewriteConfig().setUseTopDownTraversal(),
                                     /*disabledPatterns=*/{}, /*enabledPatterns=*/{"none"}));
  pm.addPass(createCSEPass());
}

void buildHostPipeline(OpPassManager &pm) {
  pm.addPass(createConvertFromStreamPass());
  buildCleanUpPipeline(pm.nest<util::InitializerOp>());
  buildCleanUpPipeline(pm.nest<func::FuncOp>());
  pm.addPass(createVerifyPass());
}

void registerPasses() {
  registerHALPasses();
  PassPipelineRegistration<>("ingot-hal-host-pipeline", "Lower host code to the hal dialect",
                             buildHostPipeline);
}

} // namespace ingot::hal
