#include "runtime/parameters/Archives.h"

#include "runtime/base/ByteReader.h"

#include <filesystem>

namespace ingot::runtime {

Status damagedArchive(const std::string &why) {
  return invalidArgument("it is truncated or damaged: ", why, "; download or save it again");
}

Status checkLimits(uint64_t weightCount, uint64_t nameSize) {
  constexpr uint64_t mostWeights = 1'000'000, longestName = 1024;
  if (weightCount > mostWeights)
    return invalidArgument("it lists over ", mostWeights,
                           " weights, which is the limit for a file");
  if (nameSize > longestName)
    return invalidArgument("a name in it has ", nameSize, " bytes, and the limit is ", longestName);
  return {};
}

StatusOr<Archive> readArchive(const Ref<InputFile> &file) {
  constexpr uint64_t prefixSize = 64;
  INGOT_TRY_ASSIGN(Ref<Blob> prefix, FileRange::whole(file).read(prefixSize));
  std::string_view text = asText(prefix->bytes());
  if (text.starts_with("GGUF"))
    return readGguf(file);
  if (text.starts_with("IRPA"))
    return readIrpa(file);
  // Safetensors has no magic: a length, whose high byte is zero, and then a JSON object.
  if (text.size() > sizeof(uint64_t) && text[7] == '\0' && text[8] == '{')
    return readSafetensors(file);
  if (size_t start = text.find_first_not_of(" \t\r\n");
      start != std::string_view::npos && text[start] == '{')
    return readSafetensorsIndex(file);

  if (text.starts_with("version https://git-lfs"))
    return invalidArgument("it is a Git LFS pointer; run 'git lfs pull'");
  if (text.starts_with("PK\3\4") || text.starts_with("\x80\x02"))
    return invalidArgument("it is a PyTorch checkpoint or another zip archive; save the weights "
                           "as .safetensors");
  return invalidArgument("it is not a .safetensors, .gguf or .irpa file");
}

StatusOr<Ref<InputFile>> openDataFile(const InputFile &archive, const std::string &name) {
  namespace fs = std::filesystem;
  fs::path relative = fs::path(name).lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == "..")
    return invalidArgument("its data file, ", quote(name), ", is outside the archive's folder");
  fs::path path = fs::path(archive.path()).parent_path() / relative;
  if (std::error_code ignored; !fs::is_regular_file(path, ignored))
    return error(StatusCode::NotFound, "its data file, ", quote(name),
                 ", is not beside the archive");
  return InputFile::open(path, archive.access());
}

} // namespace ingot::runtime
