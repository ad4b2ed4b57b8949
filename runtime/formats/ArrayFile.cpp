#include "runtime/formats/ArrayFile.h"

#include "runtime/base/ByteReader.h"
#include "runtime/base/File.h"
#include "runtime/formats/Npy.h"
#include "runtime/formats/Npz.h"
#include "runtime/formats/OnnxTensor.h"

#include <algorithm>
#include <optional>

namespace ingot::runtime {

static StatusOr<Array> readFromArchive(Bytes file, std::optional<std::string_view> named,
                                       const Recipient &recipient) {
  INGOT_TRY_ASSIGN(std::vector<NpzMember> members, listNpz(file));
  auto find = [&](std::string_view name) {
    return std::ranges::find(members, name, &NpzMember::name);
  };
  auto member = find(named.value_or(recipient.name));
  if (member == members.end() && !named) {
    // numpy.savez numbers the arrays that it is given without names.
    bool isSole = members.size() == 1 && !recipient.sharesArchive;
    member = isSole ? members.begin() : find(concat("arr_", recipient.position));
  }
  if (member != members.end())
    return readNpzMember(*member);
  if (members.empty())
    return invalidArgument("it is a zip archive with no .npy file in it");
  return invalidArgument(
      "it has no array ", quote(named.value_or(recipient.name)), "; name one of ",
      join(members, ", ", [](const NpzMember &other) { return quote(other.name); }),
      ", as in @FILE.npz:NAME");
}

static StatusOr<Array> parseAny(Bytes file, const std::string &path,
                                std::optional<std::string_view> member,
                                const Recipient &recipient) {
  std::string_view text = asText(file);
  if (text.starts_with("version https://git-lfs"))
    return invalidArgument("it is a Git LFS pointer; run 'git lfs pull'");
  if (text.starts_with("PK"))
    return readFromArchive(file, member, recipient);
  // A protocol buffer has no magic.
  return path.ends_with(".pb") ? parseOnnxTensor(file) : parseNpy(file);
}

StatusOr<Array> readArrayFile(const std::string &path, const Recipient &recipient) {
  constexpr std::string_view marker = ".npz:";
  std::string name = path;
  std::optional<std::string_view> member;
  if (size_t found = path.find(marker); found != std::string::npos) {
    name.resize(found + marker.size() - 1);
    member = std::string_view(path).substr(found + marker.size());
  }
  INGOT_TRY_ASSIGN(Ref<Blob> file, mapFile(name));
  return parseAny(file->bytes(), name, member, recipient).within("cannot read ", quote(name));
}

Status writeArrayFile(const std::string &path, const Array &array) {
  if (path.ends_with(".pb"))
    return writeOnnxTensor(path, array);
  return path.ends_with(".bin") ? writeFile(path, {array.data}) : writeNpy(path, array);
}

} // namespace ingot::runtime
