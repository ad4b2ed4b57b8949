// A chain of headers, each with a table of entries, their names and their storage. It records no
// shapes or types.
#include "runtime/base/ByteReader.h"
#include "runtime/parameters/Archives.h"

#include <map>
#include <vector>

namespace ingot::runtime {
namespace {

enum class EntryType : uint32_t { Skip, Splat, Data, External }; // NOLINT(performance-enum-size)

// Byte offsets in a header, and in an entry.
constexpr uint64_t nextHeaderField = 16;
constexpr uint64_t entryCountField = 32;
constexpr uint64_t nameField = 20;
constexpr uint64_t contentsField = 60;

constexpr uint64_t entryAlignment = 16;
constexpr uint64_t patternCapacity = 16;

/// Covers every field that is read from a header or an entry.
constexpr uint64_t maxRecordSize = 128;

/// Reads an offset and a length from `fields`, and returns that range of `region`, if it has one.
std::optional<FileRange> readRange(ByteReader &fields, const FileRange &region) {
  auto offset = fields.read<uint64_t>();
  auto length = fields.read<uint64_t>();
  return fields.ok() ? region.slice(offset, length) : std::nullopt;
}

class IrpaReader {
public:
  explicit IrpaReader(const Ref<InputFile> &file) : file(file) {}

  StatusOr<Archive> read() {
    // All the headers come first, so that too many entries are rejected before any is read.
    FileRange rest = FileRange::whole(file);
    for (uint64_t next = 1; next != 0; rest = rest.dropFront(next)) {
      INGOT_TRY_ASSIGN(next, readHeader(rest));
    }
    for (const Section &section : sections)
      INGOT_TRY(readEntries(section));
    return std::move(archive);
  }

private:
  struct Section {
    uint64_t entryCount;
    FileRange table, metadata, storage;
  };

  /// Returns the offset of the next header.
  StatusOr<uint64_t> readHeader(const FileRange &section) {
    INGOT_TRY_ASSIGN(Ref<Blob> record, section.read(maxRecordSize));
    ByteReader header(record->bytes());
    if (asText(header.take(4)) != "IRPA")
      return damagedArchive("a header is missing");
    if (auto major = header.read<uint16_t>(); major != 0)
      return invalidArgument("it has IRPA version ", major, ", and only 0 is known");
    auto next = header.at(nextHeaderField).read<uint64_t>();
    auto count = header.at(entryCountField).read<uint64_t>();
    std::optional<FileRange> table = readRange(header, section);
    std::optional<FileRange> metadata = readRange(header, section);
    std::optional<FileRange> storage = readRange(header, section);
    if (!table || !metadata || !storage)
      return damagedArchive("it ends before its data does");

    // Sections may share a table, so a small file can list any number of entries.
    INGOT_TRY(checkLimits(count));
    INGOT_TRY(checkLimits(entryCount += count));
    if (count > 0)
      sections.push_back({count, *table, *metadata, *storage});
    return next;
  }

  Status readEntries(const Section &section) {
    FileRange rest = section.table;
    for (uint64_t index = 0; index < section.entryCount; ++index) {
      INGOT_TRY_ASSIGN(Ref<Blob> record, rest.read(sizeof(uint64_t)));
      std::optional<FileRange> entry = rest.slice(0, ByteReader(record->bytes()).read<uint64_t>());
      if (!entry)
        return reportEntryOutOfBounds();
      INGOT_TRY(readEntry(*entry, section.metadata, section.storage));
      rest = rest.dropFront((entry->size + entryAlignment - 1) / entryAlignment * entryAlignment);
    }
    return {};
  }

  Status reportEntryOutOfBounds() const {
    return damagedArchive(concat("entry ", archive.size(), " lies outside its section"));
  }

  StatusOr<std::string> readName(ByteReader &entry, const FileRange &metadata) const {
    std::optional<FileRange> range = readRange(entry, metadata);
    if (!range)
      return reportEntryOutOfBounds();
    INGOT_TRY(checkLimits(1, range->size));
    INGOT_TRY_ASSIGN(Ref<Blob> name, range->read());
    return std::string(asText(name->bytes()));
  }

  Status readEntry(const FileRange &range, const FileRange &metadata, const FileRange &storage) {
    INGOT_TRY_ASSIGN(Ref<Blob> record, range.read(maxRecordSize));
    ByteReader entry(record->bytes());
    auto type = entry.at(sizeof(uint64_t)).read<EntryType>();
    if (entry.ok() && type == EntryType::Skip)
      return {};
    StoredWeight weight;
    INGOT_TRY_ASSIGN(weight.name, readName(entry.at(nameField), metadata));
    entry.at(contentsField);

    if (type == EntryType::Splat) {
      weight.size = entry.read<uint64_t>();
      weight.data = range.dropFront(entry.position());
      entry.take(patternCapacity);
      weight.data.size = entry.read<uint8_t>();
      if (weight.data.size > patternCapacity)
        return reportEntryOutOfBounds();
      if (weight.data.size == 0 || weight.size % weight.data.size != 0)
        weight.fault = damagedArchive("its pattern does not fill it");
    } else if (type == EntryType::Data) {
      std::optional<FileRange> data = readRange(entry, storage);
      if (!data)
        return reportEntryOutOfBounds();
      weight.data = *data;
      weight.size = data->size;
    } else if (type == EntryType::External) {
      INGOT_TRY_ASSIGN(std::string fileName, readName(entry, metadata));
      weight.fault = readExternal(fileName, entry, weight);
    } else {
      weight.fault =
          invalidArgument("its entry has the unknown type ", static_cast<uint32_t>(type));
    }
    if (!entry.ok())
      return reportEntryOutOfBounds();
    archive.push_back(std::move(weight));
    return {};
  }

  Status readExternal(const std::string &fileName, ByteReader &entry, StoredWeight &weight) {
    Ref<InputFile> &dataFile = dataFiles[fileName];
    if (!dataFile) {
      INGOT_TRY_ASSIGN(dataFile, openDataFile(*file, fileName));
    }
    std::optional<FileRange> data = readRange(entry, FileRange::whole(dataFile));
    if (!data)
      return invalidArgument("its data file, ", quote(fileName), ", is too short");
    weight.data = *data;
    weight.size = data->size;
    return {};
  }

  Ref<InputFile> file;
  std::map<std::string, Ref<InputFile>> dataFiles;
  uint64_t entryCount = 0;
  std::vector<Section> sections;
  Archive archive;
};

} // namespace

StatusOr<Archive> readIrpa(const Ref<InputFile> &file) { return IrpaReader(file).read(); }

} // namespace ingot::runtime
