#include "runtime/base/File.h"

#include "runtime/base/DraftFile.h"
#include "runtime/base/InputFile.h"
#include "runtime/base/Pages.h"

#include <cerrno>
#include <cstring>
#include <system_error>
#include <unistd.h>

namespace ingot::runtime {

Status fileError(std::string_view verb, const std::string &path) {
  int cause = errno;
  return error(cause == ENOENT ? StatusCode::NotFound : StatusCode::IoError, "cannot ", verb, ' ',
               quote(path), ": ", std::generic_category().message(cause));
}

StatusOr<Ref<Blob>> mapFile(const std::string &path) {
  INGOT_TRY_ASSIGN(Ref<InputFile> file, InputFile::open(path, FileAccess::Map));
  return file->read(0, file->size());
}

StatusOr<Ref<Blob>> copyToPages(Bytes bytes) {
  if (bytes.empty())
    return makeRef<Blob>(Bytes(), nullptr);
  std::byte *pages = allocatePages(bytes.size());
  if (!pages)
    return error(StatusCode::OutOfMemory, "cannot allocate ", bytes.size(), " bytes");
  std::memcpy(pages, bytes.data(), bytes.size());
  return makeRef<Blob>(Bytes(pages, bytes.size()), [=] { freePages(pages, bytes.size()); });
}

Status writeFile(const std::string &path, std::initializer_list<Bytes> pieces) {
  DraftFile draft(path);
  INGOT_TRY(draft.open());
  for (Bytes rest : pieces) {
    while (!rest.empty()) {
      ssize_t count = write(draft.descriptor(), rest.data(), rest.size());
      if (count >= 0)
        rest = rest.subspan(count);
      else if (errno != EINTR)
        return fileError("write", path);
    }
  }
  return draft.publish();
}

} // namespace ingot::runtime
