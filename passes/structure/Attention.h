#pragma once

#include "dialects/HAL/HALDialect.h"
#include "passes/structure/Contraction.h"
#include "passes/structure/Elements.h"

#include <vector>

namespace ingot {

/// On a contraction: the narrow type that its f32 operands may be rounded to.
inline constexpr llvm::StringLiteral kMayRoundAttr = "ingot.may_round";

/// Generics seen as `softmax(f(queries * keys)) * values`, where `f` is elementwise and nothing
/// else uses the steps between the two contractions. No op is set aside for it.
///
/// The *rows* of one *batch* entry share their keys and values. They are the queries, and within
/// each query the heads of a group.
struct Attention {
  /// Recognises the attention that ends in the contraction `op`, if it sums in f32 and has heads
  /// of a known size.
  static std::optional<Attention> match(mlir::Operation *op, ShapeAnalysis &shapes);

  /// Whether one kernel should be quicker than three on this target.
  bool suits(hal::TargetAttr target) const;

  /// The one type that the queries, keys and values have or may be rounded to, or null.
  mlir::Type findOperandType() const;

  struct Point {
    Index batch;
    Polynomial row, key;
    /// A position in the depth or among the columns, whichever the element has.
    Polynomial feature;
  };
  /// `index`, which is in terms of the leaves below, at a point.
  Index place(llvm::ArrayRef<Polynomial> index, const Point &point) const;

  /// The number of rows if it is small, or else if it would be with one query, as in decoding.
  std::optional<int64_t> getFewRows() const;

  /// The weights times the values.
  Contraction mix;
  /// The ops from the queries times the keys up to `mix`, in no order.
  OpSet ops;
  /// The scalings and widenings that `query`, `key` and `value` come before.
  OpSet skipped;

  mlir::OpOperand *queryRead = nullptr;
  Element query, key, value;
  /// `scale * query * key`, summed over the depth.
  Element product;
  /// What enters the softmax.
  Element score;
  /// What the ops from `product` to `score` read besides: masks and biases.
  std::vector<Element> modifiers;
  double scale = 1;
  /// The positive number by which `score` is `product` multiplied, if nothing else is done to it.
  std::optional<double> scoreScale;
  bool zeroesNaNs = false;
  bool zeroesMaskedRows = false;

  /// One extent for each of the `outerLoops`.
  Shape batch;
  Polynomial rows, keys;
  int64_t depth = 0;
  int64_t columns = 0;

  /// A loop of `mix` that the weights have too. Runs of `shared` steps have the same keys.
  struct OuterLoop {
    Polynomial leaf, extent, shared;
  };
  std::vector<OuterLoop> outerLoops;
  Polynomial keyLeaf, depthLeaf, columnLeaf;
  Index mixLoops;
};

} // namespace ingot
