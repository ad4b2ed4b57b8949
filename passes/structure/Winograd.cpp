#include "passes/structure/Winograd.h"

#include <cmath>

using namespace mlir;

namespace ingot {
namespace {

constexpr int64_t kTaps = 3;

bool isDenseThreeByThree(const Contraction &contraction) {
  ArrayRef<int64_t> rows = contraction.rows;
  ArrayRef<int64_t> depth = contraction.depth;
  if (rows.size() < 2 || depth.size() < 3 || contraction.getSize(contraction.batch) != 1)
    return false;
  linalg::GenericOp op = contraction.op;
  ArrayRef<AffineExpr> reads = op.getMatchingIndexingMap(contraction.lhs).getResults();
  for (auto [axis, tap] : llvm::zip(rows.take_back(2), depth)) {
    AffineExpr position = getAffineDimExpr(axis, op.getContext());
    AffineExpr offset = getAffineDimExpr(tap, op.getContext());
    auto uses = llvm::filter_to_vector(reads, [&](AffineExpr read) {
      return read.isFunctionOfDim(axis) || read.isFunctionOfDim(tap);
    });
    if (contraction.extents[tap] != kTaps || uses.size() != 1 ||
        (uses[0] != position + offset && uses[0] != offset + position))
      return false;
  }
  return true;
}

/// Whether transformed bytes fit the dot's 16 bits, in whole pairs of channels, and four times any
/// sum fits in 32.
bool staysExact(const Contraction &contraction, const Dot &dot) {
  constexpr int64_t kDeepest = INT32_MAX / (4 * UINT8_MAX * UINT8_MAX);
  auto isByte = [](OpOperand *factor) { return getElementTypeOrSelf(factor->get()).isInteger(8); };
  Polynomial depth = contraction.getSize(contraction.depth);
  return dot.lhs.isInteger(16) && isByte(contraction.lhs) && isByte(contraction.rhs) &&
         mod(depth, 2) == 0 && isAtMost(depth, kDeepest);
}

/// The coefficients of the product of `x - root`, lowest first, padded to `size`.
SmallVector<double> expand(ArrayRef<double> roots, size_t size) {
  SmallVector<double> coefficients(size);
  coefficients[0] = 1;
  for (double root : roots)
    for (size_t power = size; power-- > 0;)
      coefficients[power] =
          (power == 0 ? 0 : coefficients[power - 1]) - (root * coefficients[power]);
  return coefficients;
}

} // namespace

int64_t chooseWinogradTile(const Contraction &contraction, const std::optional<Dot> &dot,
                           int64_t lanes) {
  // With fewer channels, the transforms cost what the products save.
  constexpr int64_t kFewestChannels = 16;
  if (!(dot ? staysExact(contraction, *dot) : contraction.getAccumulatorType().isF32()) ||
      !isDenseThreeByThree(contraction) ||
      !isAtMost(kFewestChannels * kTaps * kTaps, contraction.getSize(contraction.depth)) ||
      !isAtMost(kFewestChannels, contraction.getSize(contraction.columns)))
    return 0;

  // A transformed weight's trip through L2 takes as long as this many products with it.
  int64_t transformCost = lanes - 3;
  constexpr int64_t kTypicalExtent = 64;
  auto countTiles = [&](int64_t tile) {
    int64_t tiles = 1;
    for (int64_t axis : ArrayRef(contraction.rows).take_back(2))
      tiles *= llvm::divideCeilSigned(
          std::min(contraction.extents[axis].getConstant().value_or(kTypicalExtent),
                   kTypicalExtent),
          tile);
    return tiles;
  };
  int64_t best = 0;
  int64_t bestCost = kTaps * kTaps * countTiles(1);
  for (int64_t tile : {2, 4}) {
    int64_t cost = (tile + 2) * (tile + 2) * (countTiles(tile) + transformCost);
    if (cost < bestCost && (tile == 2 || !dot))
      std::tie(best, bestCost) = std::pair(tile, cost);
  }
  return best;
}

// Toom-Cook: evaluate at some points and at infinity, multiply, and interpolate.
WinogradMatrices::WinogradMatrices(int64_t tile, bool ofIntegers) {
  // Points near 1 in magnitude round far less than the usual 1 and 2, and these are exact in f32.
  SmallVector<double> points = {0, 1, -1};
  if (tile == 4)
    points = {0, 0.625, -0.625, 1.5, -1.5};
  size_t size = points.size() + 1;
  output.resize(tile);
  for (double point : points) {
    SmallVector<double> others = points;
    llvm::erase(others, point);
    double scale = 1;
    for (double other : others)
      scale /= point - other;
    // The inputs take the scale, since they are transformed least often.
    for (double &coefficient : input.emplace_back(expand(others, size)))
      coefficient *= scale;
    filter.push_back({1, point, point * point});
    for (auto [power, row] : llvm::enumerate(output))
      row.push_back(std::pow(point, power));
  }
  input.push_back(expand(points, size));
  filter.push_back({0, 0, 1});
  for (auto &row : input)
    for (double &coefficient : row)
      coefficient *= ofIntegers ? 2 : 1;
  for (auto &row : output)
    row.push_back(&row == &output.back() ? 1 : 0);
}

} // namespace ingot
