#pragma once

#include "runtime/base/Blob.h"
#include "tools/ingot-pjrt/Table.h"

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <string>
#include <string_view>

namespace ingot::pjrt {

/// A folder of compiled modules, which any number of processes may share. It is only ever an aid:
/// whatever goes wrong with it, the program is compiled.
class ModuleCache {
public:
  /// Until this is called, or with an empty `folder`, the cache keeps nothing.
  void open(std::string_view folder, uint64_t limit);

  /// Null unless there is an entry, and all its checksums hold.
  Handle<ingot_module_t> load(const std::string &key) const;
  /// Replaces the entry in one step.
  void store(const std::string &key, runtime::Bytes module);

private:
  std::filesystem::path getPath(const std::string &key) const;
  /// Removes what was used longest ago, until no more than `bytes` are left.
  void trim(uint64_t bytes) const;

  std::filesystem::path folder;
  uint64_t limit = 0;
  std::mutex mutex;
  /// What may be stored before the folder has to be measured again.
  uint64_t room = 0;
};

/// A digest of all that decides a module's bytes. The pieces may be of any length.
std::string makeKey(std::span<const std::string_view> pieces);

} // namespace ingot::pjrt
