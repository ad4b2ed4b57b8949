#include "target/rocm/DeviceLibrary.h"

#include "target/toolchain/Toolchain.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/TargetParser.h"

asm(".pushsection .rodata\n"
    ".balign 8\n"
    "ingotOcmlBegin:\n"
    ".incbin \"" INGOT_OCML_BITCODE "\"\n"
    "ingotOcmlEnd:\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const char ingotOcmlBegin, ingotOcmlEnd;

using namespace llvm;

namespace ingot::rocm {

Expected<DeviceLibrary> DeviceLibrary::open(StringRef folder) {
  if (folder.empty()) {
    StringRef bytes(&ingotOcmlBegin, &ingotOcmlEnd - &ingotOcmlBegin);
    return DeviceLibrary(
        MemoryBuffer::getMemBuffer(bytes, "ocml.bc", /*RequiresNullTerminator=*/false));
  }
  std::string path = (folder + "/ocml.bc").str();
  auto file = MemoryBuffer::getFile(path);
  if (!file)
    return createStringError("cannot read '" + path + "': " + file.getError().message());
  return DeviceLibrary(std::move(*file));
}

/// The library reads its settings from constants. ROCm ships a file for each value, but none for
/// chips newer than itself.
static void defineSettings(Module &module, const Chip &chip) {
  AMDGPU::IsaVersion isa = AMDGPU::getIsaVersion(chip.name);
  const std::pair<StringRef, uint64_t> settings[] = {
      {"__oclc_ABI_version", chip.getCodeObjectVersion()},
      {"__oclc_ISA_version", (isa.Major * 1000) + (isa.Minor * 100) + isa.Stepping},
      {"__oclc_correctly_rounded_sqrt32", 1},
      {"__oclc_daz_opt", 0},
      {"__oclc_finite_only_opt", 0},
      {"__oclc_unsafe_math_opt", 0},
      {"__oclc_wavefrontsize64", chip.subgroupSize == 64 ? 1 : 0}};
  for (auto [name, value] : settings) {
    GlobalVariable *setting = module.getNamedGlobal(name);
    if (!setting || !setting->getValueType()->isIntegerTy())
      continue;
    setting->setInitializer(ConstantInt::get(setting->getValueType(), value));
    setting->setConstant(true);
    setting->setLinkage(GlobalValue::InternalLinkage);
  }
}

static const Function *findImport(const Module &module) {
  for (const Function &function : module)
    if (function.isDeclaration() && !function.isIntrinsic() && !function.use_empty())
      return &function;
  return nullptr;
}

Error DeviceLibrary::linkInto(Module &module, const Chip &chip) const {
  if (!findImport(module))
    return Error::success();
  auto refuse = [&](const Twine &reason) {
    return createStringError("cannot use '" + bitcode->getBufferIdentifier() + "': " + reason);
  };
  if (Error error = target::linkLibrary(module, bitcode->getBuffer()))
    return refuse(toString(std::move(error)));
  if (const Function *missing = findImport(module))
    return refuse("it does not define '" + missing->getName() + "'");
  defineSettings(module, chip);
  return Error::success();
}

} // namespace ingot::rocm
