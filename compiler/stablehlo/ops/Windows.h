#pragma once

#include "compiler/importer/Windows.h"
#include "compiler/stablehlo/ops/Slices.h"

namespace ingot::stablehlo {

/// How a window moves over the last axes of a tensor, which is first dilated and then padded.
struct Sliding {
  Shape kernel;
  Ints strides, inputDilations, kernelDilations;
  /// The low and the high padding of each axis in turn.
  Shape edges;

  std::vector<Padding> getPaddings() const;
  Tensor pad(Builder &b, const Tensor &x, const Tensor &filler) const;
  /// The window over what `pad` makes of a tensor of this shape.
  Window resolve(Builder &b, llvm::ArrayRef<Dim> shape) const;
};

/// The padding of `count` axes: an attribute, or operand `index` if there is one.
Shape getEdges(const Op &op, size_t count, size_t index = SIZE_MAX);

} // namespace ingot::stablehlo
