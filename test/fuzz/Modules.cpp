// The module loader, the bytecode verifier, and the loaders of executables. Nothing is run.

#include "runtime/api/Reflection.h"
#include "runtime/drivers/gpu/Descriptors.h"
#include "runtime/drivers/local/ElfImage.h"
#include "runtime/hal/Formula.h"
#include "runtime/module/BindDevice.h"
#include "runtime/module/Module.h"
#include "runtime/vm/Disassembler.h"
#include "runtime/vmvx/Executable.h"
#include "test/fuzz/Fuzzer.h"

#include <cstring>
#include <new>

using namespace ingot;
using namespace ingot::runtime;

/// An aligned copy with the right checksum, which no mutation would hit upon.
static Ref<Blob> reseal(const uint8_t *data, size_t size) {
  constexpr std::align_val_t alignment{format::constantAlignment};
  auto *copy = static_cast<std::byte *>(operator new(size, alignment));
  std::ranges::copy(fuzz::asBytes(data, size), copy);
  if (auto *preamble = reinterpret_cast<format::Preamble *>(copy);
      size >= sizeof(*preamble) && preamble->headerSize <= size - sizeof(*preamble)) {
    preamble->headerChecksum = preamble->computeChecksum(preamble + 1);
    if (preamble->constantsSize <= size && preamble->getFileSize() <= size) {
      std::byte *constants = copy + preamble->getConstantsOffset();
      uint64_t checksum = format::checksum(constants, preamble->constantsSize);
      std::memcpy(constants + preamble->constantsSize, &checksum, sizeof(checksum));
    }
  }
  return makeRef<Blob>(Bytes(copy, size), [=] { operator delete(copy, alignment); });
}

static void loadExecutable(ExecutableSpec spec) {
  constexpr std::array<int64_t, 2> scalars = {3, 5};
  for (const ExportInfo &kernel : spec.exports) {
    evaluateFormula(kernel.operations, scalars);
    if (checkDescriptors(kernel).ok())
      countArgumentBytes(kernel);
  }
  if (spec.format == "vmvx")
    std::ignore = vmvx::load(std::move(spec));
  else
    std::ignore = ElfImage::load(spec.binary);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  StatusOr<Ref<Module>> loaded = Module::load(reseal(data, size), "the module");
  if (!loaded.ok())
    return 0;
  Module &module = **loaded;
  std::pmr::monotonic_buffer_resource arena;
  api::reflect(module, arena);

  const format::Module &header = module.header();
  if (auto program =
          vm::Program::verify(*header.program(), format::Group::Host, header.devices()->size());
      program.ok())
    vm::disassemble(*program);
  for (const format::Device *device : *header.devices())
    for (const format::Variant *variant : *device->variants())
      loadExecutable(makeSpec(module, *variant));
  return 0;
}
