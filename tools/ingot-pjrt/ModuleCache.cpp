#include "tools/ingot-pjrt/ModuleCache.h"

#include "runtime/base/File.h"

#include <algorithm>
#include <system_error>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace ingot::pjrt {

namespace fs = std::filesystem;

constexpr std::string_view digits = "0123456789abcdef";
constexpr size_t keyLength = 2 * sizeof(XXH128_canonical_t);
constexpr std::string_view extension = ".ingot";

/// Small entries count for more than their size, which bounds their number too.
static uint64_t getCost(uint64_t size) { return std::max<uint64_t>(size, 64 << 10); }

/// Also true of a draft that a killed process left. Other files are never removed.
static bool isEntry(std::string_view name) {
  return name.find_first_not_of(digits) == keyLength &&
         name.substr(keyLength).starts_with(extension);
}

std::string makeKey(std::span<const std::string_view> pieces) {
  std::vector<XXH128_hash_t> parts;
  for (std::string_view piece : pieces)
    parts.push_back(XXH3_128bits(piece.data(), piece.size()));
  XXH128_canonical_t whole;
  XXH128_canonicalFromHash(&whole, XXH3_128bits(parts.data(), std::span(parts).size_bytes()));
  return join(whole.digest, "",
              [](unsigned char byte) { return concat(digits[byte >> 4], digits[byte & 15]); });
}

void ModuleCache::open(std::string_view path, uint64_t bytes) {
  folder = path;
  limit = bytes;
}

fs::path ModuleCache::getPath(const std::string &key) const {
  return folder / concat(key, extension);
}

Handle<ingot_module_t> ModuleCache::load(const std::string &key) const {
  std::error_code ignored;
  if (folder.empty() || !fs::is_regular_file(getPath(key), ignored))
    return nullptr;
  StatusOr<Handle<ingot_module_t>> module = loadModule(getPath(key));
  if (!module.ok())
    return nullptr;
  fs::last_write_time(getPath(key), fs::file_time_type::clock::now(), ignored);
  return std::move(*module);
}

void ModuleCache::store(const std::string &key, runtime::Bytes module) {
  uint64_t cost = getCost(module.size());
  if (folder.empty() || cost > limit)
    return;
  std::error_code ignored;
  // Modules are native code, so nobody else may put one here.
  if (fs::create_directories(folder, ignored))
    fs::permissions(folder, fs::perms::owner_all, ignored);

  std::lock_guard lock(mutex);
  if (cost > room) {
    room = std::max(cost, limit / 16);
    trim(limit - room);
  }
  if (runtime::writeFile(getPath(key), {module}).ok())
    room -= cost;
}

void ModuleCache::trim(uint64_t bytes) const {
  struct Entry {
    fs::file_time_type used;
    uint64_t cost;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code failure;
  for (fs::directory_iterator file(folder, failure), end; !failure && file != end;
       file.increment(failure)) {
    std::error_code gone;
    uint64_t size = isEntry(file->path().filename().native()) ? file->file_size(gone) : 0;
    if (size != 0 && !gone)
      entries.push_back({file->last_write_time(gone), getCost(size), file->path()});
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  uint64_t total = 0;
  for (const Entry &entry : entries)
    if (total += entry.cost; total > bytes)
      fs::remove(entry.path, failure);
}

} // namespace ingot::pjrt
