#include "test/standin/amd/CodeObject.h"

#include "test/standin/amd/Intrinsics.h"
#include "test/standin/engine/Jit.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/BinaryFormat/MsgPackDocument.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/Endian.h"

#include <cstring>
#include <utility>

using namespace llvm;

namespace ingot::standin::amd {
namespace {

using api::KernelDescriptor;
using ElfFile = object::ELF64LEFile;

Intrinsics getIntrinsics() {
  static const std::vector<Intrinsic> &all = *[] {
    auto *list = new std::vector(getLaneIntrinsics());
    append_range(*list, getMathIntrinsics());
    append_range(*list, getMatrixIntrinsics());
    return list;
  }();
  return all;
}

Expected<std::string> copyImage(const void *image) {
  if (std::strncmp(static_cast<const char *>(image), ELF::ElfMagic, 4) != 0)
    return createStringError("it is not an ELF file");
  ELF::Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof header);
  if (header.e_machine != ELF::EM_AMDGPU || header.e_type != ELF::ET_DYN ||
      header.e_ident[ELF::EI_OSABI] != ELF::ELFOSABI_AMDGPU_HSA)
    return createStringError("it is not a shared object for amdgcn-amd-amdhsa");
  return std::string(static_cast<const char *>(image),
                     header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize);
}

uint64_t getNumber(msgpack::DocNode &node) {
  return node.getKind() == msgpack::Type::UInt ? node.getUInt() : 0;
}

StringRef getText(msgpack::DocNode &node) { return node.isString() ? node.getString() : ""; }

KernelDescriptor readDescriptor(msgpack::MapDocNode &map) {
  KernelDescriptor kernel{.name = getText(map[".name"]).str(),
                          .maxWorkgroupSize = getNumber(map[".max_flat_workgroup_size"]),
                          .ldsBytes = getNumber(map[".group_segment_fixed_size"]),
                          .scratchBytes = getNumber(map[".private_segment_fixed_size"]),
                          .waveSize = getNumber(map[".wavefront_size"])};
  for (msgpack::DocNode &node : map[".args"].getArray(/*Convert=*/true)) {
    msgpack::MapDocNode &argument = node.getMap(/*Convert=*/true);
    if (!getText(argument[".value_kind"]).starts_with("hidden_"))
      kernel.arguments.push_back({getNumber(argument[".offset"]), getNumber(argument[".size"])});
  }
  if (msgpack::ArrayDocNode &size = map[".reqd_workgroup_size"].getArray(/*Convert=*/true);
      size.size() == 3) {
    Extents &required = kernel.requiredWorkgroupSize.emplace();
    for (size_t axis = 0; axis < 3; ++axis)
      required[axis] = getNumber(size[axis]);
  }
  return kernel;
}

Error readMetadata(const ElfFile &file, const ElfFile::Elf_Shdr &section, CodeObject &object) {
  Error error = Error::success();
  for (const ElfFile::Elf_Note &note : file.notes(section, error)) {
    msgpack::Document document;
    if (note.getType() != ELF::NT_AMDGPU_METADATA ||
        !document.readFromBlob(note.getDescAsStringRef(section.sh_addralign), /*Multi=*/false))
      continue;
    // Only the first note counts, so that nothing comes to depend on a loader merging several.
    if (!object.target.empty())
      continue;
    msgpack::MapDocNode &root = document.getRoot().getMap(/*Convert=*/true);
    object.target = getText(root["amdhsa.target"]).split("--").second;
    for (msgpack::DocNode &kernel : root["amdhsa.kernels"].getArray(/*Convert=*/true))
      object.kernels.push_back(readDescriptor(kernel.getMap(/*Convert=*/true)));
  }
  return error;
}

Error checkAllDefined(const ElfFile &file, const ElfFile::Elf_Shdr &section) {
  auto symbols = file.symbols(&section);
  if (!symbols)
    return symbols.takeError();
  for (const ElfFile::Elf_Sym &symbol : *symbols)
    if (symbol.isUndefined() && symbol.st_name != 0)
      return createStringError("it has undefined symbols");
  return Error::success();
}

/// The section is a series of modules, each after its size.
Error readBitcode(StringRef section, StringMap<StringRef> &moduleOfFunction) {
  while (!section.empty()) {
    if (section.size() < 8 || support::endian::read64le(section.data()) > section.size() - 8)
      return createStringError("its embedded bitcode is cut short");
    StringRef module = section.substr(8, support::endian::read64le(section.data()));
    section = section.drop_front(8 + module.size());
    auto names = listFunctions(module);
    if (!names)
      return names.takeError();
    for (const std::string &name : *names)
      moduleOfFunction[name] = module;
  }
  return Error::success();
}

Error readSection(const ElfFile &file, const ElfFile::Elf_Shdr &section, CodeObject &object,
                  StringMap<StringRef> &moduleOfFunction) {
  if (section.sh_type == ELF::SHT_NOTE)
    return readMetadata(file, section, object);
  if (section.sh_type == ELF::SHT_DYNSYM)
    return checkAllDefined(file, section);
  if (expectedToOptional(file.getSectionName(section)) != ".ingot.bitcode")
    return Error::success();
  auto contents = file.getSectionContents(section);
  return contents ? readBitcode(toStringRef(*contents), moduleOfFunction) : contents.takeError();
}

} // namespace

