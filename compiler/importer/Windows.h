// Windows that slide over a tensor's last axes, for convolution and pooling.
#pragma once

#include "compiler/importer/Builder.h"

#include <vector>

namespace ingot::importer {

/// After batch and channel.
inline constexpr int64_t firstSpatialAxis = 2;

/// How a window moves along one axis.
struct Slide {
  Dim input, kernel, output;
  int64_t stride = 1, dilation = 1;
  /// The padding that the node declares.
  Dim low, high;
  /// How far the last window sticks out beyond that, with ceil_mode.
  Dim overhang;

  /// How many elements the window spans.
  Dim getReach() const { return (kernel - 1) * dilation + 1; }
  /// Where in the unpadded input the window at `position` has this `tap`.
  Scalar locate(Point &point, Scalar position, Scalar tap) const {
    return position * stride + tap * dilation - point.get(low);
  }
};

using Window = std::vector<Slide>;

Tensor padForWindow(Builder &b, const Tensor &x, const Window &window, Operand filler);

/// Appends the indices that a window reads, given the first of its output and kernel loops.
void appendWindowIndices(Builder &b, Indices &indices, const Window &window, int64_t outputLoop,
                         int64_t kernelLoop);

Shape collect(const Window &window, Dim Slide::*member);

/// Reads `x` as if its last axes had `stride - 1` zeros between their elements and zeros all
/// around.
Scalar readSpread(Point &point, const Tensor &x, llvm::SmallVector<Scalar> position,
                  const Window &window);

/// The convolution of `x[batch, channel, ...]` with `w[filter, channel in group, ...]`, in the
/// compute type. The caller vouches for the extents.
Tensor sumWindows(Builder &b, Tensor x, Tensor w, int64_t groups, const Window &window);
/// Its transpose, with `w[channel, filter in group, ...]`. Here a slide's input is the small side,
/// and its padding is cut from the output.
Tensor sumTransposedWindows(Builder &b, const Tensor &x, const Tensor &w, int64_t groups,
                            const Window &window);

} // namespace ingot::importer
