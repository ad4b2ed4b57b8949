// Counts, typed metadata, a list of tensors, and their data at an aligned offset.
#include "runtime/base/ByteReader.h"
#include "runtime/base/Shape.h"
#include "runtime/parameters/Archives.h"

#include <algorithm>
#include <array>

namespace ingot::runtime {
namespace {

using enum ElementType;

/// A quantized type stores blocks of elements, which a module reads as bytes.
struct Encoding {
  uint32_t code;
  uint32_t blockElements;
  uint32_t blockBytes;
  std::optional<ElementType> type = {};
};

constexpr auto encodings = std::to_array<Encoding>({
    {0, 1, 4, F32},  {1, 1, 2, F16}, {2, 32, 18},      {3, 32, 20},     {6, 32, 22},
    {7, 32, 24},     {8, 32, 34},    {10, 256, 84},    {11, 256, 110},  {12, 256, 144},
    {13, 256, 176},  {14, 256, 210}, {15, 256, 292},   {16, 256, 66},   {17, 256, 74},
    {18, 256, 98},   {19, 256, 50},  {20, 32, 18},     {21, 256, 110},  {22, 256, 82},
    {23, 256, 136},  {24, 1, 1, I8}, {25, 1, 2, I16},  {26, 1, 4, I32}, {27, 1, 8, I64},
    {28, 1, 8, F64}, {29, 256, 56},  {30, 1, 2, BF16}, {34, 256, 54},   {35, 256, 66},
    {39, 32, 17},    {40, 64, 36},   {41, 128, 18},
});

constexpr uint32_t uint32Value = 4;
constexpr uint32_t stringValue = 8;
constexpr uint32_t arrayValue = 9;
/// By a metadata value's type. Strings and arrays give their own sizes.
constexpr std::array<uint8_t, 13> valueBytes = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};

std::string_view readString(ByteReader &reader) {
  return asText(reader.take(reader.read<uint64_t>()));
}

bool skipValue(ByteReader &reader, uint32_t type, int depth = 0) {
  constexpr int deepest = 16;
  if (type >= valueBytes.size() || depth > deepest)
    return false;
  if (type == arrayValue) {
    auto itemType = reader.read<uint32_t>();
    for (auto left = reader.read<uint64_t>(); left > 0; --left)
      if (!skipValue(reader, itemType, depth + 1))
        return false;
  }
  reader.take(type == stringValue ? reader.read<uint64_t>() : valueBytes[type]);
  return reader.ok();
}

/// Returns the alignment of the data.
StatusOr<uint32_t> readMetadata(ByteReader &reader, uint64_t count) {
  uint32_t alignment = 32;
  for (; count > 0; --count) {
    std::string_view key = readString(reader);
    auto type = reader.read<uint32_t>();
    if (key == "general.alignment" && type == uint32Value)
      alignment = reader.read<uint32_t>();
    else if (!skipValue(reader, type))
      return damagedArchive("its metadata is malformed");
  }
  if (alignment == 0)
    return damagedArchive("its alignment is 0");
  return alignment;
}

/// Reads all of a tensor's description but its offset.
StatusOr<StoredWeight> readTensor(ByteReader &reader) {
  std::string_view name = readString(reader);
  auto rank = reader.read<uint32_t>();
  INGOT_TRY(checkLimits(1, name.size()));
  INGOT_TRY(checkRank(rank));
  StoredWeight weight{.name = std::string(name)};
  int64_t elements = 1;
  bool overflows = false;
  for (; rank > 0; --rank) {
    int64_t extent = weight.shape.emplace_back(reader.read<int64_t>());
    overflows |= extent < 0 || __builtin_mul_overflow(elements, extent, &elements);
  }
  // The file lists the innermost dimension first.
  std::ranges::reverse(weight.shape);

  auto code = reader.read<uint32_t>();
  const auto *encoding = std::ranges::find(encodings, code, &Encoding::code);
  if (encoding == encodings.end()) {
    weight.fault = invalidArgument("its GGML type, ", code, ", is unknown");
    return weight;
  }
  weight.type = encoding->type;
  if (overflows || elements % encoding->blockElements != 0 ||
      __builtin_mul_overflow(elements / encoding->blockElements, encoding->blockBytes,
                             &weight.size))
    return damagedArchive(concat("the shape of ", quote(weight.name), " is impossible"));
  return weight;
}

/// `reader` is over a prefix of `file`.
StatusOr<Archive> readHeader(ByteReader &reader, const FileRange &file) {
  auto version = reader.at(4).read<uint32_t>();
  if (reader.ok() && version != 2 && version != 3)
    return invalidArgument("it has GGUF version ", version,
                           ", and only little-endian versions 2 and 3 are known");
  auto count = reader.read<uint64_t>();
  INGOT_TRY(checkLimits(count));
  INGOT_TRY_ASSIGN(uint32_t alignment, readMetadata(reader, reader.read<uint64_t>()));

  Archive archive;
  std::vector<uint64_t> offsets;
  for (; count > 0 && reader.ok(); --count) {
    INGOT_TRY_ASSIGN(archive.emplace_back(), readTensor(reader));
    offsets.push_back(reader.read<uint64_t>());
  }
  if (!reader.ok())
    return damagedArchive("it ends inside its header");

  uint64_t start = reader.position() + (alignment - reader.position() % alignment) % alignment;
  std::optional<FileRange> data = file.slice(start, file.size - start);
  for (size_t index = 0; index < archive.size(); ++index) {
    StoredWeight &weight = archive[index];
    std::optional<FileRange> bytes = data ? data->slice(offsets[index], weight.size) : std::nullopt;
    if (!bytes)
      return damagedArchive(concat(quote(weight.name), " lies outside the file"));
    weight.data = *bytes;
  }
  return archive;
}

} // namespace

StatusOr<Archive> readGguf(const Ref<InputFile> &file) {
  // The format does not record the header's size, so the prefix grows until it holds the header.
  constexpr uint64_t maxHeaderSize = uint64_t{1} << 30;
  FileRange contents = FileRange::whole(file);
  for (uint64_t prefixSize = 1 << 20; prefixSize <= maxHeaderSize; prefixSize *= 4) {
    INGOT_TRY_ASSIGN(Ref<Blob> prefix, contents.read(prefixSize));
    ByteReader reader(prefix->bytes());
    StatusOr<Archive> archive = readHeader(reader, contents);
    if (reader.ok() || prefixSize >= contents.size)
      return archive;
  }
  return damagedArchive(concat("its header exceeds the limit of ", maxHeaderSize, " bytes"));
}

} // namespace ingot::runtime
