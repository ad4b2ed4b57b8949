// For choices that affect only speed.
#pragma once

#include "passes/shapes/Polynomial.h"

namespace ingot {

/// The value of `extent` if each dynamic dimension is `each`.
int64_t guessExtent(const Polynomial &extent, int64_t each);
/// A guess at `extent`, which is exact if that is a constant.
int64_t getTypicalExtent(const Polynomial &extent);

} // namespace ingot
