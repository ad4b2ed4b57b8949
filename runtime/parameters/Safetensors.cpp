// The length of a JSON header, the header, and the data to which its offsets refer.
#include "runtime/base/ByteReader.h"
#include "runtime/base/ParseNumber.h"
#include "runtime/base/Shape.h"
#include "runtime/format/ParameterChecksums.h"
#include "runtime/parameters/Archives.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <map>

namespace ingot::runtime {

using Json = nlohmann::json;

/// By ElementType.
static constexpr std::array<std::string_view, elementTypeCount> typeNames = {
    "BOOL", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16", "BF16", "F32", "F64"};

/// The format's own limit.
static constexpr size_t longestHeader = 100'000'000;
static constexpr int deepestHeader = 16;

/// Each bracket would cost the parser an allocation.
static bool nestsTooDeeply(std::string_view json) {
  int depth = 0;
  bool isInString = false;
  for (size_t at = 0; at < json.size() && depth <= deepestHeader; ++at) {
    char letter = json[at];
    isInString ^= letter == '"';
    if (isInString)
      at += letter == '\\';
    else
      depth += (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
  }
  return depth > deepestHeader;
}

static std::optional<std::vector<int64_t>> readCounts(const Json &entry, const char *key) {
  auto list = entry.find(key);
  if (list == entry.end() || !list->is_array())
    return std::nullopt;
  std::vector<int64_t> counts;
  for (const Json &count : *list)
    if (!count.is_number_unsigned() || counts.emplace_back(count.get<int64_t>()) < 0)
      return std::nullopt;
  return counts;
}

static StatusOr<StoredWeight> readEntry(const std::string &name, const Json &entry,
                                        const FileRange &data) {
  auto shape = readCounts(entry, "shape");
  auto range = readCounts(entry, "data_offsets");
  auto dtype = entry.find("dtype");
  if (!shape || !range || range->size() != 2 || dtype == entry.end() || !dtype->is_string())
    return damagedArchive(concat("the entry for ", quote(name), " is malformed"));

  INGOT_TRY(checkRank(shape->size()));
  std::optional<FileRange> bytes = data.slice(range->front(), range->back() - range->front());
  if (!bytes)
    return damagedArchive(concat(quote(name), " lies outside the file"));
  StoredWeight weight{.name = name, .data = *bytes, .size = bytes->size, .shape = *shape};
  const auto *known = std::ranges::find(typeNames, dtype->get<std::string_view>());
  if (known == typeNames.end())
    return weight;
  weight.type = static_cast<ElementType>(known - typeNames.begin());
  if (auto size = denseByteSize(*weight.type, *shape); !size.ok() || *size != weight.size)
    return damagedArchive(concat("the size of ", quote(name), " does not match its shape"));
  return weight;
}

static StatusOr<Json> parseHeader(const FileRange &range) {
  if (range.size > longestHeader)
    return invalidArgument("its header has ", range.size, " bytes, and the limit is ",
                           longestHeader);
  INGOT_TRY_ASSIGN(Ref<Blob> bytes, range.read());
  std::string_view text = asText(bytes->bytes());
  if (nestsTooDeeply(text))
    return damagedArchive(concat("its header nests over ", deepestHeader, " deep"));
  Json header = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!header.is_object())
    return damagedArchive("its header is not a whole JSON object");
  return header;
}

static Status readChecksum(const Json &metadata, StoredWeight &weight) {
  auto entry = metadata.find(concat(format::parameterChecksumPrefix, weight.name));
  if (entry == metadata.end())
    return {};
  if (!entry->is_string() ||
      parseNumber(entry->get<std::string_view>(), weight.checksum.emplace()) != std::errc())
    return damagedArchive(concat("the checksum of ", quote(weight.name), " is not a number"));
  return {};
}

StatusOr<Archive> readSafetensors(const Ref<InputFile> &file) {
  FileRange contents = FileRange::whole(file);
  INGOT_TRY_ASSIGN(Ref<Blob> prefix, contents.read(sizeof(uint64_t)));
  std::optional<FileRange> headerRange =
      contents.slice(sizeof(uint64_t), ByteReader(prefix->bytes()).read<uint64_t>());
  if (!headerRange)
    return damagedArchive("it ends inside its header");
  INGOT_TRY_ASSIGN(Json header, parseHeader(*headerRange));
  Json metadata = std::move(header["__metadata__"]);
  header.erase("__metadata__");
  FileRange data = contents.dropFront(sizeof(uint64_t) + headerRange->size);

  Archive archive;
  for (const auto &[name, entry] : header.get_ref<const Json::object_t &>()) {
    INGOT_TRY(checkLimits(archive.size() + 1, name.size()));
    INGOT_TRY_ASSIGN(StoredWeight weight, readEntry(name, entry, data));
    INGOT_TRY(readChecksum(metadata, weight));
    archive.push_back(std::move(weight));
  }
  return archive;
}

using WeightsByName = std::map<std::string, StoredWeight>;

static StatusOr<WeightsByName> readShard(const InputFile &index, const std::string &shardName) {
  INGOT_TRY_ASSIGN(Ref<InputFile> file, openDataFile(index, shardName));
  INGOT_TRY_ASSIGN(Archive archive, readSafetensors(file).within("shard ", quote(shardName)));
  WeightsByName weights;
  for (const StoredWeight &weight : archive)
    weights.emplace(weight.name, weight);
  return weights;
}

StatusOr<Archive> readSafetensorsIndex(const Ref<InputFile> &index) {
  INGOT_TRY_ASSIGN(Json root, parseHeader(FileRange::whole(index)));
  const Json &weightMap = root["weight_map"];
  if (!weightMap.is_object())
    return invalidArgument("the JSON has no 'weight_map' object, so it is not a safetensors index");

  Archive archive;
  std::map<std::string, StatusOr<WeightsByName>> shards;
  for (const auto &[name, entry] : weightMap.get_ref<const Json::object_t &>()) {
    INGOT_TRY(checkLimits(archive.size() + 1, name.size()));
    if (!entry.is_string())
      return damagedArchive(concat("the shard of ", quote(name), " is not a file name"));
    const auto &shardName = entry.get_ref<const std::string &>();
    if (!shards.contains(shardName))
      shards.emplace(shardName, readShard(*index, shardName));

    // An unreadable shard fails only its own weights, since an MPI rank may not need them.
    const StatusOr<WeightsByName> &shard = shards.at(shardName);
    if (!shard.ok())
      archive.push_back({.name = name, .fault = shard.status()});
    else if (auto weight = shard->find(name); weight != shard->end())
      archive.push_back(weight->second);
    else
      archive.push_back({.name = name,
                         .fault = error(StatusCode::NotFound, "shard ", quote(shardName),
                                        " does not contain it")});
  }
  return archive;
}

} // namespace ingot::runtime
