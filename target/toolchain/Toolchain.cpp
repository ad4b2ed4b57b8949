#include "target/toolchain/Toolchain.h"

#include "runtime/base/File.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Target/TargetMachine.h"

#include <array>
#include <fcntl.h>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <unistd.h>

LLD_HAS_DRIVER(elf)

using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

namespace ingot::target {

/// lld is not re-entrant, and each run resets the global options that LLVM's passes read. So a link
/// holds this alone, and passes share it.
static std::shared_mutex globalOptionsMutex;

std::unique_ptr<llvm::TargetMachine> createMachine(StringRef triple, StringRef cpu,
                                                   StringRef features,
                                                   const llvm::TargetOptions &options,
                                                   StringRef flag) {
  static std::mutex flagMutex;
  std::shared_lock lock(globalOptionsMutex);
  std::scoped_lock flagLock(flagMutex);
  auto *option = static_cast<llvm::cl::opt<bool> *>(llvm::cl::getRegisteredOptions().lookup(flag));
  bool wasOn = option && std::exchange(option->getValue(), true);
  std::string error;
  std::unique_ptr<llvm::TargetMachine> machine(
      llvm::TargetRegistry::lookupTarget(llvm::Triple(triple), error)
          ->createTargetMachine(llvm::Triple(triple), cpu, features, options, llvm::Reloc::PIC_));
  if (option)
    option->setValue(wasOn);
  return machine;
}

Error optimize(llvm::Module &module, llvm::TargetMachine &machine, StringRef pipeline) {
  std::shared_lock lock(globalOptionsMutex);
  llvm::PassBuilder builder(&machine);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);

  llvm::ModulePassManager passes;
  if (Error error = builder.parsePassPipeline(passes, pipeline))
    return error;
  passes.run(module, modules);
  return Error::success();
}

static bool needsLibrary(const llvm::Function &function) {
  namespace id = llvm::Intrinsic;
  static constexpr id::ID kLibraryIntrinsics[] = {
      id::acos, id::asin, id::atan,  id::atan2,  id::cos,     id::cosh,  id::exp, id::exp10,
      id::exp2, id::log,  id::log10, id::log2,   id::pow,     id::powi,  id::sin, id::sincos,
      id::sinh, id::tan,  id::tanh,  id::memcpy, id::memmove, id::memset};
  if (function.isIntrinsic())
    return llvm::is_contained(kLibraryIntrinsics, function.getIntrinsicID());
  return function.isDeclaration();
}

Error checkSelfContained(const llvm::Module &module) {
  for (const llvm::Function &function : module)
    if (!function.use_empty() && needsLibrary(function))
      return llvm::createStringError("it calls '" + function.getName() +
                                     "', which was not lowered, and a kernel can import nothing");
  return Error::success();
}

namespace {

/// Without a handler, LLVM prints an error and exits.
struct ErrorCollector : llvm::DiagnosticHandler {
  std::string text;
  int64_t *occupancy = nullptr;

  bool isAnyRemarkEnabled() const override { return occupancy != nullptr; }
  bool isAnalysisRemarkEnabled(StringRef pass) const override {
    return occupancy && pass == "kernel-resource-usage";
  }

  bool handleDiagnostics(const llvm::DiagnosticInfo &info) override {
    if (occupancy && info.getKind() == llvm::DK_MachineOptimizationRemarkAnalysis)
      for (const auto &argument :
           static_cast<const llvm::DiagnosticInfoOptimizationBase &>(info).getArgs())
        if (argument.Key == "Occupancy")
          StringRef(argument.Val).getAsInteger(10, *occupancy);
    if (info.getSeverity() == llvm::DS_Error && text.empty()) {
      llvm::raw_string_ostream os(text);
      llvm::DiagnosticPrinterRawOStream printer(os);
      info.print(printer);
    }
    return true;
  }
};

} // namespace

/// The text of the first error that `context` reports from now on.
static const std::string &collectErrors(llvm::LLVMContext &context, int64_t *occupancy = nullptr) {
  auto collector = std::make_unique<ErrorCollector>();
  collector->occupancy = occupancy;
  const std::string &errors = collector->text;
  context.setDiagnosticHandler(std::move(collector));
  return errors;
}

