#pragma once

#include "mlir/IR/Operation.h"

namespace ingot {

/// Whether `op` only says where its elements come from: a reshape, slice, padding, concatenation,
/// transpose, broadcast, or cheap function of the index. Kernels read through views for free.
bool isView(mlir::Operation *op);

/// Whether `op` is the copy that packs a weight.
bool isPacking(mlir::Operation *op);

} // namespace ingot
