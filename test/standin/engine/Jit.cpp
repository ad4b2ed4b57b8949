#include "test/standin/engine/Jit.h"

#include "test/standin/engine/Hooks.h"
#include "test/standin/engine/Translate.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/xxhash.h"

#include <dlfcn.h>
#include <memory>
#include <mutex>
#include <utility>

using namespace llvm;

namespace ingot::standin {
namespace {

/// A hash of this library's file, so that a change to the translation leaves no stale object.
std::string hashOwnFile() {
  Dl_info library{};
  dladdr(eraseType(hashOwnFile), &library);
  auto file = cantFail(errorOrToExpected(MemoryBuffer::getFile(library.dli_fname)));
  return utohexstr(xxh3_64bits(file->getBuffer()));
}

class Jit {
public:
  Jit() : host(detectHost()) {
    jit = cantFail(orc::LLJITBuilder()
                       .setJITTargetMachineBuilder(host)
                       .setPlatformSetUp(orc::setUpInactivePlatform)
                       .create());
    salt = hashOwnFile() + LLVM_VERSION_STRING + host.getCPU() + host.getFeatures().getString();
    if (sys::path::cache_directory(folder))
      sys::path::append(folder, "ingot", "standin");
  }

  Expected<HostCode> get(StringRef bitcode, StringRef kernel, Intrinsics intrinsics, Tier tier) {
    BLAKE3 hasher;
    for (StringRef part :
         {StringRef(salt), StringRef(tier == Tier::Fast ? "f" : "w"), bitcode, kernel})
      hasher.update(part);
    std::string key = toHex(hasher.final<16>(), /*LowerCase=*/true);

    std::scoped_lock lock(mutex);
    if (auto known = loaded.find(key); known != loaded.end())
      return known->second;
    std::unique_ptr<MemoryBuffer> object = readCached(key);
    if (!object) {
      if (Error error = compile(bitcode, kernel, intrinsics, tier).moveInto(object))
        return error;
      writeCached(key, object->getBuffer());
    }
    Expected<HostCode> code = link(std::move(object), intrinsics);
    if (code)
      loaded[key] = *code;
    return code;
  }

private:
  static orc::JITTargetMachineBuilder detectHost() {
    InitializeNativeTarget();
    InitializeNativeTargetAsmPrinter();
    orc::JITTargetMachineBuilder host = cantFail(orc::JITTargetMachineBuilder::detectHost());
    host.setRelocationModel(Reloc::PIC_).setCodeModel(CodeModel::Small);
    return host;
  }

  Expected<std::unique_ptr<MemoryBuffer>> compile(StringRef bitcode, StringRef kernel,
                                                  Intrinsics intrinsics, Tier tier) {
    LLVMContext context;
    auto module = parseBitcodeFile(MemoryBufferRef(bitcode, kernel), context);
    if (!module)
      return module.takeError();
    host.setCodeGenOptLevel(tier == Tier::Fast ? CodeGenOptLevel::Less : CodeGenOptLevel::None);
    std::unique_ptr<TargetMachine> machine = cantFail(host.createTargetMachine());
    if (Error error = translateToHost(**module, kernel, intrinsics, tier, *machine))
      return error;
    return orc::SimpleCompiler(*machine)(**module);
  }

  /// Every object has the same symbols, so each gets a library of its own.
  Expected<HostCode> link(std::unique_ptr<MemoryBuffer> object, Intrinsics intrinsics) {
    orc::SymbolMap imports;
    auto import = [&](StringRef name, void *function) {
      name.consume_front("llvm.");
      imports[jit->mangleAndIntern(name)] = {orc::ExecutorAddr::fromPtr(function),
                                             JITSymbolFlags::Callable};
    };
    for (auto [name, function] : getHooks())
      import(name, function);
    for (const Intrinsic &intrinsic : intrinsics)
      if (intrinsic.function)
        import(intrinsic.name, intrinsic.function);

    orc::JITDylib &library = cantFail(jit->createJITDylib(std::to_string(libraryCount++)));
    cantFail(library.define(orc::absoluteSymbols(std::move(imports))));
    if (Error error = jit->addObjectFile(library, std::move(object)))
      return error;
    auto entry = jit->lookup(library, entrySymbol);
    if (!entry)
      return entry.takeError();
    return HostCode{entry->toPtr<void(const std::byte *)>(),
                    cantFail(jit->lookup(library, ldsSizesSymbol)).toPtr<const uint32_t *>()};
  }

  std::unique_ptr<MemoryBuffer> readCached(StringRef key) const {
    if (folder.empty())
      return nullptr;
    auto file = MemoryBuffer::getFile(folder + "/" + key + ".o");
    return file ? std::move(*file) : nullptr;
  }

  /// The file appears whole or not at all, and failing to write it only costs time.
  void writeCached(StringRef key, StringRef object) const {
    if (folder.empty() || sys::fs::create_directories(folder))
      return;
    consumeError(writeToOutput((folder + "/" + key + ".o").str(), [&](raw_ostream &stream) {
      stream << object;
      return Error::success();
    }));
  }

  std::mutex mutex;
  orc::JITTargetMachineBuilder host;
  std::unique_ptr<orc::LLJIT> jit;
  std::string salt;
  SmallString<128> folder;
  StringMap<HostCode> loaded;
  unsigned libraryCount = 0;
};

} // namespace

Expected<std::vector<std::string>> listFunctions(StringRef bitcode) {
  LLVMContext context;
  auto module = getLazyBitcodeModule(MemoryBufferRef(bitcode, "bitcode"), context);
  if (!module)
    return module.takeError();
  std::vector<std::string> names;
  for (Function &function : **module)
    if (!function.isDeclaration())
      names.push_back(function.getName().str());
  return names;
}

Expected<HostCode> compileForHost(StringRef bitcode, StringRef kernel, Intrinsics intrinsics,
                                  Tier tier) {
  // Never destroyed, since a stream may still be running when the process exits.
  static Jit &jit = *new Jit;
  return jit.get(bitcode, kernel, intrinsics, tier);
}

} // namespace ingot::standin
