#include "target/rocm/ROCmBackend.h"

#include "passes/codegen/gpu/Passes.h"
#include "passes/codegen/math/Passes.h"
#include "target/gpu/GpuLowering.h"
#include "target/rocm/CodeObject.h"
#include "target/rocm/DeviceLibrary.h"
#include "target/rocm/Passes.h"
#include "target/toolchain/Toolchain.h"

#include "mlir/Conversion/MathToROCDL/MathToROCDL.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace llvm;

namespace ingot::rocm {

using target::KernelObject;

static void describeLaunch(Function &entry, target::KernelUnit unit, const Chip &chip) {
  int64_t workgroupSize = unit.op.getWorkgroupSizeAttr()[0];
  entry.setCallingConv(CallingConv::AMDGPU_KERNEL);
  entry.addFnAttr("target-cpu", chip.name);
  entry.addFnAttr("target-features", chip.features);
  entry.addFnAttr("uniform-work-group-size", "true");
  entry.addFnAttr("amdgpu-flat-work-group-size", formatv("{0},{0}", workgroupSize).str());
  // Workgroups share the four execution units of a compute unit, or of a pair of them on RDNA.
  int64_t waves = chip.wavesPerUnit != 0
                      ? chip.wavesPerUnit
                      : target::getOccupancy(unit) * workgroupSize / (4 * chip.subgroupSize);
  if (waves != 0)
    entry.addFnAttr("amdgpu-waves-per-eu", std::to_string(waves));
  IRBuilder<> b(entry.getContext());
  auto size = [&](int64_t threads) { return ConstantAsMetadata::get(b.getInt32(threads)); };
  entry.setMetadata("reqd_work_group_size",
                    MDNode::get(b.getContext(), {size(workgroupSize), size(1), size(1)}));
}

namespace {

class AmdCompiler final : public target::GpuCompiler {
public:
  /// The last pass finds that no hidden argument is read, which drops them all.
  AmdCompiler(hal::TargetAttr target, DeviceLibrary library)
      : GpuCompiler(target, kPipeline.str() + ",amdgpu-attributor"), chip(target),
        library(std::move(library)) {}

private:
  void addLowering(mlir::OpPassManager &unit) const override {
    unit.addPass(codegen::createWidenNarrowFloatsPass());
    unit.addPass(target::createLowerApproximationsPass("llvm.amdgcn.exp2", "llvm.amdgcn.rcp"));
    unit.addPass(codegen::createAllowContractionPass());
    unit.addPass(codegen::createExpandMathPass({.hasLibrary = true}));
    unit.addPass(mlir::createConvertMathToROCDL());
    unit.addPass(createConvertToROCDLPass({chip.name.str()}));
  }

  std::unique_ptr<TargetMachine> createMachine() const override {
    static std::once_flag registered;
    std::call_once(registered, [] {
      LLVMInitializeAMDGPUTargetInfo();
      LLVMInitializeAMDGPUTarget();
      LLVMInitializeAMDGPUTargetMC();
      LLVMInitializeAMDGPUAsmPrinter();
    });
    return target::createMachine("amdgcn-amd-amdhsa", chip.name, chip.features, TargetOptions());
  }

  Error prepare(Function &body, target::KernelUnit unit) const override {
    Module &module = *body.getParent();
    module.addModuleFlag(Module::Error, "amdhsa_code_object_version", chip.getCodeObjectVersion());
    if (Error error = library.linkInto(module, chip))
      return error;
    describeLaunch(target::addGpuEntryPoint(body, unit.op), unit, chip);
    return Error::success();
  }

  Expected<target::Resources> measure(const KernelObject &object, hal::ExportOp op) const override {
    return readResources(object);
  }

  Expected<std::string> link(ArrayRef<KernelObject> objects) const override {
    return linkCodeObject(objects);
  }

  Chip chip;
  DeviceLibrary library;
};

class ROCmBackend final : public target::Backend {
  StringRef getFormat(hal::TargetAttr target) const override { return "hsaco"; }

  void buildPipeline(mlir::OpPassManager &variantPasses) const override {
    codegen::buildGpuPipeline(variantPasses);
  }

  FailureOr<std::string> serialize(hal::VariantOp variant,
                                   const target::DumpFolder &dumps) const override {
    auto library = DeviceLibrary::open(variant.getTarget().getString("bc_dir"));
    if (!library)
      return mlir::emitError(variant.getLoc()) << toString(library.takeError());
    return AmdCompiler(variant.getTarget(), std::move(*library))
        .serialize(variant, getFormat(variant.getTarget()), dumps);
  }
};

} // namespace

const target::Backend &getBackend() {
  static const ROCmBackend backend;
  return backend;
}

} // namespace ingot::rocm
