// The axes that a node lists, which may be known only at run time.
#pragma once

#include "compiler/onnx/Vocabulary.h"

#include <optional>

namespace ingot::onnx {

/// Their number is always known, and so is the rank of every result. What depends on them is a
/// choice among extents, which folds away when they are constants.
class AxisList {
public:
  /// Counts each of `listed` from the front, and checks that it exists.
  AxisList(Builder &b, llvm::ArrayRef<Dim> listed, int64_t rank);
  static AxisList getLeading(Builder &b, int64_t count, int64_t rank);

  size_t size() const { return axes.size(); }
  std::optional<Axes> getConstant() const;
  void requireDistinct() const;

  /// The condition that `axis` is listed.
  Dim contains(int64_t axis) const;
  /// The one of `values` that is listed along with `axis`, or else `fallback`.
  Dim select(int64_t axis, llvm::ArrayRef<Dim> values, const Dim &fallback) const;
  /// `shape` with one extent for the axes that are listed, and another for the rest.
  Shape choose(llvm::ArrayRef<Dim> ifListed, llvm::ArrayRef<Dim> otherwise) const;
  Shape drop(llvm::ArrayRef<Dim> shape) const;
  /// The inverse of `drop`, for listed extents of 1.
  Shape insertOnes(llvm::ArrayRef<Dim> shape) const;

  /// Applies `action` along the only axis. It may change that extent, and those of the axes of `x`
  /// beyond the list's rank.
  Tensor applyAlong(const Tensor &x,
                    llvm::function_ref<Tensor(const Tensor &, int64_t)> action) const;

private:
  /// The condition that `axis` is the `position`-th of those that are not listed.
  Dim isKeptAt(int64_t axis, int64_t position) const;

  Builder &b;
  Shape axes;
  int64_t rank;
};

} // namespace ingot::onnx
