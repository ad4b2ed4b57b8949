// How each target resolves the `#flow.packed` encoding.
#pragma once

#include "dialects/HAL/HALDialect.h"
#include "passes/shapes/Polynomial.h"

namespace ingot {

/// The columns of a tile that a GPU multiplies without a matrix unit.
int64_t getTileWidth(const Polynomial &columns);

/// The columns of one panel of a contraction's right operand, which is also the width of a tile.
int64_t getPanelWidth(hal::TargetAttr target, mlir::Type accumulatorType,
                      const Polynomial &columns);

} // namespace ingot
