// Operators that reduce whole axes.
#include "compiler/onnx/operators/Reductions.h"

#include "compiler/onnx/Operators.h"

#include <array>
#include <limits>

using namespace mlir;

namespace ingot::onnx {

Tensor reduceAxes(Builder &b, const Tensor &x, const Axes &axes, const Combiner &combiner,
                  Formula term) {
  return b.reduce(x.shape, axes, b.identity(x), combiner,
                  [&](Point &point) { return term(widen(point[0])); });
}

Tensor divideByCount(Builder &b, const Tensor &sums, ArrayRef<Dim> shape, const Axes &axes) {
  Dim count = product(dropAxes(shape, ~axes));
  return b.generate(sums.shape, b.identity(sums), [&](Point &point) {
    return point[0] / convert(point.get(count), sums.elementType);
  });
}

Tensor keepAxes(Builder &b, const Tensor &reduced, const Axes &axes) {
  Shape shape = reduced.shape;
  for (int axis : axes.set_bits())
    shape.insert(shape.begin() + axis, 1);
  return b.reshape(reduced, shape);
}

/// Finds the extreme, then the first or last position that holds it. A NaN is an extreme.
Tensor findExtreme(Builder &b, const Tensor &x, int64_t axis, const Combiner &combiner, bool last) {
  b.requireAtMost(1, x.shape[axis], "axis {0} is empty, so it has no extreme", Dim(axis));
  Axes axes = getAxisRange(x.getRank(), axis, axis + 1);
  Access extreme = b.readReduced(reduceAxes(b, x, axes, combiner, itself), axes);
  const Combiner &choose = last ? Combiner::max : Combiner::min;
  Type i64 = b.host.getI64Type();
  return b.reduce(x.shape, axes, {b.identity(x), extreme}, choose, [&](Point &point) {
    Scalar element = widen(point[0]);
    Scalar isExtreme = equal(element, point[1]) | isNaN(element);
    return where(isExtreme, convert(point.index(axis), i64), choose.getIdentity(i64));
  });
}

Tensor takeNorm(Builder &b, int64_t order, function_ref<Tensor(Formula)> sum) {
  if (order <= 2)
    return order == 1 ? sum(abs) : b.map({sum(square)}, sqrt);
  Tensor sums = sum([&](Scalar x) { return pow(abs(x), order); });
  return b.map({sums}, [&](Scalar x) { return pow(x, 1 / static_cast<double>(order)); });
}

ScaledNorm takeScaledNorm(Builder &b, const Tensor &x, const Axes &axes, int64_t order) {
  Tensor scale = b.map({reduceAxes(b, x, axes, Combiner::max, abs)}, [](Scalar largest) {
    // These bring the square of any finite `largest` into the normal range, with room for the sum.
    double limit = largest.type.isF64() ? 0x1p320 : 0x1p40;
    double factor = largest.type.isF64() ? 0x1p704 : 0x1p88;
    Scalar one = Operand(1).buildLike(largest);
    return where(largest > limit, 1 / factor, where(largest < 1 / limit, factor, one));
  });
  Tensor scaled = takeNorm(b, order, [&](Formula term) {
    return b.reduce(x.shape, axes, {b.identity(x), b.readReduced(scale, axes)}, Combiner::sum,
                    [&](Point &point) { return term(widen(point[0]) * point[1]); });
  });
  return {scaled, scale};
}

namespace {

using Reduction = Tensor (*)(Builder &, const Tensor &, const Axes &);

/// Integers pass through f64 where a reduction needs real arithmetic.
Tensor toFloat(Builder &b, const Tensor &x) {
  return x.elementType.isFloat() ? x : b.cast(x, b.host.getF64Type());
}

template <const Combiner &Combine, Scalar (*Term)(Scalar) = itself>
Tensor combine(Builder &b, const Tensor &x, const Axes &axes) {
  return reduceAxes(b, x, axes, Combine, Term);
}

Tensor mean(Builder &b, const Tensor &x, const Axes &axes) {
  return divideByCount(b, combine<Combiner::sum>(b, x, axes), x.shape, axes);
}

Tensor euclideanNorm(Builder &b, const Tensor &x, const Axes &axes) {
  ScaledNorm norm = takeScaledNorm(b, toFloat(b, x), axes, 2);
  return b.map({norm.scaled, norm.scale},
               [](Scalar scaled, Scalar scale) { return scaled / scale; });
}

Tensor logSum(Builder &b, const Tensor &x, const Axes &axes) {
  return b.map({combine<Combiner::sum>(b, toFloat(b, x), axes)}, log);
}

/// Subtracts the largest element so that no exponential overflows, unless that is infinite itself.
Tensor logSumExp(Builder &b, const Tensor &input, const Axes &axes) {
  Tensor x = toFloat(b, input);
  Tensor shift = b.map({combine<Combiner::max>(b, x, axes)}, [](Scalar largest) {
    return where(abs(largest) < std::numeric_limits<double>::infinity(), largest, 0);
  });
  Tensor sums = b.reduce(x.shape, axes, {b.identity(x), b.readReduced(shift, axes)}, Combiner::sum,
                         [](Point &point) { return exp(widen(point[0]) - point[1]); });
  return b.map({sums, shift}, [](Scalar sum, Scalar offset) { return log(sum) + offset; });
}

/// Of each axis, makes one that is kept and one that is reduced. One of the two has extent 1.
Tensor reduceListed(Builder &b, Reduction reduce, const Tensor &x, const AxisList &axes) {
  if (std::optional<Axes> constants = axes.getConstant())
    return reduce(b, x, *constants);
  Shape ones(x.getRank(), 1), paired;
  Axes reduced;
  for (auto [kept, gone] :
       llvm::zip_equal(axes.choose(ones, x.shape), axes.choose(x.shape, ones))) {
    paired.append({kept, gone});
    reduced.push_back(false);
    reduced.push_back(true);
  }
  return reduce(b, b.reshape(x, paired), reduced);
}

Tensor restoreAxes(const Node &node, Builder &b, const Tensor &result, const AxisList &axes) {
  const Shape &shape = node.getInput(0).shape;
  return b.reshape(result, node.getFlag("keepdims", true)
                               ? axes.choose(Shape(shape.size(), 1), shape)
                               : axes.drop(shape));
}

/// The axes became an input in opset `AxesInputSince`.
template <Reduction Reduce, int64_t AxesInputSince = 18>
Results importReduction(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  SmallVector<Dim> listed = node.findList("axes", 1, AxesInputSince).value_or(SmallVector<Dim>());
  AxisList axes = !node.getFlag("noop_with_empty_axes") && listed.empty()
                      ? AxisList::getLeading(b, x.getRank(), x.getRank())
                      : AxisList(b, listed, x.getRank());
  return {restoreAxes(node, b, b.cast(reduceListed(b, Reduce, x, axes), x.elementType), axes)};
}

template <Reduction Reduce>
Results importGlobalPool(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 2);
  Axes axes = getAxisRange(x.getRank(), 2, x.getRank());
  return {keepAxes(b, b.cast(Reduce(b, x, axes), x.elementType), axes)};
}

template <const Combiner &Combine>
Results importArgExtreme(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  int64_t axis = node.getAxis(0, x.getRank());
  Tensor positions = findExtreme(b, x, axis, Combine, node.getFlag("select_last_index"));
  return {restoreAxes(node, b, positions, AxisList(b, Dim(axis), x.getRank()))};
}

Results importGlobalLpPool(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 2);
  Axes axes = getAxisRange(x.getRank(), 2, x.getRank());
  Tensor norms = takeNorm(b, node.getCount("p", 2), [&](Formula term) {
    return reduceAxes(b, x, axes, Combiner::sum, term);
  });
  return {keepAxes(b, b.cast(norms, x.elementType), axes)};
}

} // namespace

