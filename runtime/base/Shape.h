#pragma once

#include "runtime/base/ElementType.h"
#include "runtime/base/Status.h"

#include <cstdint>
#include <span>
#include <string>

namespace ingot::runtime {

/// Extents, outermost first.
using Shape = std::span<const int64_t>;

Status checkRank(size_t rank);

/// The size of a dense tensor. Fails on too high a rank or a negative extent, or if 63 bits cannot
/// hold it.
StatusOr<uint64_t> denseByteSize(ElementType type, Shape shape);

/// "2x3xf32", or "f32" at rank 0.
std::string spellType(ElementType type, Shape shape);

} // namespace ingot::runtime
