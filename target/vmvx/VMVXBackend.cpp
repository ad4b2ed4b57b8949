#include "target/vmvx/VMVXBackend.h"

#include "dialects/HAL/HALOps.h"
#include "dialects/VM/VMOps.h"
#include "passes/codegen/cpu/Passes.h"
#include "passes/vm/Passes.h"
#include "target/bytecode/ProgramEncoder.h"

#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace ingot::vmvx {
namespace {

class VMVXBackend final : public target::Backend {
  StringRef getFormat(hal::TargetAttr target) const override { return "vmvx"; }

  void buildPipeline(OpPassManager &variantPasses) const override {
    codegen::buildCpuPipeline(variantPasses);
    // No optimiser comes after this one, and each instruction costs an interpreter's step.
    variantPasses.addPass(createLoopInvariantCodeMotionPass());
    variantPasses.addPass(createCSEPass());
    variantPasses.addPass(vm::createLowerKernels());
    variantPasses.addPass(createCSEPass());
  }

  FailureOr<std::string> serialize(hal::VariantOp variant,
                                   const target::DumpFolder &dumps) const override {
    SymbolTable symbols(variant);
    SmallVector<vm::FuncOp> functions;
    for (hal::ExportOp op : variant.getOps<hal::ExportOp>()) {
      functions.push_back(symbols.lookup<vm::FuncOp>(op.getName()));
      if (!functions.back())
        return op.emitOpError() << "has no function '" << op.getName() << "'";
    }
    if (dumps.isEnabled())
      for (vm::FuncOp function : variant.getOps<vm::FuncOp>()) {
        std::string text;
        llvm::raw_string_ostream os(text);
        function->print(os, OpPrintingFlags().useLocalScope());
        if (failed(dumps.write(function.getLoc(), function.getName() + ".mlir", text)))
          return failure();
      }

    flatbuffers::FlatBufferBuilder builder;
    auto program = vm::encodeProgram(builder, variant.getRegion(), functions);
    if (failed(program))
      return failure();
    builder.Finish(*program);
    return std::string(reinterpret_cast<const char *>(builder.GetBufferPointer()),
                       builder.GetSize());
  }
};

} // namespace

const target::Backend &getBackend() {
  static const VMVXBackend backend;
  return backend;
}

} // namespace ingot::vmvx
