// Attributes that request an accuracy: `result_accuracy` and a dot product's `algorithm`.
#pragma once

#include "compiler/stablehlo/Op.h"

namespace ingot::stablehlo {

/// Whether the unary function `op` of elements of `type` must be evaluated in f64 to satisfy its
/// `result_accuracy`. Rejects a tolerance that cannot be guaranteed.
bool needsDoublePrecision(const Op &op, mlir::Type type);

struct DotAlgorithm {
  /// The formats that the operands are rounded to. Null leaves an operand unchanged.
  mlir::Type lhsType, rhsType;
  /// Any other accumulation type is at most as precise as the default, f32.
  bool accumulatesInF64 = false;
};

DotAlgorithm readDotAlgorithm(const Op &op);
/// Rounds `operand` to `precisionType`, a member of a `DotAlgorithm`.
Tensor roundOperand(Builder &b, const Tensor &operand, mlir::Type precisionType);

} // namespace ingot::stablehlo
