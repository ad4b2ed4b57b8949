#include "passes/stream/Passes.h"

#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_REGISTRATION
#include "passes/stream/Passes.h.inc"

static void nestInHostFunctions(OpPassManager &pm, function_ref<void(OpPassManager &)> build) {
  build(pm.nest<util::InitializerOp>());
  build(pm.nest<func::FuncOp>());
}

void buildPipeline(OpPassManager &pm, bool verifiesPlan) {
  pm.addPass(createVerifyInputPass());
  pm.addPass(createMergeInitializersPass());
  pm.addPass(createPromoteGlobalsPass());
  pm.addPass(createRecordStatePass());
  pm.addPass(createConvertFromFlowPass());
  pm.addPass(createUnshareVariablesPass());
  nestInHostFunctions(pm, [&](OpPassManager &function) {
    // Equal sizes must be the same value for the planner to relate them.
    function.addPass(createCSEPass());
    // What is dead at a write depends on the order, and copies must land inside submissions.
    function.addPass(createOrderWorkPass());
    function.addPass(createCopyOnWritePass());
    if (verifiesPlan)
      function.addPass(createVerifyUpdatesPass());
    function.addPass(createFormSubmissionsPass());
    function.addPass(createPlanMemoryPass());
  });
  pm.addPass(createAssignLifetimesPass());
  pm.addPass(createGuardStatePass());
  pm.addPass(createAddTimepointsPass());
  nestInHostFunctions(pm, [&](OpPassManager &function) {
    if (verifiesPlan)
      function.addPass(createVerifyPlanPass());
    function.addPass(createCSEPass());
  });
  pm.addPass(createPackConstantsPass());
  pm.addPass(createRecordPeakMemoryPass());
  pm.addPass(createVerifyPass());
}

void registerPasses() {
  registerStreamPasses();
  PassPipelineRegistration<>("ingot-stream-pipeline", "Run the stream phase",
                             [](OpPassManager &pm) { buildPipeline(pm, /*verifiesPlan=*/true); });
}

} // namespace ingot::stream
