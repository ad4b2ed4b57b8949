#include "target/rocm/Passes.h"

#include "target/gpu/GpuLowering.h"
#include "target/rocm/ROCmBackend.h"
#include "target/rocm/SimtToROCDL.h"
#include "target/toolchain/Lowering.h"

#include "mlir/Conversion/GPUCommon/GPUCommonPass.h"
#include "mlir/Conversion/GPUToROCDL/GPUToROCDLPass.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Dialect/AMDGPU/Utils/Chipset.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"
#include "llvm/Support/AMDGPUAddrSpace.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace mlir;

namespace ingot::rocm {

#define GEN_PASS_DEF_CONVERTTOROCDLPASS
#include "target/rocm/Passes.h.inc"

static unsigned getAddressSpace(gpu::AddressSpace space) {
  if (space == gpu::AddressSpace::Workgroup)
    return llvm::AMDGPUAS::LOCAL_ADDRESS;
  return space == gpu::AddressSpace::Global ? llvm::AMDGPUAS::GLOBAL_ADDRESS
                                            : llvm::AMDGPUAS::PRIVATE_ADDRESS;
}

namespace {

struct ConvertToROCDLPass : impl::ConvertToROCDLPassBase<ConvertToROCDLPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    MLIRContext *context = &getContext();
    // Unlike `Chipset::parse`, LLVM's table also has the generic targets.
    llvm::AMDGPU::IsaVersion isa = llvm::AMDGPU::getIsaVersion(chip);
    amdgpu::Chipset chipset(isa.Major, isa.Minor, isa.Stepping);
    if (isa.Major == 0) {
      emitError(module.getLoc()) << "'" << chip << "' is not an AMD GPU";
      return signalPassFailure();
    }

    LLVMTypeConverter converter(context, target::prepareGpuConversion(module));
    populateGpuMemorySpaceAttributeConversions(converter, getAddressSpace);
    target::storeNarrowFloatsAsIntegers(converter, /*hasHalfConversion=*/true);
    RewritePatternSet patterns(context);
    populateGpuToROCDLConversionPatterns(converter, patterns, gpu::amd::Runtime::HIP, chipset);
    addSimtPatterns({converter, patterns}, chipset);
    LLVMConversionTarget legal(*context);
    legal.addLegalDialect<ROCDL::ROCDLDialect>();
    if (failed(target::convertKernels(module, converter, legal, std::move(patterns), "GPU")))
      signalPassFailure();
  }
};

} // namespace

void registerDialects(DialectRegistry &registry) {
  registry.insert<gpu::GPUDialect>();
  registerROCDLDialectTranslation(registry);
}

} // namespace ingot::rocm
