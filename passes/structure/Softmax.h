#pragma once

#include "passes/structure/Elements.h"

namespace ingot {

/// `exp(score - max(score)) / sum(exp(score - max(score)))`, however generics share it out.
struct Softmax {
  /// Recognises `weight` as a softmax over the `count` values of the leaf `position`, and adds the
  /// ops that spell it to `ops`.
  static std::optional<Softmax> match(const Element &weight, const Polynomial &position,
                                      const Polynomial &count, ShapeAnalysis &shapes, OpSet &ops);

  /// An element of a tensor.
  Element score;
  /// Whether zeros then replace NaNs, as PyTorch's exports have it for rows that see nothing.
  bool zeroesNaNs = false;
  /// Whether a row whose maximum is minus infinity gives zeros, while other NaNs propagate.
  bool zeroesMaskedRows = false;
};

} // namespace ingot
