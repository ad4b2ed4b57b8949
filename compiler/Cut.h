#pragma once

#include "mlir/IR/BuiltinOps.h"

#include <cstdint>

namespace ingot {

/// Ends each function, as the input phase left it, after its first `count` ops. It then returns the
/// computed tensors that the rest would have read, each named for the place that it comes from.
void cutFunctions(mlir::ModuleOp module, uint64_t count);

} // namespace ingot