Error linkLibrary(llvm::Module &module, StringRef bitcode) {
  std::shared_lock lock(globalOptionsMutex);
  const std::string &errors = collectErrors(module.getContext());
  auto library = llvm::getLazyBitcodeModule({bitcode, "library"}, module.getContext());
  if (!library)
    return library.takeError();
  if ((*library)->getTargetTriple().getArch() != module.getTargetTriple().getArch())
    return llvm::createStringError("it is for '" + (*library)->getTargetTriple().str() + "'");
  auto hide = [](llvm::Module &linked, const llvm::StringSet<> &names) {
    for (StringRef name : names.keys())
      if (llvm::GlobalValue *symbol = linked.getNamedValue(name);
          symbol && !symbol->isDeclaration())
        symbol->setLinkage(llvm::GlobalValue::InternalLinkage);
  };
  if (llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded, hide))
    return llvm::createStringError(errors);
  return Error::success();
}

Expected<std::string> emit(llvm::Module &module, llvm::TargetMachine &machine,
                           llvm::CodeGenFileType type, int64_t *occupancy) {
  std::shared_lock lock(globalOptionsMutex);
  const std::string &errors = collectErrors(
      module.getContext(), machine.getTargetTriple().isAMDGPU() ? occupancy : nullptr);

  llvm::SmallString<0> bytes;
  {
    llvm::raw_svector_ostream os(bytes);
    llvm::legacy::PassManager passes;
    if (machine.addPassesToEmitFile(passes, os, nullptr, type))
      return llvm::createStringError("LLVM cannot write this kind of file for the target");
    passes.run(module);
  }
  if (!errors.empty())
    return llvm::createStringError(errors);
  return std::string(bytes);
}

static Error runLinker(llvm::ArrayRef<std::string> arguments) {
  auto pointers =
      llvm::map_to_vector(arguments, [](const std::string &text) { return text.c_str(); });
  std::string messages;
  llvm::raw_string_ostream os(messages);
  std::unique_lock lock(globalOptionsMutex);
  if (lld::lldMain(pointers, os, os, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    return llvm::createStringError(StringRef(messages).trim());
  return Error::success();
}

/// Returns the bytes of a file that the linker wrote.
static Expected<std::string> takeContents(llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> file) {
  if (!file)
    return llvm::errorCodeToError(file.getError());
  return (*file)->getBuffer().str();
}

/// Given a regular file to write, lld would take over the process's signal handlers to guard it.
/// Throws std::system_error if it cannot start its two threads.
static Expected<std::string> linkThroughPipe(std::vector<std::string> arguments) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    return llvm::errorCodeToError(llvm::errnoAsErrorCode());
  llvm::scope_exit closeReadEnd([&] { close(ends[0]); });
  std::future<llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>>> reading;
  {
    llvm::scope_exit closeWriteEnd([&] { close(ends[1]); });
    reading = std::async(std::launch::async, [&] {
      llvm::scope_exit closeWhenDone(std::move(closeReadEnd));
      return llvm::MemoryBuffer::getOpenFile(ends[0], "", /*FileSize=*/-1);
    });
    arguments.push_back("--output=/proc/self/fd/" + std::to_string(ends[1]));
    // lld keeps some of each link's memory until the thread that ran it ends.
    if (Error error = std::async(std::launch::async, runLinker, arguments).get())
      return error;
  }
  return takeContents(reading.get());
}

static Expected<std::string> linkThroughFile(std::vector<std::string> arguments,
                                             const std::string &outputPath) {
  arguments.push_back("--output=" + outputPath);
  if (Error error = runLinker(arguments))
    return error;
  return takeContents(llvm::MemoryBuffer::getFile(outputPath));
}

Expected<std::string> linkSharedObject(llvm::ArrayRef<std::string> objects) {
  auto refuse = [](const llvm::Twine &reason) {
    return llvm::createStringError("cannot use a temporary folder (see TMPDIR): " + reason);
  };
  llvm::SmallString<128> folder;
  if (std::error_code error = llvm::sys::fs::createUniqueDirectory("ingot", folder))
    return refuse(error.message());
  llvm::scope_exit cleanUp([&] { std::ignore = llvm::sys::fs::remove_directories(folder); });

  std::vector<std::string> arguments = {"ld.lld",          "--shared",      "--no-undefined",
                                        "--Bsymbolic",     "--gc-sections", "--hash-style=both",
                                        "--build-id=none", "-znorelro",     "--threads=1"};
  for (auto [index, object] : llvm::enumerate(objects)) {
    arguments.push_back((folder + "/" + llvm::Twine(index) + ".o").str());
    if (runtime::Status status =
            runtime::writeFile(arguments.back(), {std::as_bytes(std::span(object))});
        !status.ok())
      return refuse(status.message());
  }
  try {
    return linkThroughPipe(arguments);
  } catch (const std::system_error &) {
    return linkThroughFile(std::move(arguments), (folder + "/output.so").str());
  }
}

} // namespace ingot::target
