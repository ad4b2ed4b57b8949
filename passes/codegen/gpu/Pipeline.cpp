#include "mlir/Transforms/Passes.h"
#include "passes/codegen/gpu/Passes.h"

using namespace mlir;

namespace ingot::codegen {

void buildGpuPipeline(OpPassManager &passes) {
  passes.addPass(createGenerateGpuKernelsPass());
  passes.addPass(createApproximateForHalvesPass());
  passes.addPass(createCSEPass());
}

namespace {
#define GEN_PASS_REGISTRATION
#include "passes/codegen/gpu/Passes.h.inc"
} // namespace

void registerGpuGeneratorPasses() { registerGpuPasses(); }

} // namespace ingot::codegen
