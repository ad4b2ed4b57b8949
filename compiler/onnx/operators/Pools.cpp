// Pooling over a sliding window.
#include "compiler/onnx/Operators.h"
#include "compiler/onnx/operators/Reductions.h"
#include "compiler/onnx/operators/Windows.h"

#include <array>
#include <vector>

using namespace mlir;

namespace ingot::onnx {
namespace {

Window resolvePoolWindow(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 3);
  return resolveWindow(node, b, x.shape, getKernelShape(node, x.getRank() - firstSpatialAxis),
                       node.getFlag("ceil_mode"));
}

/// The body's first element is that of `x`, and those of `others` follow.
Tensor pool(Builder &b, const Tensor &x, const Window &window, const Combiner &combiner,
            Builder::Body body, ArrayRef<Access> others = {}) {
  Shape extents = join(ArrayRef(x.shape).take_front(firstSpatialAxis),
                       collect(window, &Slide::output), collect(window, &Slide::kernel));
  std::vector<Access> reads{{padForWindow(b, x, window, combiner.getIdentity(x.elementType)),
                             b.loops(0, firstSpatialAxis)}};
  appendWindowIndices(b, reads.front().indices, window, firstSpatialAxis, x.getRank());
  llvm::append_range(reads, others);
  Axes reduced = getAxisRange(std::ssize(extents), x.getRank(), std::ssize(extents));
  return b.reduce(extents, reduced, reads, combiner, body);
}

/// The row-major position, within its image, of the first element of each window that is `largest`.
Tensor findLargest(Builder &b, const Tensor &x, const Window &window, const Tensor &largest) {
  Type i64 = b.host.getI64Type();
  auto body = [&](Point &point) {
    Scalar isHere = equal(point[0], point[1]) | isNaN(point[0]), flat = point.get(0);
    int64_t outputLoop = firstSpatialAxis, kernelLoop = x.getRank();
    for (const Slide &slide : window) {
      Scalar at = slide.locate(point, point.index(outputLoop++), point.index(kernelLoop++));
      isHere = isHere & (at >= 0) & (at < point.get(slide.input));
      flat = flat * point.get(slide.input) + at;
    }
    return where(isHere, convert(flat, i64), Combiner::min.getIdentity(i64));
  };
  return pool(b, x, window, Combiner::min, body, b.identity(largest));
}

Results importMaxPool(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  Window window = resolvePoolWindow(node, b);
  Tensor largest = pool(b, x, window, Combiner::max, [](Point &point) { return point[0]; });
  bool isColumnMajor = node.getFlag("storage_order");
  if (!node.hasOutput(1))
    return {largest};

  Tensor positions = findLargest(b, x, window, largest);
  return {largest, b.generate(largest.shape, b.identity(positions), [&](Point &point) {
            Scalar rest = point[0];
            Scalar flat =
                convert(point.index(0) * point.get(x.shape[1]) + point.index(1), rest.type);
            if (!isColumnMajor)
              return flat * point.get(product(collect(window, &Slide::input)), rest.type) + rest;
            for (const Slide &slide : llvm::reverse(window)) {
              Scalar extent = point.get(slide.input, rest.type);
              flat = flat * extent + rest % extent;
              rest = rest / extent;
            }
            return flat;
          })};
}

/// How many cells of the window at output `position` count toward its average.
Scalar countCells(Point &point, const Slide &slide, Scalar position, bool countsPadding) {
  Dim begin = countsPadding ? 0 : slide.low;
  Dim end = slide.low + slide.input + (countsPadding ? slide.high : 0);
  Scalar kernel = point.get(slide.kernel);
  if (begin == 0 && slide.overhang == 0 && (countsPadding || slide.high == 0))
    return kernel;
  Scalar start = position * slide.stride;
  auto countBefore = [&](const Dim &bound) {
    return minimum((maximum(point.get(bound) - start, 0) + (slide.dilation - 1)) / slide.dilation,
                   kernel);
  };
  return countBefore(end) - countBefore(begin);
}

Results importAveragePool(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  Window window = resolvePoolWindow(node, b);
  Tensor sums = pool(b, x, window, Combiner::sum, [](Point &point) { return widen(point[0]); });
  return {b.generate(sums.shape, b.identity(sums), [&](Point &point) {
    Scalar cells = point.get(1);
    for (auto [slide, position] : llvm::zip(window, point.indices(firstSpatialAxis, x.getRank())))
      cells = cells * countCells(point, slide, position, node.getFlag("count_include_pad"));
    return convert(point[0] / convert(cells, sums.elementType), x.elementType);
  })};
}

Results importLpPool(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  Window window = resolvePoolWindow(node, b);
  Tensor norms = takeNorm(b, node.getCount("p", 2), [&](Formula term) {
    return pool(b, x, window, Combiner::sum, [&](Point &point) { return term(widen(point[0])); });
  });
  return {b.cast(norms, x.elementType)};
}

} // namespace

ArrayRef<Operator> getPoolOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"MaxPool", importMaxPool, Numbers},
      {"AveragePool", importAveragePool, Floats},
      {"LpPool", importLpPool, Floats, 2},
  });
  return rows;
}

} // namespace ingot::onnx
