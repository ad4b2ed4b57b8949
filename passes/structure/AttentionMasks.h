// What can be known of an attention's masks before it runs.
#pragma once

#include "passes/structure/Attention.h"

namespace ingot {

/// The elementwise ops that make masks from positions. A kernel that repeats them reads no matrix
/// of flags, and can see which keys they hide.
OpSet findComputedMasks(const Attention &attention, ShapeAnalysis &shapes);

/// A causal mask: from `end` on, every key is hidden. It does not fall from one row to the next.
struct Horizon {
  static std::optional<Horizon> find(const Attention &attention, ShapeAnalysis &shapes);

  /// In terms of the attention's leaves.
  Polynomial end;
  /// What a hidden score is, or has added: minus infinity, or a number near the lowest.
  double penalty;
  /// The comparison that hides keys, and its result for the keys before `end`.
  mlir::Value test;
  bool resultIfSeen;
};

} // namespace ingot
