#include "mlir/Transforms/Passes.h"
#include "passes/flow/Passes.h"

using namespace mlir;

namespace ingot::flow {

void buildPipeline(OpPassManager &passes) {
  passes.addPass(createFormRegionsPass());
  passes.addPass(createOutlineKernelsPass());
  passes.addPass(createLowerHostOpsPass());
  // Equal kernels must also be written alike before they are compared.
  passes.addPass(createCSEPass());
  passes.addPass(createDeduplicateKernelsPass());
  passes.addPass(createVerifyFlowPass());
}

namespace {
#define GEN_PASS_REGISTRATION
#include "passes/flow/Passes.h.inc"
} // namespace

void registerPasses() {
  registerFlowPasses();
  PassPipelineRegistration<>("ingot-flow-pipeline", "The whole flow phase", buildPipeline);
}

} // namespace ingot::flow
