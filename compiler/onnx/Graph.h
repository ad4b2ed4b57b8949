// Turns a model's graph into a function.
#pragma once

#include "compiler/onnx/Importer.h"
#include "compiler/onnx/Proto.h"
#include "compiler/onnx/Weights.h"
#include "mlir/IR/BuiltinOps.h"

namespace ingot::onnx {

/// Adds the function `main` to `module`, or refuses the model.
void importGraph(const ModelProto &model, Weights &weights, const ImportOptions &options,
                 mlir::ModuleOp module);

} // namespace ingot::onnx
