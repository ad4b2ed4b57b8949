#include "target/cuda/CUDABackend.h"

#include "dialects/SIMT/SIMTDialect.h"
#include "passes/codegen/gpu/Passes.h"
#include "passes/codegen/math/Passes.h"
#include "runtime/format/GpuTargets.h"
#include "target/cuda/Passes.h"
#include "target/gpu/GpuCompiler.h"
#include "target/gpu/GpuLowering.h"
#include "target/toolchain/Toolchain.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace llvm;

namespace ingot::cuda {

using target::KernelObject;

static constexpr int64_t kDescriptorBytes = 128;
static constexpr int64_t kDescriptorAlignment = 64;

/// A kernel can have more than 48 KB of workgroup memory only if the launch asks for it, as one
/// array. Returns the size of that array, in which all the module's variables then lie.
static int64_t makeWorkgroupMemoryDynamic(Module &module) {
  constexpr unsigned kShared = NVPTXAS::ADDRESS_SPACE_SHARED;
  SmallVector<GlobalVariable *> variables;
  for (GlobalVariable &variable : module.globals())
    if (variable.getAddressSpace() == kShared)
      variables.push_back(&variable);
  if (variables.empty())
    return 0;
  const DataLayout &layout = module.getDataLayout();
  IRBuilder<> b(module.getContext());
  auto *memory = new GlobalVariable(module, ArrayType::get(b.getInt8Ty(), 0), /*isConstant=*/false,
                                    GlobalValue::ExternalLinkage, nullptr, "shared", nullptr,
                                    GlobalValue::NotThreadLocal, kShared);
  uint64_t size = 0;
  for (GlobalVariable *variable : variables) {
    Align alignment = variable->getPointerAlignment(layout);
    memory->setAlignment(std::max(memory->getAlign().valueOrOne(), alignment));
    size = alignTo(size, alignment);
    variable->replaceAllUsesWith(b.CreateConstGEP1_32(b.getInt8Ty(), memory, size));
    size += layout.getTypeAllocSize(variable->getValueType());
    variable->eraseFromParent();
  }
  return static_cast<int64_t>(size);
}

/// The hardware reads a descriptor where the launch put it, so the kernel must make no copy.
static void takeDescriptorsInPlace(Function &entry, size_t count) {
  LLVMContext &context = entry.getContext();
  for (Argument &descriptor : drop_begin(entry.args(), entry.arg_size() - count))
    descriptor.addAttrs(
        AttrBuilder(context)
            .addByValAttr(ArrayType::get(Type::getInt8Ty(context), kDescriptorBytes))
            .addAlignmentAttr(kDescriptorAlignment)
            .addAttribute("nvvm.grid_constant"));
}

/// Since Hopper, the driver starts a kernel while the one before it is still running. It waits here
/// for that one to end, and then lets the next one start.
static void overlapLaunches(Function &entry) {
  IRBuilder<> b(&entry.front().front());
  b.CreateIntrinsic(Intrinsic::nvvm_griddepcontrol_wait, {});
  b.CreateIntrinsic(Intrinsic::nvvm_griddepcontrol_launch_dependents, {});
}

/// 90 for "sm_90" and for "sm_90a".
static unsigned getComputeCapability(StringRef targetName) {
  unsigned capability = 0;
  return targetName.substr(3).consumeInteger(10, capability) ? 0 : capability;
}

/// The PTX version of the oldest CUDA driver that must load code for the target.
static StringRef getPtxFeature(StringRef targetName) {
  const format::GpuTarget *row = format::findGpuTarget(targetName);
  if (row && row->minRuntimeVersion >= 1208)
    return "+ptx87";
  return row && row->minRuntimeVersion < 1204 ? "+ptx80" : "+ptx84";
}

namespace {

class PtxCompiler final : public target::GpuCompiler {
public:
  explicit PtxCompiler(hal::TargetAttr target)
      : GpuCompiler(target, kPipeline, CodeGenFileType::AssemblyFile) {}

private:
  void addLowering(mlir::OpPassManager &unit) const override {
    unit.addPass(codegen::createWidenNarrowFloatsPass());
    unit.addPass(target::createLowerApproximationsPass("llvm.nvvm.ex2.approx.ftz",
                                                       "llvm.nvvm.rcp.approx.ftz.f"));
    unit.addPass(codegen::createAllowContractionPass());
    unit.addPass(codegen::createExpandMathPass());
    unit.addPass(
        createConvertToNVVMPass({target.getName().str(), target.getInteger("fast_fp8") != 0}));
  }

