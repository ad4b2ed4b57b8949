#include "runtime/base/DraftFile.h"

#include "runtime/base/File.h"

#include <fcntl.h>
#include <filesystem>
#include <random>
#include <sys/stat.h>
#include <unistd.h>

namespace ingot::runtime {

namespace fs = std::filesystem;

/// Renaming over a link would replace the link, and not its file, which need not exist yet. Empty
/// for a name of something already open, such as /dev/stdout.
static fs::path followLinks(fs::path path) {
  constexpr int mostLinks = 40;
  std::error_code ignored;
  for (int count = 0; count < mostLinks; ++count) {
    path = fs::absolute(path, ignored);
    if (fs::canonical(path.parent_path(), ignored).native().starts_with("/proc/"))
      break;
    if (!fs::is_symlink(path, ignored))
      return path;
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return {};
}

static std::string makeTemporaryName(const fs::path &destination) {
  std::random_device random;
  return destination.parent_path() / concat(".ingot-", random(), '-', random());
}

bool replacesFile(const std::string &path, const std::string &other) {
  std::error_code ignored;
  auto resolve = [&](const std::string &name) {
    return fs::weakly_canonical(followLinks(name), ignored);
  };
  fs::path destination = resolve(path);
  // One file may have two real paths, as under a bind mount or where case does not matter.
  return !fs::is_other(path, ignored) && (fs::equivalent(path, other, ignored) ||
                                          (!destination.empty() && destination == resolve(other)));
}

Status DraftFile::check(const std::string &path) {
  std::error_code ignored;
  bool isDirect = fs::is_other(path, ignored) || followLinks(path).empty();
  return isDirect ? Status() : DraftFile(path).open();
}

DraftFile::~DraftFile() {
  if (file >= 0)
    close(file);
  if (!temporaryName.empty())
    unlink(temporaryName.c_str());
}

Status DraftFile::open() {
  constexpr int writing = O_WRONLY | O_CLOEXEC;
  struct stat old = {};
  bool exists = stat(path.c_str(), &old) == 0;
  if (!exists || S_ISREG(old.st_mode))
    destination = followLinks(path);
  if (destination.empty()) {
    file = ::open(path.c_str(), writing | O_TRUNC);
    return file >= 0 ? Status() : fileError("write", path);
  }

  if (exists && access(path.c_str(), W_OK) != 0)
    return fileError("write", path);
  // Giving it a name later takes /proc.
  if (access("/proc/self/fd", X_OK) == 0)
    file = ::open(fs::path(destination).parent_path().c_str(), writing | O_TMPFILE, 0666);
  if (file < 0) {
    std::string name = makeTemporaryName(destination);
    file = ::open(name.c_str(), writing | O_CREAT | O_EXCL, 0666);
    if (file < 0)
      return fileError("write", path);
    temporaryName = std::move(name);
  }
  if (exists)
    fchmod(file, old.st_mode & ACCESSPERMS);
  return {};
}

Status DraftFile::publish() {
  if (!destination.empty() && temporaryName.empty()) {
    auto linkAs = [&](const std::string &name) {
      return linkat(AT_FDCWD, concat("/proc/self/fd/", file).c_str(), AT_FDCWD, name.c_str(),
                    AT_SYMLINK_FOLLOW) == 0;
    };
    // Only replacing an existing file needs a temporary name, because linkat cannot overwrite.
    if (linkAs(destination))
      return {};
    std::string name = makeTemporaryName(destination);
    if (!linkAs(name))
      return fileError("write", path);
    temporaryName = std::move(name);
  }
  // A network file system may report a full disk only now.
  if (close(std::exchange(file, -1)) != 0 ||
      (!destination.empty() && rename(temporaryName.c_str(), destination.c_str()) != 0))
    return fileError("write", path);
  temporaryName.clear();
  return {};
}

} // namespace ingot::runtime
