// The ops that work through each row in order, and the ops that change part of a tensor.
#pragma once

#include "mlir/IR/Operation.h"

namespace ingot {

/// Whether `op` is a scan, a sort or a scatter. Such an op is the root and the end of its kernel.
bool isSequential(mlir::Operation *op);

/// The tensor of which `op` changes a part and keeps the rest, or null.
mlir::OpOperand *getUpdatedOperand(mlir::Operation *op);

} // namespace ingot
