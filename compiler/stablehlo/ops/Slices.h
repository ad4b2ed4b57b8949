#pragma once

#include "compiler/stablehlo/Op.h"

namespace ingot::stablehlo {

/// How an axis is padded. A negative edge cuts elements off.
struct Padding {
  Dim low, high;
  /// Between each two elements.
  Dim interior;
};

/// `filler` has rank 0.
Tensor padAxes(Builder &b, Tensor x, llvm::ArrayRef<Padding> paddings, const Tensor &filler);

} // namespace ingot::stablehlo
