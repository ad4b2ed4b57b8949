#pragma once

#include "runtime/base/Blob.h"
#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"

#include <initializer_list>
#include <string>

namespace ingot::runtime {

/// "cannot VERB 'PATH'", for the reason that `errno` gives.
Status fileError(std::string_view verb, const std::string &path);

/// Maps a file read-only, at a page boundary. What cannot be mapped, such as a pipe, is read.
StatusOr<Ref<Blob>> mapFile(const std::string &path);

/// A copy of `bytes` that starts at a page boundary, as a mapped file does.
StatusOr<Ref<Blob>> copyToPages(Bytes bytes);

/// Writes the pieces to `path`. A regular file is either replaced whole or left untouched.
Status writeFile(const std::string &path, std::initializer_list<Bytes> pieces);

} // namespace ingot::runtime
