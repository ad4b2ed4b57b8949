#include "compiler/Compile.h"

#include "compiler/Cut.h"
#include "compiler/ExportedWeights.h"
#include "compiler/InputVersions.h"
#include "compiler/MemoryReport.h"
#include "compiler/Phases.h"
#include "compiler/Registration.h"
#include "compiler/ThreadPool.h"
#include "compiler/writer/ModuleWriter.h"
#include "dialects/HAL/HALOps.h"
#include "passes/global/Passes.h"
#include "passes/structure/Affinity.h"
#include "runtime/base/Fork.h"
#include "target/Backend.h"
#include "target/Table.h"

#include "mlir/IR/Builders.h"
#include "mlir/Support/Timing.h"

using namespace mlir;

namespace ingot {

/// Written IR names the phase that it comes from, so that it cannot be resumed at another.
static constexpr StringLiteral kPhaseAttr = "ingot.phase";

static constexpr unsigned kPhaseCount = static_cast<unsigned>(Phase::Vm) + 1;

/// The number of phases that `module` has been through.
static FailureOr<unsigned> takeCompletedPhases(ModuleOp module, const Options &options) {
  std::optional<Phase> phase = options.compileFrom;
  if (Attribute mark = module->removeAttr(kPhaseAttr)) {
    auto name = dyn_cast<StringAttr>(mark);
    phase = findPhase(name ? name.getValue() : "");
    if (!phase)
      return emitError(module.getLoc()) << "'" << kPhaseAttr << "' does not name a phase";
    if (options.compileFrom && options.compileFrom != phase)
      return emitError(module.getLoc()) << "this is the output of the " << name.getValue()
                                        << " phase; use --compile-from=" << name.getValue();
    if (options.compileTo && options.compileTo < phase)
      return emitError(module.getLoc())
             << "this is the output of the " << name.getValue() << " phase, which comes after "
             << getPhaseName(*options.compileTo);
  }
  if (!phase)
    return 0;
  if (module.getOps<hal::DeviceOp>().empty()) {
    return emitError(module.getLoc())
           << "this is not IR that --compile-to wrote, since it declares "
              "no device; leave out --compile-from";
  }
  if (failed(verifyPhase(*phase, module)))
    return failure();
  return static_cast<unsigned>(*phase) + 1;
}

static ArrayAttr getTargetsAttr(const DeviceOption &device, MLIRContext *context) {
  SmallVector<Attribute> targets;
  for (const target::Target &target : device.targets)
    targets.push_back(target.getAttr(context));
  return ArrayAttr::get(context, targets);
}

/// Adds the devices of the options. IR that is being resumed keeps its own.
static LogicalResult declareDevices(ModuleOp module, const Options &options, bool isResumed) {
  MLIRContext *context = module.getContext();
  auto declared = module.getOps<hal::DeviceOp>();
  if (isResumed || !declared.empty()) {
    auto matches = [&](hal::DeviceOp op, const DeviceOption &device) {
      return op.getSymName() == device.name && op.getTargets() == getTargetsAttr(device, context);
    };
    if (options.hasDefaultDevice || declared.empty() ||
        llvm::all_of_zip(declared, options.devices, matches))
      return success();
    return emitError((*declared.begin()).getLoc())
           << "the IR already declares its devices, and --target says otherwise; leave it out";
  }

  auto builder = OpBuilder::atBlockBegin(module.getBody());
  for (const DeviceOption &device : options.devices) {
    if (Operation *other = module.lookupSymbol(device.name))
      return emitError(other->getLoc()) << "'" << device.name << "' is also the name of a device; "
                                        << "choose another in --target";
    hal::DeviceOp::create(builder, builder.getUnknownLoc(), device.name,
                          getTargetsAttr(device, context),
                          device.ordinal ? builder.getI32IntegerAttr(*device.ordinal) : nullptr);
  }
  return success();
}

static LogicalResult refuseResumed(ModuleOp module, StringRef flag) {
  return emitError(module.getLoc()) << "this is IR that --compile-to wrote; give " << flag
                                    << " to the compile that reads the model";
}

static LogicalResult addNodeRules(ModuleOp module, const Options &options, bool isResumed) {
  if (options.places.empty())
    return success();
  if (isResumed)
    return refuseResumed(module, "--place");
  Builder builder(module);
  SmallVector<Attribute> rules;
  for (const PlaceOption &place : options.places)
    rules.push_back(builder.getArrayAttr(
        {builder.getStringAttr(place.glob), Device::get(module.getContext(), place.device)}));
  module->setAttr(kNodeRulesAttr, builder.getArrayAttr(rules));
  return success();
}

static LogicalResult addCarries(ModuleOp module, const Options &options, bool isResumed) {
  if (options.carries.empty())
    return success();
  return isResumed ? refuseResumed(module, "--carry") : applyCarries(module, options.carries);
}

static LogicalResult addPrecision(ModuleOp module, const Options &options, bool isResumed) {
  if (options.precision == Precision::AsWritten)
    return success();
  if (isResumed)
    return refuseResumed(module, "--precision");
  Builder builder(module);
  Type type = options.precision == Precision::F16 ? builder.getF16Type() : builder.getBF16Type();
  module->setAttr(global::kPrecisionAttr, TypeAttr::get(type));
  return success();
}

static LogicalResult dump(ModuleOp module, const Options &options, unsigned step, StringRef name) {
  target::DumpFolder dumps(options.dumpFolder);
  if (!dumps.isEnabled())
    return success();
  // Executables are strings, which the printer has no flag to elide.
  SmallVector<std::pair<Operation *, StringAttr>> binaries;
  module->walk([&](Operation *op) {
    if (auto binary = op->getAttrOfType<StringAttr>("binary")) {
      binaries.emplace_back(op, binary);
      op->setAttr("binary", StringAttr::get(op->getContext(), "__elided__"));
    }
  });
  std::string text;
  llvm::raw_string_ostream os(text);
  module.print(os, OpPrintingFlags().elideLargeElementsAttrs(16).elideLargeResourceString(64));
  for (auto [op, binary] : binaries)
    op->setAttr("binary", binary);
  return dumps.write(UnknownLoc::get(module.getContext()), Twine(step) + "-" + name + ".mlir",
                     text);
}

static LogicalResult writeResult(ModuleOp module, const Options &options, raw_ostream &os) {
  if (!options.compileTo)
    return writeModule(module, os);
  module->setAttr(kPhaseAttr,
                  StringAttr::get(module.getContext(), getPhaseName(*options.compileTo)));
  // Locations carry the names of the model's nodes.
  module.print(os, OpPrintingFlags().enableDebugInfo());
  return success();
}

static LogicalResult runSteps(const Options &options, const Source &source, Output &output,
                              MLIRContext *context, TimingScope &timing,
                              function_ref<bool(const char *, unsigned, unsigned)> onStep) {
  unsigned end = options.compileTo ? static_cast<unsigned>(*options.compileTo) + 1 : kPhaseCount;
  auto step = [&](const char *name, unsigned index, auto body) {
    TimingScope scope = timing.nest(name);
    return onStep(name, index, end + 2) ? body(scope) : failure();
  };
  Location nowhere = UnknownLoc::get(context);
  OutputFile parametersFile(options.parametersFile);
  bool exports = !options.parametersFile.empty();
  if (failed(output.check(nowhere)) || (exports && failed(parametersFile.check(nowhere))))
    return failure();
  if (exports && failed(output.spares(nowhere, options.parametersFile,
                                      "the weights are exported to that file")))
    return failure();

  OwningOpRef<ModuleOp> module;
  InputVersions inputVersions;
  auto import = [&](TimingScope &) {
    if (!source.bytes)
      inputVersions.record(source.name);
    std::vector<std::string> files;
    module = readSource(source, options, context, files);
    for (const std::string &file : files)
      inputVersions.record(file);
    auto isSpared = [&](StringRef file) {
      StringRef reason = "the model is read from that file";
      return succeeded(output.spares(nowhere, file, reason)) &&
             succeeded(parametersFile.spares(nowhere, file, reason));
    };
    return success(module && llvm::all_of(files, isSpared) &&
                   succeeded(dump(*module, options, 0, "import")));
  };
  if (failed(step("import", 0, import)))
    return failure();
  FailureOr<unsigned> completed = takeCompletedPhases(*module, options);
  if (failed(completed) || failed(declareDevices(*module, options, *completed > 0)) ||
      failed(addNodeRules(*module, options, *completed > 0)) ||
      failed(addCarries(*module, options, *completed > 0)) ||
      failed(addPrecision(*module, options, *completed > 0)))
    return failure();

  if (options.cut && *completed > 0)
    return emitError(nowhere) << "--cut needs the model itself, not IR that --compile-to wrote";
  if (exports && *completed > 0)
    return emitError(nowhere) << "--export-parameters needs the model itself, not IR that "
                                 "--compile-to wrote";
  FailureOr<ExportedWeights> weights = exports ? exportWeights(*module) : ExportedWeights();
  if (failed(weights))
    return failure();

  for (unsigned index = *completed; index < end; ++index) {
    auto phase = static_cast<Phase>(index);
    auto run = [&](TimingScope &scope) {
      return success(succeeded(runPhase(phase, *module, options, scope)) &&
                     succeeded(dump(*module, options, index + 1, getPhaseName(phase))));
    };
    if (failed(step(getPhaseName(phase), index + 1, run)))
      return failure();
    if (phase == Phase::Input && options.cut)
      cutFunctions(*module, *options.cut);
    if (phase == Phase::Stream)
      reportMemory(*module, options.reportMemory);
  }

  return step("write", end + 1, [&](TimingScope &) {
    auto writeWeights = [&](raw_ostream &os) {
      writeSafetensors(*weights, os);
      return success();
    };
    auto writeModule = [&] {
      return output.write(nowhere, [&](raw_ostream &os) {
        return success(succeeded(writeResult(*module, options, os)) &&
                       succeeded(inputVersions.verifyUnmodified(nowhere)));
      });
    };
    // New weights beside an old module would give wrong numbers.
    return exports ? parametersFile.writeWith(nowhere, writeWeights, writeModule) : writeModule();
  });
}

LogicalResult compile(const Options &options, const Source &source, Output &output,
                      const Callbacks &callbacks) {
  // LLVM has process-wide locks, which another thread's compile may have held during a fork.
  static runtime::ActiveThreadCount compilingThreads;
  runtime::ActiveThreadCount::Scope compiling(compilingThreads);
  if (compiling.isAbandoned()) {
    callbacks.onMessage({DiagnosticSeverity::Error,
                         "this process was forked while another thread was compiling, so it cannot "
                         "compile; fork between compiles, or start the process with exec"});
    return failure();
  }

  ThreadPool threads(llvm::hardware_concurrency(options.threads).compute_thread_count());
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  if (threads.getMaxConcurrency() > 1)
    context.setThreadPool(threads);
  context.loadDialect<hal::HALDialect>();
  MessageReporter reporter(&context, callbacks.onMessage);

  const char *lastStep = nullptr;
  auto onStep = [&](const char *name, unsigned index, unsigned count) {
    lastStep = callbacks.onStep(name, index, count) ? name : nullptr;
    return lastStep != nullptr;
  };

  std::string times;
  LogicalResult result = failure();
  {
    llvm::raw_string_ostream os(times);
    DefaultTimingManager timer;
    timer.setEnabled(options.timePasses);
    timer.setOutput(createOutputStrategy(DefaultTimingManager::OutputFormat::Text, os));
    TimingScope timing = timer.getRootScope();
    result = runSteps(options, source, output, &context, timing, onStep);
  }
  if (options.timePasses)
    callbacks.onMessage(
        {DiagnosticSeverity::Remark, "time spent\n" + StringRef(times).rtrim().str()});
  if (failed(result) && lastStep && !reporter.hasReportedError())
    emitError(UnknownLoc::get(&context))
        << "the " << lastStep << " step failed without saying why, which is a bug in Ingot";
  return result;
}

} // namespace ingot
