#pragma once

#include "runtime/base/Blob.h"

#include <string_view>

namespace ingot::runtime {

/// The number of leading bytes that `explainForeignFile` examines.
inline constexpr size_t foreignFilePrefixSize = 4096;

/// Says what a file without a module's magic number seems to be, and what to do about it, in words
/// that follow its name.
std::string_view explainForeignFile(Bytes file);

} // namespace ingot::runtime
