// NumPy's .npy files. NumPy has no bf16, and saves that of ml_dtypes as two opaque bytes, "V2".
#pragma once

#include "runtime/base/Blob.h"
#include "runtime/base/Status.h"
#include "runtime/formats/Array.h"

#include <string>

namespace ingot::runtime {

/// Reads format versions 1 to 3, in either byte order and either axis order.
StatusOr<Array> parseNpy(Bytes file);

/// The size of a whole file, from a `start` that holds its header.
StatusOr<uint64_t> measureNpy(Bytes start);

/// A failure leaves an existing file untouched.
Status writeNpy(const std::string &path, const Array &array);

} // namespace ingot::runtime
