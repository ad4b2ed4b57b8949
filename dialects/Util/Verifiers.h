// Checks that the verifiers of several dialects make.
#pragma once

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace ingot::util {

mlir::LogicalResult verifyAxis(mlir::Operation *op, mlir::IntegerAttr axis,
                               mlir::RankedTensorType input);

/// Checks that `kind` applies to elements of this type.
mlir::LogicalResult verifyKind(mlir::Operation *op, mlir::arith::AtomicRMWKind kind,
                               mlir::Type element);

} // namespace ingot::util
