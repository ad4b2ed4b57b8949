#pragma once

#include "runtime/base/Status.h"

#include <string>

namespace ingot::runtime {

/// A file that is being written, and that replaces the one at its path only when it is published.
/// Until then it has no name, where the file system allows that, so that even a process that is
/// killed leaves nothing behind. A device or a pipe is written directly.
class DraftFile {
public:
  explicit DraftFile(std::string path) : path(std::move(path)) {}
  DraftFile(const DraftFile &) = delete;
  DraftFile &operator=(const DraftFile &) = delete;
  ~DraftFile();

  /// Fails if `open` would. It changes nothing at `path`.
  static Status check(const std::string &path);

  Status open();
  int descriptor() const { return file; }
  Status publish();

private:
  std::string path;
  /// Where `path` leads. Empty if it is written directly.
  std::string destination;
  std::string temporaryName;
  int file = -1;
};

/// Whether a draft for `path` would replace the file `other`, which need not exist yet.
bool replacesFile(const std::string &path, const std::string &other);

} // namespace ingot::runtime
