// Running sums and sorting, and the operators built on them whose results' sizes are data.
#include "compiler/onnx/Operators.h"
#include "compiler/onnx/operators/Gathers.h"
#include "compiler/onnx/operators/Reductions.h"

#include <array>
#include <limits>

using namespace mlir;

namespace ingot::onnx {
namespace {

Tensor sumAlong(const Node &node, Builder &b, Tensor x, int64_t axis) {
  bool isReversed = node.getFlag("reverse");
  if (isReversed)
    x = b.reverse(x, axis);
  if (node.getFlag("exclusive")) {
    Shape low(x.getRank(), 0), high = low;
    low[axis] = 1;
    x = b.sliceAxis(b.pad(x, low, high, b.getNumber(0, x.elementType)), axis, 0, x.shape[axis]);
  }
  Tensor sums = b.accumulate(x, axis);
  return isReversed ? b.reverse(sums, axis) : sums;
}

Results importCumSum(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 1);
  return {AxisList(b, node.getIntegerInput(1), x.getRank())
              .applyAlong(
                  x, [&](const Tensor &y, int64_t axis) { return sumAlong(node, b, y, axis); })};
}

Results importTopK(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 1);
  int64_t axis = node.getAxis(-1, x.getRank());
  Dim count = node.getOpset() < 10 ? node.getInt("k") : node.getIntegerInput(1);
  count = b.requireExtent(count, "its k is {0}, which is negative");
  b.requireAtMost(count, x.shape[axis], "its k is {0}, but the axis has only {1} elements");
  // With sorted=0 any order is valid, the sorted one too.
  node.ignoreAttributes({"sorted"});
  Tensor positions = b.order(x, axis, count, node.getFlag("largest", true));
  return {gatherElements(b, x, positions, axis), positions};
}

Tensor flatten(Builder &b, const Tensor &x) { return b.reshape(x, product(x.shape)); }

Tensor countUp(Builder &b, const Dim &count) {
  return b.generate(count, {},
                    [&](Point &point) { return convert(point.index(0), b.host.getI64Type()); });
}

/// For each of a list of booleans, how many up to and including it are true.
Tensor countTrue(Builder &b, const Tensor &flags) {
  return b.accumulate(b.cast(flags, b.host.getI64Type()), 0);
}

/// The positions at which a list of booleans is true. The host waits for their number.
Tensor findTrue(Builder &b, const Tensor &flags) {
  Type i64 = b.host.getI64Type();
  Tensor total =
      reduceAxes(b, flags, Axes(1, true), Combiner::sum, [&](Scalar x) { return convert(x, i64); });
  Dim count = max(b.readIntegers(total).front(), 0);
  Tensor places = b.map({flags, countTrue(b, flags)},
                        [](Scalar flag, Scalar seen) { return where(flag, seen - 1, -1); });
  return b.scatter(b.fill(count, 0, i64), places, countUp(b, flags.shape[0]), 0);
}

/// The coordinates, as [axis, element], of the true elements of `flags`.
Tensor findCoordinates(Builder &b, const Tensor &flags) {
  Tensor positions = findTrue(b, flatten(b, flags));
  Results rows;
  for (auto [axis, extent] : llvm::enumerate(flags.shape)) {
    Dim stride = product(ArrayRef(flags.shape).drop_front(axis + 1));
    rows.push_back(b.mapAll(b.insertAxis(positions, 0), [&](Point &point) {
      return point[0] / point.get(stride, point[0].type) % point.get(extent, point[0].type);
    }));
  }
  return b.concat(rows, 0);
}

Results importNonZero(const Node &node, Builder &b) {
  Tensor flags = b.cast(node.getInput(0), b.host.getI1Type());
  if (flags.getRank() > 0)
    return {findCoordinates(b, flags)};
  // A scalar has no axes, so its result has no rows.
  return {b.sliceAxis(findCoordinates(b, flatten(b, flags)), 0, 0, 0)};
}

Results importCompress(const Node &node, Builder &b) {
  Tensor x = node.findAttribute("axis") ? node.getInput(0) : flatten(b, node.getInput(0));
  int64_t axis = node.getAxis(0, x.getRank());
  Tensor flags = b.cast(node.getInput(1, 1, 1), b.host.getI1Type());
  flags = b.sliceAxis(flags, 0, 0, min(flags.shape[0], x.shape[axis]));
  return {gather(b, x, findTrue(b, flags), axis)};
}

/// The positions of a matrix's rows in lexicographic order: a stable sort by each column, last
/// first.
Tensor orderRows(Builder &b, const Tensor &rows) {
  const Dim &count = rows.shape[0], &width = rows.shape[1];
  if (width == 1)
    return b.order(flatten(b, rows), 0, count);
  return b.repeat(width, 1, countUp(b, count), [&](const Dim &index, ArrayRef<Tensor> carried) {
    Tensor keys = gather(b, b.pick(rows, 1, width - 1 - index), carried[0], 0);
    return Builder::Step{{gather(b, carried[0], b.order(keys, 0, count), 0)}};
  })[0];
}

/// Where `order`, a permutation, has each position.
Tensor invert(Builder &b, const Tensor &order) {
  Tensor positions = countUp(b, order.shape[0]);
  return b.scatter(positions, order, positions, 0);
}

