// The formats of weight files. Each reader lists a file's weights, and touches none of their bytes.
#pragma once

#include "runtime/base/ElementType.h"
#include "runtime/base/InputFile.h"
#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ingot::runtime {

struct StoredWeight {
  std::string name;
  /// Repeated to fill `size`, if it is shorter.
  FileRange data = {};
  uint64_t size = 0;
  /// The `format::checksum` of `data`, if the file records one.
  std::optional<uint64_t> checksum = {};
  /// Absent where the format records none, or one that modules lack.
  std::optional<ElementType> type = {};
  std::vector<int64_t> shape = {};
  /// Why this one weight cannot be read. That matters only to a module that needs it.
  Status fault = {};
};

using Archive = std::vector<StoredWeight>;

/// Refuses a file with too many weights, or too long a name, before they take up memory.
Status checkLimits(uint64_t weightCount, uint64_t nameSize = 0);

/// Detects the format of `file` by its content.
StatusOr<Archive> readArchive(const Ref<InputFile> &file);

StatusOr<Archive> readSafetensors(const Ref<InputFile> &file);
/// Reads the index.json of a sharded checkpoint, and the headers of the shards that it lists.
StatusOr<Archive> readSafetensorsIndex(const Ref<InputFile> &index);
StatusOr<Archive> readGguf(const Ref<InputFile> &file);
StatusOr<Archive> readIrpa(const Ref<InputFile> &file);

/// Opens the file that `archive` refers to as `name`, which must be within the archive's directory.
StatusOr<Ref<InputFile>> openDataFile(const InputFile &archive, const std::string &name);

/// The failure of a file that breaks its format's rules.
Status damagedArchive(const std::string &why);

} // namespace ingot::runtime
