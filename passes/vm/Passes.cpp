#include "passes/vm/Passes.h"

namespace ingot::vm {
namespace {
#define GEN_PASS_REGISTRATION
#include "passes/vm/Passes.h.inc"
} // namespace

void registerPasses() { registerVMPasses(); }

void buildPipeline(mlir::OpPassManager &passes) {
  passes.addPass(createLowerHost());
  passes.addPass(createVerify());
}

} // namespace ingot::vm
