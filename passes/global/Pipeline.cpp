#include "mlir/Transforms/Passes.h"
#include "passes/global/Passes.h"

using namespace mlir;

namespace ingot::global {

void buildPipeline(OpPassManager &passes) {
  // Checks are made while ops still have the shapes, and the names, that the model gave them.
  passes.addPass(createTieGlobalsPass());
  passes.addPass(createTieShapesPass());
  passes.addPass(createCSEPass());
  passes.addPass(createCheckShapesPass());
  passes.addPass(createAppendInPlacePass());
  passes.addPass(createCheckOverflowPass());
  passes.addPass(createFoldConstantsPass());
  passes.addPass(createResolveShapesPass());
  passes.addPass(createSeparateFactorsPass());
  passes.addPass(createDecomposeSoftmaxPass());
  passes.addPass(createCSEPass());
  // Layouts absorb transposed weights into indexing maps, which lets packing see the constant.
  passes.addPass(createPropagateLayoutsPass());
  // Tensors cross devices in the layout that they have, and weights are packed for their device.
  passes.addPass(createPlacePass());
  passes.addPass(createFoldQuantizationPass());
  // A mean and its variance are split together only if they read one view.
  passes.addPass(createCSEPass());
  passes.addPass(createSplitReductionsPass());
  passes.addPass(createNarrowPrecisionPass());
  passes.addPass(createNarrowExactWeightsPass());
  passes.addPass(createPackWeightsPass());
  passes.addPass(createHoistConstantsPass());
  passes.addPass(createCSEPass());
  passes.addPass(createVerifyGlobalPass());
}

namespace {
#define GEN_PASS_REGISTRATION
#include "passes/global/Passes.h.inc"
} // namespace

void registerPasses() {
  registerGlobalPasses();
  PassPipelineRegistration<>("ingot-global-pipeline", "The whole global phase", buildPipeline);
}

} // namespace ingot::global
