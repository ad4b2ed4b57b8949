#include "compiler/Phases.h"

#include "compiler/Registration.h"
#include "dialects/HAL/HALOps.h"
#include "passes/flow/Passes.h"
#include "passes/global/Passes.h"
#include "passes/hal/Passes.h"
#include "passes/input/Passes.h"
#include "passes/stream/Passes.h"
#include "passes/vm/Passes.h"
#include "target/Backend.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;

namespace ingot {
namespace {

/// Runs the pipelines of one phase.
class Stage {
public:
  Stage(const Options &options, TimingScope &timing) : options(options), timing(timing) {}

  LogicalResult run(Operation *op, function_ref<void(OpPassManager &)> buildPipeline);
  LogicalResult compileVariant(hal::VariantOp variant);
  LogicalResult runHal(ModuleOp module);

private:
  const Options &options;
  TimingScope &timing;
};

} // namespace

LogicalResult Stage::run(Operation *op, function_ref<void(OpPassManager &)> buildPipeline) {
  PassManager passes(op->getName());
  passes.enableVerifier(options.verifyEachPass);
  passes.enableTiming(timing);
  buildPipeline(passes);
  // The passes have already been followed by the verifier if it is enabled.
  return success(succeeded(passes.run(op)) && (options.verifyEachPass || succeeded(verify(op))));
}

LogicalResult Stage::compileVariant(hal::VariantOp variant) {
  const target::Backend *backend = findBackend(variant.getTarget().getFamily());
  if (!backend)
    return emitError(variant.getLoc())
           << "target '" << variant.getTarget().getName() << "' belongs to an unknown family";
  if (failed(run(variant, [&](OpPassManager &passes) { backend->buildPipeline(passes); })))
    return failure();

  auto executable = variant->getParentOfType<hal::ExecutableOp>();
  StringRef device = cast<FlatSymbolRefAttr>(executable.getDevices()[0]).getValue();
  target::DumpFolder dumps = target::DumpFolder(options.dumpFolder)
                                 .getSubfolder(device + "-" + variant.getTarget().getName());
  if (dumps.isEnabled()) {
    std::string text;
    llvm::raw_string_ostream os(text);
    variant->print(os, OpPrintingFlags().useLocalScope());
    if (failed(dumps.write(variant.getLoc(), "kernels.mlir", text + "\n")))
      return failure();
  }

  TimingScope serializing = timing.nest("Machine code and linking");
  FailureOr<std::string> binary = backend->serialize(variant, dumps);
  if (failed(binary))
    return failure();
  variant.setFormat(backend->getFormat(variant.getTarget()));
  variant.setBinary(*binary);
  for (Operation &op : llvm::make_early_inc_range(*variant.getBody()))
    if (!isa<hal::ExportOp>(op))
      op.erase();
  return success();
}

/// The host program comes last, since it takes its launch geometry from the generated exports.
LogicalResult Stage::runHal(ModuleOp module) {
  if (failed(run(module, hal::buildMaterializePipeline)))
    return failure();
  for (auto executable : module.getOps<hal::ExecutableOp>())
    for (auto variant : executable.getOps<hal::VariantOp>())
      if (failed(compileVariant(variant)))
        return failure();
  return run(module, hal::buildHostPipeline);
}

LogicalResult runPhase(Phase phase, ModuleOp module, const Options &options, TimingScope &timing) {
  Stage stage(options, timing);
  switch (phase) {
  case Phase::Input:
    return stage.run(module, input::buildPipeline);

  case Phase::Global:
    return stage.run(module, global::buildPipeline);

  case Phase::Flow:
    return stage.run(module, flow::buildPipeline);

  case Phase::Stream:
    return stage.run(module, [&](OpPassManager &passes) {
      stream::buildPipeline(passes, options.verifyEachPass);
    });

  case Phase::Hal:
    return stage.runHal(module);

  case Phase::Vm:
    return stage.run(module, vm::buildPipeline);
  }
  llvm_unreachable("unknown phase");
}

static std::unique_ptr<Pass> createVerifier(Phase phase) {
  switch (phase) {
  case Phase::Input:
    return input::createVerifyInputPass();
  case Phase::Global:
    return global::createVerifyGlobalPass();
  case Phase::Flow:
    return flow::createVerifyFlowPass();
  case Phase::Stream:
    return stream::createVerifyPass();
  case Phase::Hal:
    return hal::createVerifyPass();
  case Phase::Vm:
    return vm::createVerify();
  }
  llvm_unreachable("unknown phase");
}

LogicalResult verifyPhase(Phase phase, ModuleOp module) {
  PassManager passes(module->getName(), PassManager::Nesting::Implicit);
  passes.enableVerifier(false);
  passes.addPass(createVerifier(phase));
  return passes.run(module);
}

} // namespace ingot
