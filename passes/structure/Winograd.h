// Winograd's minimal filtering for 3x3 convolutions. A tile of m x m outputs takes (m + 2)^2
// products for each pair of channels, in place of 9 m^2.
#pragma once

#include "passes/structure/Dots.h"

namespace ingot {

/// The edge of the output tile that should be quickest, or 0 if `contraction` is better left as it
/// is. For any other answer its last two rows are the image's axes, and its depth is their two taps
/// and then the channels.
int64_t chooseWinogradTile(const Contraction &contraction, const std::optional<Dot> &dot,
                           int64_t lanes);

/// With these, a row of outputs is `output * ((filter * taps) .* (input * pixels))`.
struct WinogradMatrices {
  /// To be of integers, the matrices for a tile of 2 give twice the outputs.
  WinogradMatrices(int64_t tile, bool ofIntegers);

  using Matrix = llvm::SmallVector<llvm::SmallVector<double>>;
  Matrix input;
  Matrix filter;
  Matrix output;
};

} // namespace ingot
