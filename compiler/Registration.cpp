#include "compiler/Registration.h"

#include "dialects/Flow/FlowDialect.h"
#include "dialects/HAL/HALDialect.h"
#include "dialects/NN/NNDialect.h"
#include "dialects/SIMT/SIMTDialect.h"
#include "dialects/Stream/StreamDialect.h"
#include "dialects/Util/UtilDialect.h"
#include "dialects/VM/VMDialect.h"
#include "passes/codegen/cpu/Passes.h"
#include "passes/codegen/gpu/Passes.h"
#include "passes/codegen/math/Passes.h"
#include "passes/flow/Passes.h"
#include "passes/global/Passes.h"
#include "passes/hal/Passes.h"
#include "passes/input/Passes.h"
#include "passes/stream/Passes.h"
#include "passes/vm/Passes.h"
#include "target/cuda/CUDABackend.h"
#include "target/cuda/Passes.h"
#include "target/llvmcpu/LLVMCPUBackend.h"
#include "target/llvmcpu/Passes.h"
#include "target/rocm/Passes.h"
#include "target/rocm/ROCmBackend.h"
#include "target/vmvx/VMVXBackend.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/IR/TensorInferTypeOpInterfaceImpl.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace ingot {

void registerDialects(DialectRegistry &registry) {
  registry.insert<affine::AffineDialect, arith::ArithDialect, cf::ControlFlowDialect,
                  func::FuncDialect, linalg::LinalgDialect, LLVM::LLVMDialect, math::MathDialect,
                  memref::MemRefDialect, ml_program::MLProgramDialect, scf::SCFDialect,
                  tensor::TensorDialect, tosa::TosaDialect, ub::UBDialect, vector::VectorDialect>();
  registry.insert<util::UtilDialect>();
  registry.insert<nn::NNDialect>();
  registry.insert<flow::FlowDialect>();
  registry.insert<stream::StreamDialect>();
  registry.insert<hal::HALDialect>();
  registry.insert<simt::SIMTDialect>();
  registry.insert<vm::VMDialect>();
  func::registerInlinerExtension(registry);
  tensor::registerInferTypeOpInterfaceExternalModels(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  cuda::registerDialects(registry);
  rocm::registerDialects(registry);
}

void registerPasses() {
  registerCanonicalizerPass();
  registerCSEPass();
  registerInlinerPass();
  registerSymbolDCEPass();

  stream::registerPasses();
  hal::registerPasses();
  input::registerPasses();
  global::registerPasses();
  flow::registerPasses();
  codegen::registerCpuGeneratorPasses();
  codegen::registerGpuGeneratorPasses();
  codegen::registerMathPasses();
  cuda::registerCUDAPasses();
  llvmcpu::registerLLVMCPUPasses();
  rocm::registerROCmPasses();
  vm::registerPasses();
}

const target::Backend *findBackend(StringRef family) {
  if (family == "cuda")
    return &cuda::getBackend();
  if (family == "llvmcpu")
    return &llvmcpu::getBackend();
  if (family == "rocm")
    return &rocm::getBackend();
  if (family == "vmvx")
    return &vmvx::getBackend();
  return nullptr;
}

} // namespace ingot
