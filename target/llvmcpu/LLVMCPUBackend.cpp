#include "target/llvmcpu/LLVMCPUBackend.h"

#include "dialects/HAL/HALOps.h"
#include "passes/codegen/cpu/Passes.h"
#include "passes/codegen/math/Passes.h"
#include "target/llvmcpu/CpuCompiler.h"
#include "target/llvmcpu/Passes.h"
#include "target/toolchain/Toolchain.h"

#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/IR/Threading.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;

namespace ingot::llvmcpu {

static LogicalResult lowerUnits(ModuleOp container, const Processor &processor) {
  PassManager passes(container.getContext());
  passes.enableVerifier(false);
  OpPassManager &unit = passes.nest<ModuleOp>();
  unit.addPass(codegen::createWidenNarrowFloatsPass({processor.convertsHalves()}));
  unit.addPass(codegen::createAllowContractionPass());
  unit.addPass(codegen::createExpandMathPass({processor.hasFma(), processor.hasRounding()}));
  unit.addPass(createConvertToLLVMPass({processor.convertsHalves()}));
  unit.addPass(createReconcileUnrealizedCastsPass());
  return passes.run(container);
}

namespace {

class LLVMCPUBackend final : public target::Backend {
  StringRef getFormat(hal::TargetAttr target) const override {
    return Processor(target).isArm() ? "elf-aarch64" : "elf-x86_64";
  }

  void buildPipeline(OpPassManager &variantPasses) const override {
    codegen::buildCpuPipeline(variantPasses);
  }

  FailureOr<std::string> serialize(hal::VariantOp variant,
                                   const target::DumpFolder &dumps) const override {
    CpuCompiler compiler(variant.getTarget());
    OwningOpRef<ModuleOp> container = ModuleOp::create(variant.getLoc());
    SymbolTable symbols(variant);
    SmallVector<target::KernelUnit> units;
    for (auto op : variant.getOps<hal::ExportOp>())
      units.emplace_back(op, symbols, *container);
    if (failed(lowerUnits(*container, compiler.processor)))
      return failure();

    std::vector<std::string> objects(units.size());
    auto compileUnit = [&](size_t index) -> LogicalResult {
      std::optional<target::KernelObject> object = compiler.compile(units[index], dumps);
      if (object)
        objects[index] = std::move(object->code);
      return success(object.has_value());
    };
    if (failed(failableParallelForEachN(variant.getContext(), 0, units.size(), compileUnit)))
      return failure();

    // lld refuses to link nothing.
    if (objects.empty())
      return std::string();
    llvm::Expected<std::string> linked = target::linkSharedObject(objects);
    if (!linked)
      return emitError(variant.getLoc())
             << "cannot link the kernels: " << llvm::toString(linked.takeError());
    return std::move(*linked);
  }
};

} // namespace

const target::Backend &getBackend() {
  static const LLVMCPUBackend backend;
  return backend;
}

} // namespace ingot::llvmcpu
