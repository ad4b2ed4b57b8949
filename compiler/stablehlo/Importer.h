// Reads StableHLO into the IR that the input phase takes. No library of that dialect is packaged,
// so its ops are unregistered, and only their generic form parses.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace ingot::stablehlo {

/// Stands in for MLIR's verifier, which takes an unregistered op for a scope of symbols, and so
/// finds no callee from inside one. The importer checks the rest.
mlir::LogicalResult verifyFunctions(mlir::ModuleOp source);

/// Returns a module with a function for each public one of `source`, or null after reporting
/// through the context's diagnostics.
mlir::OwningOpRef<mlir::ModuleOp> importModule(mlir::ModuleOp source);

} // namespace ingot::stablehlo
