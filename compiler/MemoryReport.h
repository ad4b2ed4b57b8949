#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace ingot {

/// Emits a remark for each function and device of what the stream phase left, if its peak memory is
/// large or `always` is set.
void reportMemory(mlir::ModuleOp module, bool always);

} // namespace ingot