Results importUnique(const Node &node, Builder &b) {
  Tensor x = node.findAttribute("axis") ? node.getInput(0) : flatten(b, node.getInput(0));
  int64_t axis = node.getAxis(0, x.getRank());
  Tensor rows = b.moveAxis(x, axis, 0);
  Dim count = rows.shape[0];
  rows = b.reshape(rows, {count, product(ArrayRef(rows.shape).drop_front())});
  Tensor order = orderRows(b, rows), sorted = gather(b, rows, order, 0);
  Tensor isFirst = b.reduce(
      rows.shape, getAxisRange(2, 1, 2), b.identity(sorted), Combiner::max, [&](Point &point) {
        Scalar row = point.index(0);
        return equal(row, 0) |
               notEqual(point[0], point.extract(sorted, {maximum(row - 1, 0), point.index(1)}));
      });

  Type i64 = b.host.getI64Type();
  Tensor firsts = gather(b, order, findTrue(b, isFirst), 0);
  Tensor groups = b.map({countTrue(b, isFirst)}, [](Scalar seen) { return seen - 1; });
  groups = gather(b, groups, invert(b, order), 0);
  if (!node.getFlag("sorted", true)) {
    Tensor byAppearance = b.order(firsts, 0, firsts.shape[0]);
    firsts = gather(b, firsts, byAppearance, 0);
    groups = gather(b, invert(b, byAppearance), groups, 0);
  }
  return {
      gather(b, x, firsts, axis), firsts, groups,
      b.scatter(b.fill(firsts.shape, 0, i64), groups, b.fill(count, 1, i64), 0, &Combiner::sum)};
}

/// The intersection over union of two of the boxes of the point's batch entry.
Scalar getOverlap(Point &point, const Tensor &boxes, Scalar first, Scalar second, bool isCentred) {
  Scalar shared = widen(point.constant(1, boxes.elementType));
  std::array areas{shared, shared};
  for (int64_t axis : {0, 1}) {
    SmallVector<Scalar, 2> lows, highs;
    for (auto [box, area] : llvm::zip_equal(std::array{first, second}, areas)) {
      Scalar u = widen(point.extract(boxes, {point.index(0), box, point.get(axis)}));
      Scalar v = widen(point.extract(boxes, {point.index(0), box, point.get(axis + 2)}));
      lows.push_back(isCentred ? u - v / 2 : minimum(u, v));
      highs.push_back(isCentred ? u + v / 2 : maximum(u, v));
      area = area * (highs.back() - lows.back());
    }
    shared = shared * maximum(minimum(highs[0], highs[1]) - maximum(lows[0], lows[1]), 0);
  }
  return shared / (areas[0] + areas[1] - shared);
}

/// Each round takes the best remaining box of every class at once, and drops those that overlap it.
Results importNonMaxSuppression(const Node &node, Builder &b) {
  constexpr double dropped = -std::numeric_limits<double>::infinity();
  const Tensor &scores = node.getInput(1, 3, 3);
  node.requireMatchingType(1);
  Dim count = scores.shape[2];
  Tensor boxes = node.getInputOfShape(0, {scores.shape[0], count, 4});
  auto getThreshold = [&](size_t input, double fallback) {
    return node.hasInput(input) ? b.cast(node.getScalarInput(input), scores.elementType)
                                : b.getNumber(fallback, scores.elementType);
  };
  Type i64 = b.host.getI64Type();
  // One more box, which is never taken, keeps the search for the best from being empty.
  Tensor candidates = b.map({scores, getThreshold(4, dropped)}, [&](Scalar score, Scalar least) {
    return where(score > least, score, dropped);
  });
  candidates = b.pad(candidates, Shape(3, 0), {0, 0, 1}, b.getNumber(dropped, scores.elementType));
  Dim rounds = b.simplify(max(min(node.hasInput(2) ? node.getIntegerInput(2) : 0, count), 0));

  Results results = b.repeat(rounds, 1, candidates, [&](const Dim &, ArrayRef<Tensor> carried) {
    const Tensor &remaining = carried[0];
    Tensor best = findExtreme(b, remaining, 2, Combiner::max);
    Tensor top = reduceAxes(b, remaining, getAxisRange(3, 2, 3), Combiner::max, itself);
    Tensor taken = b.map({best, top},
                         [&](Scalar box, Scalar score) { return where(score > dropped, box, -1); });
    Tensor next = b.generate(
        remaining.shape, {b.identity(remaining), b.identity(best), {getThreshold(3, 0)}},
        [&](Point &point) {
          Scalar last = point.get(count - 1), box = point.index(2),
                 chosen = convert(point[1], box.type);
          Scalar overlap = getOverlap(point, boxes, minimum(box, last), minimum(chosen, last),
                                      node.getFlag("center_point_box"));
          return where(equal(box, chosen) | (overlap > widen(point[2])), dropped, point[0]);
        });
    Tensor any = reduceAxes(b, taken, Axes(2, true), Combiner::max, itself);
    return Builder::Step{{next}, {taken}, b.atMost(0, b.readIntegers(any).front())};
  });

  Tensor taken = b.moveAxis(results[1], 0, 2);
  Tensor found = findCoordinates(b, b.map({taken}, [](Scalar box) { return box >= 0; }));
  return {b.generate({found.shape[1], 3}, {}, [&](Point &point) {
    SmallVector<Scalar> at;
    for (int64_t axis : {0, 1, 2})
      at.push_back(
          convert(point.extract(found, {point.get(axis), point.index(0)}), b.host.getIndexType()));
    Scalar column = point.index(1);
    return where(equal(column, 2), point.extract(taken, at),
                 convert(where(equal(column, 0), at[0], at[1]), i64));
  })};
}

} // namespace

ArrayRef<Operator> getSelectionOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"CumSum", importCumSum, Numbers, 11},
      {"TopK", importTopK, Numbers},
      {"NonZero", importNonZero, Any, 9},
      {"Compress", importCompress, Any, 9},
      {"Unique", importUnique, Any, 11},
      {"NonMaxSuppression", importNonMaxSuppression, Floats, 10},
  });
  return rows;
}

} // namespace ingot::onnx
