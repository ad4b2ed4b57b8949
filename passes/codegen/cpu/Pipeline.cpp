#include "mlir/Transforms/Passes.h"
#include "passes/codegen/cpu/Passes.h"

using namespace mlir;

namespace ingot::codegen {

void buildCpuPipeline(OpPassManager &passes) {
  passes.addPass(createGenerateCpuKernelsPass());
  passes.addPass(createCSEPass());
}

namespace {
#define GEN_PASS_REGISTRATION
#include "passes/codegen/cpu/Passes.h.inc"
} // namespace

void registerCpuGeneratorPasses() { registerCpuPasses(); }

} // namespace ingot::codegen
