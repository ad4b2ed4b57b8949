// Bounds on what Ingot reads, set well above real use. docs/limits.md lists them all.
#pragma once

#include <cstddef>

namespace ingot::format {

/// Recursion over the dimensions of a tensor, or the loops of an op, goes no deeper than this.
inline constexpr size_t highestRank = 32;

} // namespace ingot::format