ArrayRef<Operator> getReductionOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"ReduceSum", importReduction<combine<Combiner::sum>, 13>, Numbers},
      {"ReduceProd", importReduction<combine<Combiner::product>>, Numbers},
      {"ReduceMin", importReduction<combine<Combiner::min>>},
      {"ReduceMax", importReduction<combine<Combiner::max>>},
      {"ReduceMean", importReduction<mean>, Numbers},
      {"ReduceSumSquare", importReduction<combine<Combiner::sum, square>>, Numbers},
      {"ReduceL1", importReduction<combine<Combiner::sum, abs>>, Numbers},
      {"ReduceL2", importReduction<euclideanNorm>, Numbers},
      {"ReduceLogSum", importReduction<logSum>, Numbers},
      {"ReduceLogSumExp", importReduction<logSumExp>, Numbers},
      {"GlobalAveragePool", importGlobalPool<mean>, Floats},
      {"GlobalMaxPool", importGlobalPool<combine<Combiner::max>>, Floats},
      {"GlobalLpPool", importGlobalLpPool, Floats, 2},
      {"ArgMin", importArgExtreme<Combiner::min>, Numbers},
      {"ArgMax", importArgExtreme<Combiner::max>, Numbers},
  });
  return rows;
}

} // namespace ingot::onnx
