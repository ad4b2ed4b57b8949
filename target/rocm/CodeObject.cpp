#include "target/rocm/CodeObject.h"

#include "target/toolchain/Toolchain.h"

#include "llvm/BinaryFormat/MsgPackDocument.h"
#include "llvm/ObjCopy/CommonConfig.h"
#include "llvm/ObjCopy/ELF/ELFConfig.h"
#include "llvm/ObjCopy/ELF/ELFObjcopy.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/EndianStream.h"

using namespace llvm;

namespace ingot::rocm {

using target::KernelObject;
using target::Resources;

static constexpr StringLiteral kKernelsKey = "amdhsa.kernels";

/// Adds the kernels that an object describes to `metadata`, which then points into `elf`.
static Error readMetadata(StringRef elf, msgpack::Document &metadata) {
  auto file = object::ELF64LEFile::create(elf);
  auto sections = file ? file->sections() : file.takeError();
  if (!sections)
    return sections.takeError();
  auto appendKernels = [](msgpack::DocNode *known, msgpack::DocNode, msgpack::DocNode key) {
    bool isKernels = key.isString() && key.getString() == kKernelsKey;
    return isKernels ? static_cast<int>(known->getArray().size()) : 0;
  };
  bool isRead = false;
  for (const auto &section : *sections) {
    if (section.sh_type != ELF::SHT_NOTE)
      continue;
    Error error = Error::success();
    for (const auto &note : file->notes(section, error))
      if (note.getType() == ELF::NT_AMDGPU_METADATA)
        isRead = metadata.readFromBlob(note.getDescAsStringRef(section.sh_addralign),
                                       /*Multi=*/false, appendKernels);
    if (error)
      return error;
  }
  return isRead ? Error::success() : createStringError("its code object has no metadata");
}

Expected<Resources> readResources(const KernelObject &object) {
  msgpack::Document metadata;
  if (Error error = readMetadata(object.code, metadata))
    return error;
  msgpack::MapDocNode kernel = metadata.getRoot().getMap()[kKernelsKey].getArray()[0].getMap();
  auto get = [&](StringRef key) { return static_cast<int64_t>(kernel[key].getUInt()); };
  return Resources{.workgroupSize = get(".max_flat_workgroup_size"),
                   .workgroupMemoryBytes = get(".group_segment_fixed_size"),
                   .argumentBytes = get(".kernarg_segment_size"),
                   .registers = get(".vgpr_count"),
                   .stackBytes = get(".private_segment_fixed_size"),
                   .occupancy = object.occupancy,
                   .hasUnboundedStack = kernel[".uses_dynamic_stack"].getBool()};
}

static std::string makeNote(msgpack::Document &metadata) {
  constexpr StringLiteral kOwner = "AMDGPU";
  std::string description;
  metadata.writeToBlob(description);
  std::string note;
  raw_string_ostream os(note);
  for (size_t word : {kOwner.size() + 1, description.size(), size_t{ELF::NT_AMDGPU_METADATA}})
    support::endian::write<uint32_t>(os, word, endianness::little);
  for (const std::string &field : {kOwner.str() + '\0', description}) {
    os << field;
    os.write_zeros(offsetToAlignment(field.size(), Align(4)));
  }
  return note;
}

using SectionList = decltype(objcopy::CommonConfig::AddSection);

/// A copy of `elf` in which a section has been added or replaced, as `edit` says.
static Expected<std::string> withSection(StringRef elf, SectionList objcopy::CommonConfig::*edit,
                                         StringRef name, StringRef contents) {
  auto file = object::ELF64LEObjectFile::create({elf, ""});
  if (!file)
    return file.takeError();
  objcopy::CommonConfig config;
  (config.*edit).emplace_back(name, MemoryBuffer::getMemBufferCopy(contents));
  std::string copy;
  raw_string_ostream os(copy);
  if (Error error = objcopy::elf::executeObjcopyOnBinary(config, objcopy::ELFConfig(), *file, os))
    return error;
  return copy;
}

Expected<std::string> linkCodeObject(ArrayRef<KernelObject> objects) {
  msgpack::Document metadata;
  std::string bitcode;
  raw_string_ostream os(bitcode);
  for (const KernelObject &object : objects) {
    if (Error error = readMetadata(object.code, metadata))
      return error;
    if (!object.bitcode.empty()) {
      support::endian::write<uint64_t>(os, object.bitcode.size(), endianness::little);
      os << object.bitcode;
    }
  }

  // The format has one note for all kernels, and lld would only put the objects' notes in a row.
  std::vector<std::string> inputs;
  for (const KernelObject &object : objects) {
    std::string note = inputs.empty() ? makeNote(metadata) : "";
    if (Error error = withSection(object.code, &objcopy::CommonConfig::UpdateSection, ".note", note)
                          .moveInto(inputs.emplace_back()))
      return error;
  }
  Expected<std::string> linked = target::linkSharedObject(inputs);
  if (!linked || bitcode.empty())
    return linked;
  return withSection(*linked, &objcopy::CommonConfig::AddSection, ".ingot.bitcode", bitcode);
}

} // namespace ingot::rocm