Expected<CodeObject> readCodeObject(const void *image) {
  Expected<std::string> bytes = copyImage(image);
  if (!bytes)
    return bytes.takeError();
  Expected<ElfFile> file = ElfFile::create(*bytes);
  if (!file)
    return file.takeError();
  auto sections = file->sections();
  if (!sections)
    return sections.takeError();

  CodeObject object;
  StringMap<StringRef> moduleOfFunction;
  for (const ElfFile::Elf_Shdr &section : *sections)
    if (Error error = readSection(*file, section, object, moduleOfFunction))
      return error;
  if (object.target.empty())
    return createStringError("it has no metadata note");
  bool isGeneric = StringRef(object.target).contains("-generic");
  object.version = isGeneric ? 6 : 5;
  if (file->getHeader().e_ident[ELF::EI_ABIVERSION] !=
      (isGeneric ? ELF::ELFABIVERSION_AMDGPU_HSA_V6 : ELF::ELFABIVERSION_AMDGPU_HSA_V5))
    return createStringError("its version is not " + Twine(object.version));
  if (isGeneric && (file->getHeader().e_flags & ELF::EF_AMDGPU_GENERIC_VERSION) == 0)
    return createStringError("its header has no generic target version");
  for (KernelDescriptor &each : object.kernels)
    if (StringRef module = moduleOfFunction.lookup(each.name); !module.empty())
      each.kernel = std::make_shared<Kernel>(each.name, module.str(), getIntrinsics());
  return object;
}

bool runsOn(std::string_view target, std::string_view device) {
  SmallVector<StringRef> needed;
  SmallVector<StringRef> present;
  StringRef(target).split(needed, ':');
  StringRef(device).split(present, ':');
  present.push_back(StringSwitch<StringRef>(present.front())
                        .Cases({"gfx942", "gfx950"}, "gfx9-4-generic")
                        .StartsWith("gfx103", "gfx10-3-generic")
                        .StartsWith("gfx110", "gfx11-generic")
                        .StartsWith("gfx115", "gfx11-generic")
                        .StartsWith("gfx120", "gfx12-generic")
                        .Default(present.front()));
  return all_of(needed, [&](StringRef part) { return is_contained(present, part); });
}

unsigned getWaveSize(std::string_view device) { return device.starts_with("gfx9") ? 64 : 32; }

uint64_t getLdsBytes(std::string_view device) {
  return device.starts_with("gfx950") ? 160 << 10 : 64 << 10;
}

} // namespace ingot::standin::amd
