#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/raw_ostream.h"

namespace ingot {

/// The weights that `--export-parameters` takes out of a model, by name. Their bytes stay in the
/// model's mapped files until they are written.
using ExportedWeights = llvm::MapVector<mlir::StringAttr, mlir::ElementsAttr>;

/// Replaces the weights of a module, as it was read, with parameters.
mlir::FailureOr<ExportedWeights> exportWeights(mlir::ModuleOp module);

void writeSafetensors(const ExportedWeights &weights, llvm::raw_ostream &os);

} // namespace ingot
