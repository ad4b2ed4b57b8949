// Floats of 8 bits or fewer and integers of fewer than 8. The IR holds each element in a byte: a
// float as its bit pattern, an integer as its value. Only conversions look inside.
#pragma once

#include "compiler/importer/Scalar.h"

#include <cstdint>

namespace ingot::importer {

/// The attributes of Cast and QuantizeLinear that say how a number becomes a narrow float.
struct Rounding {
  enum Direction : uint8_t { Up, Down, Nearest };

  /// Whether a number that is too large becomes the largest, and not infinity or NaN.
  bool saturates = true;
  /// Only for the type that is all exponent. The others round to nearest, ties to even.
  Direction direction = Up;
};

/// The exact value, as f32 or as an 8-bit integer.
Scalar decodeNarrow(Scalar x);
Scalar encodeNarrow(Scalar x, mlir::Type type, Rounding rounding = {});

} // namespace ingot::importer
