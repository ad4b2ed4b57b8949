// The reductions that other operators are made of. Their results lack the reduced axes.
#pragma once

#include "compiler/onnx/Vocabulary.h"

namespace ingot::onnx {

using Formula = llvm::function_ref<Scalar(Scalar)>;

/// Combines `term` of each element of `x`, which it gets in the compute type.
Tensor reduceAxes(Builder &b, const Tensor &x, const Axes &axes, const Combiner &combiner,
                  Formula term);

/// Divides sums over `axes` of a tensor of this `shape` by the number of their terms.
Tensor divideByCount(Builder &b, const Tensor &sums, llvm::ArrayRef<Dim> shape, const Axes &axes);

/// Gives a reduction's result the reduced axes back, with extent 1.
Tensor keepAxes(Builder &b, const Tensor &reduced, const Axes &axes);

/// The first or `last` position along `axis` that holds the extreme, as i64.
Tensor findExtreme(Builder &b, const Tensor &x, int64_t axis, const Combiner &combiner,
                   bool last = false);

/// The norm of this `order`, given a way to sum a formula over the elements.
Tensor takeNorm(Builder &b, int64_t order, llvm::function_ref<Tensor(Formula)> sum);

/// The norm is `scaled / scale`. `scale` is a power of two, which is 1 unless the sum of squares
/// could overflow or underflow.
struct ScaledNorm {
  Tensor scaled, scale;
};

/// The L1 or L2 norm of `x` over `axes`, in the compute type.
ScaledNorm takeScaledNorm(Builder &b, const Tensor &x, const Axes &axes, int64_t order);

} // namespace ingot::onnx
