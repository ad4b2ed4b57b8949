#pragma once

#include "runtime/base/Blob.h"
#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>

namespace ingot::runtime {

enum class FileAccess : uint8_t {
  /// Reads copy into private memory, which later changes to the file cannot affect.
  Copy,
  /// Reads point into a memory mapping. The file must not be modified in place while they are used.
  Map,
};

/// A file that is open for random-access reads. Thread-safe.
class InputFile final : public RefCounted {
public:
  /// A file that cannot seek, such as a pipe, is read to its end at once.
  static StatusOr<Ref<InputFile>> open(const std::string &path, FileAccess access);
  /// A file whose bytes are `contents`.
  InputFile(std::string path, Ref<Blob> contents);
  ~InputFile() override;

  const std::string &path() const { return filePath; }
  uint64_t size() const { return fileSize; }
  FileAccess access() const { return fileAccess; }

  /// Returns the `length` bytes at `offset`, which must be within `size()`, as they were when the
  /// file was opened. Fails if the file has been modified since. A copy is 64-byte aligned.
  StatusOr<Ref<Blob>> read(uint64_t offset, uint64_t length) const;

private:
  InputFile(std::string path, FileAccess access);
  Status initialize();
  Status readInto(std::byte *target, uint64_t offset, uint64_t length) const;

  std::string filePath;
  FileAccess fileAccess = FileAccess::Copy;
  uint64_t fileSize = 0;
  /// The whole file if it is mapped or in memory. Otherwise null, and `descriptor` is open.
  Ref<Blob> contents;
  int descriptor = -1;
  std::timespec modificationTime = {};
};

/// A byte range of an InputFile.
struct FileRange {
  static FileRange whole(const Ref<InputFile> &file) { return {file, 0, file->size()}; }

  /// The `length` bytes at `start` of this range, or nothing if they exceed it.
  std::optional<FileRange> slice(uint64_t start, uint64_t length) const;
  /// The bytes from `start` on; empty if `start` is past the end.
  FileRange dropFront(uint64_t start) const;
  /// Reads the range, but no more than `maxLength` bytes.
  StatusOr<Ref<Blob>> read(uint64_t maxLength = UINT64_MAX) const;

  Ref<InputFile> file;
  uint64_t offset = 0;
  uint64_t size = 0;
};

} // namespace ingot::runtime
