#pragma once

#include "passes/shapes/Polynomial.h"

namespace ingot::global {

/// The coarsest shape of which two shapes are both collapses.
struct CommonShape {
  /// Nothing if the shapes cut their elements at places that do not nest.
  static std::optional<CommonShape> find(llvm::ArrayRef<Polynomial> from,
                                         llvm::ArrayRef<Polynomial> to);

  using Parts = llvm::SmallVector<llvm::SmallVector<int64_t, 2>>;

  /// It has no extent of 1.
  Shape extents;
  /// For each dimension of either shape, the dimensions of `extents` that make it up.
  Parts fromParts;
  Parts toParts;
};

} // namespace ingot::global
