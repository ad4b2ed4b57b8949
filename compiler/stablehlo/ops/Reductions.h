#pragma once

#include "compiler/stablehlo/Op.h"

namespace ingot::stablehlo {

/// The operands of a reduction: tensors of one shape, and where each result starts.
struct Reduced {
  Results inputs, initial;

  /// They are the first two for each result of `op`.
  explicit Reduced(const Op &op);
};

/// Combines `reads` over the loops in `axes` with the body of `op`.
Results reduceWithBody(const Op &op, Builder &b, llvm::ArrayRef<Dim> extents, const Axes &axes,
                       llvm::ArrayRef<Access> reads, llvm::ArrayRef<Tensor> initial);
/// Applies the body of `op` to each element of `first` and `second`, which are broadcast together.
Results combineTensors(const Op &op, Builder &b, llvm::ArrayRef<Tensor> first,
                       llvm::ArrayRef<Tensor> second);
/// Whether `initial` is known to leave a result of `combiner` as it is.
bool isIdentity(Builder &b, const Combiner &combiner, const Tensor &initial);

} // namespace ingot::stablehlo
