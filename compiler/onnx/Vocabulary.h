// The importers' shared words, which this one uses unqualified, and ONNX's own names for types.
#pragma once

#include "compiler/importer/Builder.h"
#include "compiler/importer/ElementTypes.h"
#include "compiler/importer/ImportError.h"
#include "compiler/importer/NarrowTypes.h"

namespace ingot::onnx {

using namespace importer;
// It is overloaded here, which would hide it.
using importer::describe;

/// The type that a `TensorProto.DataType` names. Refuses those that are not supported.
mlir::Type getElementType(int64_t dataType, mlir::MLIRContext *context);

} // namespace ingot::onnx
