#pragma once

#include "runtime/base/Blob.h"
#include "runtime/base/Status.h"
#include "runtime/formats/Array.h"

namespace ingot::runtime {

/// Reads a serialized TensorProto, as in the .pb files of ONNX's test data.
StatusOr<Array> parseOnnxTensor(Bytes file);

Status writeOnnxTensor(const std::string &path, const Array &array);

} // namespace ingot::runtime
