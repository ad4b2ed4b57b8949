#include "runtime/module/Module.h"

#include "runtime/module/ForeignFile.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ingot::runtime {

static_assert(static_cast<size_t>(format::ElementType::MAX) + 1 == elementTypeCount);

Module::Module(Ref<Blob> file, std::string subject)
    : file(std::move(file)), subjectName(std::move(subject)) {}

/// Also true of a file that ends inside the magic number.
static bool startsWithMagic(Bytes bytes) {
  size_t compared = std::min(bytes.size(), format::magic.size());
  return !bytes.empty() && std::memcmp(bytes.data(), format::magic.data(), compared) == 0;
}

StatusOr<Ref<Module>> Module::open(const std::string &path, FileAccess access) {
  INGOT_TRY_ASSIGN(Ref<InputFile> file, InputFile::open(path, access));
  // A file of another format may be huge, and its prefix is enough to reject it.
  INGOT_TRY_ASSIGN(Ref<Blob> contents, FileRange::whole(file).read(foreignFilePrefixSize));
  if (startsWithMagic(contents->bytes())) {
    INGOT_TRY_ASSIGN(contents, FileRange::whole(file).read());
  }
  return load(std::move(contents), quote(path));
}

StatusOr<Ref<Module>> Module::load(Ref<Blob> file, std::string subject) {
  auto module = Ref<Module>::adopt(new Module(std::move(file), std::move(subject)));
  INGOT_TRY(module->readPreamble());
  INGOT_TRY(module->readHeader());
  INGOT_TRY(module->verifyConstants());
  return module;
}

Status Module::corrupt(std::string_view why) const {
  return invalidModule(subjectName, " is corrupt: ", why, "; copy or compile it again");
}

Status Module::readPreamble() {
  Bytes bytes = file->bytes();
  if (!startsWithMagic(bytes))
    return invalidModule(subjectName, ' ', explainForeignFile(bytes));

  auto truncated = [&](std::string_view bound, uint64_t size) {
    return invalidModule(subjectName, " is truncated: it has ", countOf(bytes.size(), "byte"),
                         " of ", bound, size, "; copy or compile it again");
  };
  if (bytes.size() < sizeof(preamble))
    return truncated("at least ", sizeof(preamble));
  std::memcpy(&preamble, bytes.data(), sizeof(preamble));
  if (preamble.version > format::version)
    return invalidModule(subjectName, " has format version ", preamble.version,
                         ", but this runtime reads up to version ", format::version,
                         "; update the runtime, or compile with the ingot-compile that matches it");
  if (preamble.version == 0 || preamble.headerSize >= FLATBUFFERS_MAX_BUFFER_SIZE ||
      preamble.constantsSize > INT64_MAX)
    return corrupt("its preamble is invalid");
  // Anything after the end is ignored, so that a module can be padded or embedded.
  if (bytes.size() < preamble.getFileSize())
    return truncated("", preamble.getFileSize());
  return {};
}

Status Module::readHeader() {
  const auto *data = reinterpret_cast<const uint8_t *>(file->bytes().data()) + sizeof(preamble);
  if (preamble.computeChecksum(data) != preamble.headerChecksum)
    return corrupt("the checksum of its header is wrong");
  if (std::any_of(data + preamble.headerSize,
                  data + preamble.getConstantsOffset() - sizeof(preamble), std::identity()))
    return corrupt("the padding after its header is not zeros");
  // A table takes at least 4 bytes, so this limit only stops a header that shares them.
  constexpr unsigned maxDepth = 16;
  flatbuffers::Verifier verifier(data, preamble.headerSize, maxDepth, preamble.headerSize);
  if (!format::VerifyModuleBuffer(verifier))
    return corrupt("its header is malformed");
  root = format::GetModule(data);

  for (const format::Device *device : *root->devices())
    if (device->variants()->size() == 0)
      return corrupt(concat("device ", quote(device->name()->string_view()), " has no target"));
  if (root->parameters())
    for (const format::Parameter *parameter : *root->parameters())
      if (parameter->element_type() > format::ElementType::MAX)
        return corrupt("a parameter has an unknown element type");
  auto isKnown = [&](const format::TensorSpec *spec) {
    return spec->element_type() <= format::ElementType::MAX &&
           spec->device() < root->devices()->size();
  };
  if (root->state())
    for (const format::State *state : *root->state())
      if (!isKnown(state->tensor()))
        return corrupt("its state has an unknown element type or device");
  for (const format::EntryPoint *entry : *root->entry_points()) {
    for (const auto *specs : {entry->arguments(), entry->results()})
      for (const format::TensorSpec *spec : *specs)
        if (!isKnown(spec))
          return corrupt(concat("the signature of ", quote(entry->name()->string_view()),
                                " has an unknown element type or device"));
    if (entry->peak_memory() && entry->peak_memory()->size() != root->devices()->size())
      return corrupt(concat("the peak memory of ", quote(entry->name()->string_view()),
                            " is not given for each device"));
    functions.emplace_back(*entry);
  }
  return {};
}

Bytes Module::constants() const {
  return file->bytes().subspan(preamble.getConstantsOffset(), preamble.constantsSize);
}

Status Module::verifyConstants() const {
  Bytes pool = constants();
  uint64_t recorded = 0;
  std::memcpy(&recorded, pool.data() + pool.size(), sizeof(recorded));
  if (format::checksum(pool.data(), pool.size()) != recorded)
    return corrupt("the checksum of its constants is wrong");
  return {};
}

StatusOr<size_t> Module::findFunction(std::optional<std::string_view> name) const {
  auto nameOf = [](const Signature &function) {
    return function.entryPoint().name()->string_view();
  };
  if (!name && functions.size() == 1)
    return size_t{0};
  auto found = std::ranges::find(functions, name.value_or("main"), nameOf);
  if (found != functions.end())
    return static_cast<size_t>(found - functions.begin());

  if (functions.empty())
    return error(StatusCode::NotFound, subjectName, " has no functions");
  return error(StatusCode::NotFound, subjectName, " has no function ", quote(name.value_or("main")),
               "; name one of ", join(functions, ", ", [&](const Signature &function) {
                 return quote(nameOf(function));
               }));
}

} // namespace ingot::runtime