  std::unique_ptr<TargetMachine> createMachine() const override {
    static std::once_flag registered;
    std::call_once(registered, [] {
      LLVMInitializeNVPTXTargetInfo();
      LLVMInitializeNVPTXTarget();
      LLVMInitializeNVPTXTargetMC();
      LLVMInitializeNVPTXAsmPrinter();
    });
    return target::createMachine("nvptx64-nvidia-cuda", target.getName(),
                                 getPtxFeature(target.getName()), TargetOptions(),
                                 "nvptx-short-ptr");
  }

  Error prepare(Function &body, target::KernelUnit unit) const override {
    Function &entry = target::addGpuEntryPoint(body, unit.op);
    entry.setCallingConv(CallingConv::PTX_Kernel);
    // With this, the driver spills registers rather than make a kernel that cannot be launched.
    entry.addFnAttr("nvvm.reqntid", std::to_string(unit.op.getWorkgroupSizeAttr()[0]));
    if (int64_t occupancy = target::getOccupancy(unit))
      entry.addFnAttr("nvvm.minctasm", std::to_string(occupancy));
    takeDescriptorsInPlace(entry, target::countDescriptors(unit.op));
    if (auto size = unit.op->getAttrOfType<mlir::IntegerAttr>(simt::kClusterSizeAttr))
      entry.addFnAttr("nvvm.cluster_dim", std::to_string(size.getInt()) + ",1,1");
    if (getComputeCapability(target.getName()) >= 90)
      overlapLaunches(entry);
    return Error::success();
  }

  Error finish(Function &entry, KernelObject &object) const override {
    Module &module = *entry.getParent();
    object.dynamicMemoryBytes = makeWorkgroupMemoryDynamic(module);
    // All the kernels end up in one file.
    for (GlobalVariable &variable : module.globals())
      variable.setName((entry.getName() + "_" + variable.getName()).str());
    return target::checkSelfContained(module);
  }

  Expected<target::Resources> measure(const KernelObject &object, hal::ExportOp op) const override {
    int64_t slots =
        op.getBindings() + op.getLaunch().getNumArguments() + op->hasAttr(simt::kScratchBytesAttr);
    auto descriptors = static_cast<int64_t>(target::countDescriptors(op));
    return target::Resources{.workgroupSize = op.getWorkgroupSizeAttr()[0],
                             .workgroupMemoryBytes = object.dynamicMemoryBytes,
                             .argumentBytes = slots * 8 + descriptors * kDescriptorBytes};
  }

  /// A kernel's bitcode, if it has any, follows it as a comment.
  Expected<std::string> link(ArrayRef<KernelObject> objects) const override {
    constexpr StringLiteral kEndOfHeader = ".address_size 64\n";
    std::string ptx;
    for (const KernelObject &object : objects) {
      ptx +=
          ptx.empty() ? StringRef(object.code) : StringRef(object.code).split(kEndOfHeader).second;
      if (!object.bitcode.empty())
        ptx += "// ingot.bitcode " + toHex(object.bitcode) + "\n";
    }
    return ptx;
  }
};

class CUDABackend final : public target::Backend {
  StringRef getFormat(hal::TargetAttr target) const override { return "ptx"; }

  void buildPipeline(mlir::OpPassManager &variantPasses) const override {
    codegen::buildGpuPipeline(variantPasses);
  }

  FailureOr<std::string> serialize(hal::VariantOp variant,
                                   const target::DumpFolder &dumps) const override {
    return PtxCompiler(variant.getTarget())
        .serialize(variant, getFormat(variant.getTarget()), dumps);
  }
};

} // namespace

const target::Backend &getBackend() {
  static const CUDABackend backend;
  return backend;
}

} // namespace ingot::cuda
