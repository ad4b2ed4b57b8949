#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Transforms/Passes.h"
#include "passes/input/Passes.h"

using namespace mlir;

namespace ingot::input {

void buildPipeline(OpPassManager &passes) {
  passes.addPass(createImportAffinitiesPass());
  passes.addPass(createImportGlobalsPass());
  // Before anything folds.
  passes.addPass(createGuardAtan2Pass());
  passes.addPass(createConvertTosaPass());
  passes.addPass(createCheckTypesPass());
  passes.addPass(createStructureControlFlowPass());
  // Fusion and memory planning see through no call. Wrapping comes after, when the only callers
  // left are outside the module.
  passes.addPass(createInlinerPass({}, [](OpPassManager &) {}));
  passes.addPass(createSymbolDCEPass());
  passes.addPass(createLowerLoopsPass());
  passes.addPass(createWrapScalarsPass());
  passes.addPass(createExpandCollectivesPass());
  passes.addPass(createDecomposeLinalgPass());
  passes.addPass(createLowerGathersPass());
  passes.addPass(createLowerTensorOpsPass());
  passes.addPass(createLowerAffinePass());
  passes.addPass(createConvertElementwiseToLinalgPass());
  passes.addPass(createLinalgGeneralizeNamedOpsPass());
  passes.addPass(createNormalizeGenericsPass());
  passes.addPass(createWidenAccumulatorsPass());
  passes.addPass(createVerifyInputPass());
}

namespace {
#define GEN_PASS_REGISTRATION
#include "passes/input/Passes.h.inc"
} // namespace

void registerPasses() {
  registerInputPasses();
  PassPipelineRegistration<>("ingot-input-pipeline", "The whole input phase", buildPipeline);
}

} // namespace ingot::input
