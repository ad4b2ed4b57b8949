#include "runtime/base/InputFile.h"

#include "runtime/base/File.h"
#include "runtime/base/Pages.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>
#include <vector>

namespace ingot::runtime {

static StatusOr<Ref<Blob>> readToEnd(int descriptor, const std::string &path) {
  std::vector<std::byte> contents;
  std::array<std::byte, 16384> chunk;
  while (ssize_t count = read(descriptor, chunk.data(), chunk.size())) {
    if (count > 0)
      contents.insert(contents.end(), chunk.begin(), chunk.begin() + count);
    else if (errno != EINTR)
      return fileError("read", path);
  }
  return copyToPages(contents);
}

InputFile::InputFile(std::string path, FileAccess access)
    : filePath(std::move(path)), fileAccess(access) {}

InputFile::InputFile(std::string path, Ref<Blob> contents)
    : filePath(std::move(path)), fileSize(contents->bytes().size()), contents(std::move(contents)) {
}

InputFile::~InputFile() {
  if (descriptor >= 0)
    close(descriptor);
}

StatusOr<Ref<InputFile>> InputFile::open(const std::string &path, FileAccess access) {
  auto file = Ref<InputFile>::adopt(new InputFile(path, access));
  INGOT_TRY(file->initialize());
  return file;
}

Status InputFile::initialize() {
  descriptor = ::open(filePath.c_str(), O_RDONLY | O_CLOEXEC);
  struct stat attributes = {};
  if (descriptor < 0 || fstat(descriptor, &attributes) != 0)
    return fileError("open", filePath);
  fileSize = attributes.st_size;
  modificationTime = attributes.st_mtim;

  if (!S_ISREG(attributes.st_mode) || fileSize == 0) {
    INGOT_TRY_ASSIGN(contents, readToEnd(descriptor, filePath));
    fileSize = contents->bytes().size();
  } else if (fileAccess == FileAccess::Map) {
    void *pages = mmap(nullptr, fileSize, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (pages == MAP_FAILED)
      return fileError("map", filePath);
    contents = makeRef<Blob>(Bytes(static_cast<std::byte *>(pages), fileSize),
                             [pages, size = fileSize] { munmap(pages, size); });
  }
  if (contents)
    close(std::exchange(descriptor, -1));
  return {};
}

Status InputFile::readInto(std::byte *target, uint64_t offset, uint64_t length) const {
  uint64_t total = 0;
  while (total < length) {
    ssize_t count =
        pread(descriptor, target + total, length - total, static_cast<off_t>(offset + total));
    if (count == 0)
      break;
    if (count > 0)
      total += count;
    else if (errno != EINTR)
      return fileError("read", filePath);
  }
  // A write updates the modification time before the data, so checking last catches a concurrent
  // one. The change time is not compared: renaming a new file over this one changes it harmlessly.
  struct stat attributes = {};
  if (fstat(descriptor, &attributes) != 0)
    return fileError("read", filePath);
  if (total < length || std::cmp_not_equal(attributes.st_size, fileSize) ||
      attributes.st_mtim.tv_sec != modificationTime.tv_sec ||
      attributes.st_mtim.tv_nsec != modificationTime.tv_nsec)
    return error(StatusCode::IoError, quote(filePath),
                 " was modified while it was being loaded; load it again");
  return {};
}

StatusOr<Ref<Blob>> InputFile::read(uint64_t offset, uint64_t length) const {
  if (contents)
    return makeRef<Blob>(contents->bytes().subspan(offset, length), [owner = contents] {});
  uint64_t capacity = std::max<uint64_t>(length, 1);
  std::byte *copy = allocateAligned(capacity);
  if (!copy)
    return error(StatusCode::OutOfMemory, "cannot allocate ", length, " bytes to read ",
                 quote(filePath));
  auto blob = makeRef<Blob>(Bytes(copy, length), [=] { freeAligned(copy, capacity); });
  INGOT_TRY(readInto(copy, offset, length));
  return blob;
}

std::optional<FileRange> FileRange::slice(uint64_t start, uint64_t length) const {
  if (start > size || length > size - start)
    return std::nullopt;
  return FileRange{file, offset + start, length};
}

FileRange FileRange::dropFront(uint64_t start) const {
  start = std::min(start, size);
  return {file, offset + start, size - start};
}

StatusOr<Ref<Blob>> FileRange::read(uint64_t maxLength) const {
  return file->read(offset, std::min(size, maxLength));
}

} // namespace ingot::runtime
