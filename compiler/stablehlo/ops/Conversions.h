// Changes of type, with XLA's results where StableHLO leaves them open.
#pragma once

#include "compiler/stablehlo/Op.h"

namespace ingot::stablehlo {

/// Floats saturate when they become integers, and NaN becomes 0. Narrow floats do not saturate.
Scalar convertExactly(Scalar x, mlir::Type type);
Tensor convertExactly(Builder &b, const Tensor &x, mlir::Type type);
/// The value, in a type that has arithmetic.
Scalar decodeIfNarrow(Scalar x);

/// The integer type as wide as the storage of `type`.
mlir::Type getBitsType(mlir::Type type, bool isSigned);
/// An integer that orders as `x` does in IEEE 754's total order, from -NaN to +NaN.
Scalar toTotalOrder(Scalar x);
/// An integer as a position. An unsigned one that is too large stays too large.
Scalar toIndex(Scalar x);
/// Rounds `x` to nearest even in a format with `exponent` and `mantissa` bits, and keeps its type.
/// A value that would be subnormal in that format becomes zero.
Scalar reducePrecision(Scalar x, int64_t exponent, int64_t mantissa);

} // namespace ingot::stablehlo
