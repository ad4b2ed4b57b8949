#include "runtime/parameters/Parameters.h"

#include "runtime/base/Shape.h"
#include "runtime/format/FileLayout.h"

#include <cstring>
#include <memory>

namespace ingot::runtime {

static std::string describe(std::string_view scope, std::string_view name) {
  return concat("parameter ", quote(name), scope.empty() ? "" : " of scope " + quote(scope));
}

static bool isFloat(ElementType type) { return type >= ElementType::F16; }

/// A module may read any weight as bytes, or under a shape of another rank. What is left are the
/// mistakes that a size does not show: bf16 for f16, or a transposed matrix.
static Status checkFit(const StoredWeight &stored, const format::Parameter &wanted) {
  auto type = static_cast<ElementType>(wanted.element_type());
  std::vector<int64_t> shape(wanted.shape()->begin(), wanted.shape()->end());
  bool fits = stored.size == wanted.size_bytes();
  if (stored.type && (type != ElementType::I8 || sizeOf(*stored.type) == 1)) {
    fits &= isFloat(type) || isFloat(*stored.type) ? type == *stored.type
                                                   : sizeOf(type) == sizeOf(*stored.type);
    fits &= shape.size() != stored.shape.size() || shape == stored.shape;
  } else if (!stored.type && !stored.shape.empty()) {
    fits &= !isFloat(type);
  }
  if (fits)
    return {};
  return invalidArgument("the module needs ", spellType(type, shape), " (",
                         countOf(wanted.size_bytes(), "byte"), "), but the file holds ",
                         stored.type ? concat(spellType(*stored.type, stored.shape), " (",
                                              countOf(stored.size, "byte"), ')')
                                     : countOf(stored.size, "byte"));
}

/// Repeats `stored` to fill `size` bytes, and copies it only if it is shorter or misaligned.
static Ref<Blob> expandAndAlign(Ref<Blob> stored, uint64_t size, size_t alignment) {
  Bytes bytes = stored->bytes();
  if (bytes.size() == size && reinterpret_cast<uintptr_t>(bytes.data()) % alignment == 0)
    return stored;
  auto copy = std::make_shared<std::vector<std::byte>>(size);
  for (uint64_t offset = 0; offset < size; offset += bytes.size())
    std::memcpy(&(*copy)[offset], bytes.data(), bytes.size());
  return makeRef<Blob>(Bytes(*copy), [copy] {});
}

Status Parameters::addFile(const std::string &scope, const std::string &path, FileAccess access) {
  INGOT_TRY_ASSIGN(Ref<InputFile> file, InputFile::open(path, access));
  INGOT_TRY_ASSIGN(Archive archive, readArchive(file).within("cannot read ", quote(path)));
  Scope &target = scopes[scope];
  target.paths.push_back(path);
  for (StoredWeight &weight : archive) {
    std::string name = weight.name;
    target.weights.emplace(std::move(name), Found{std::move(weight), path});
  }
  return {};
}

Status Parameters::explainAbsence(std::string_view scope, std::string_view name) const {
  if (auto given = scopes.find(scope); given != scopes.end())
    return error(StatusCode::NotFound, describe(scope, name), " is not in ",
                 join(given->second.paths, " or ", quote));
  std::string path = "FILE";
  for (const auto &[otherScope, other] : scopes)
    if (auto found = other.weights.find(name); found != other.weights.end())
      path = found->second.path;
  return error(StatusCode::NotFound, describe(scope, name),
               " is kept outside the module; supply it with --parameters=", scope,
               scope.empty() ? "" : "=", path);
}

StatusOr<const StoredWeight *> Parameters::find(const format::Parameter &parameter) const {
  std::string_view scope = parameter.scope()->string_view();
  std::string_view name = parameter.name()->string_view();
  auto given = scopes.find(scope);
  if (given == scopes.end() || !given->second.weights.contains(name))
    return explainAbsence(scope, name);

  auto [first, end] = given->second.weights.equal_range(name);
  const auto &[stored, path] = first->second;
  if (auto second = std::next(first); second != end)
    return invalidArgument(describe(scope, name), " is in both ", quote(path), " and ",
                           quote(second->second.path), "; give only one of them");
  INGOT_TRY((stored.fault.ok() ? checkFit(stored, parameter) : stored.fault)
                .within(describe(scope, name), " in ", quote(path)));
  return &stored;
}

StatusOr<Ref<Blob>> Parameters::read(const format::Parameter &parameter) const {
  INGOT_TRY_ASSIGN(const StoredWeight *weight, find(parameter));
  INGOT_TRY_ASSIGN(Ref<Blob> stored, weight->data.read());
  if (Bytes bytes = stored->bytes();
      weight->checksum && *weight->checksum != format::checksum(bytes.data(), bytes.size()))
    return invalidArgument(describe(parameter.scope()->string_view(), weight->name), " in ",
                           quote(weight->data.file->path()),
                           " does not match its checksum; copy or export the file again, or, if "
                           "the weight was edited, save the file without its metadata");
  return expandAndAlign(std::move(stored), weight->size,
                        sizeOf(static_cast<ElementType>(parameter.element_type())));
}

} // namespace ingot::runtime
