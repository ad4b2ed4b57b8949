#pragma once

#include "runtime/base/Status.h"
#include "runtime/formats/Array.h"

#include <string>
#include <string_view>

namespace ingot::runtime {

/// The input or output that an array is for, which picks one from an archive of several.
struct Recipient {
  std::string_view name;
  size_t position = 0;
  /// Whether others draw on the same archive, so that being its only array is not enough.
  bool sharesArchive = false;
};

/// Reads a .npy file, an ONNX .pb tensor, or an array of a .npz file. "FILE.npz:NAME" names one.
StatusOr<Array> readArrayFile(const std::string &path, const Recipient &recipient);

/// Writes an ONNX tensor to a .pb file, the bare elements to a .bin file, and .npy to any other.
/// A failure leaves an existing file untouched.
Status writeArrayFile(const std::string &path, const Array &array);

} // namespace ingot::runtime
