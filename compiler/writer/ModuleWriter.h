#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Support/LLVM.h"
#include "llvm/Support/raw_ostream.h"

namespace ingot {

/// Writes the output of the vm phase as a module file, in one pass and without copying the weights.
/// Equal modules give equal bytes. The caller checks `os` for errors.
mlir::LogicalResult writeModule(mlir::ModuleOp module, llvm::raw_ostream &os);

} // namespace ingot
