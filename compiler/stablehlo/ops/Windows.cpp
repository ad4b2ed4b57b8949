// Reductions over a sliding window, and the gradient of one that selects.
#include "compiler/stablehlo/ops/Windows.h"

#include "compiler/stablehlo/Bodies.h"
#include "compiler/stablehlo/Handlers.h"
#include "compiler/stablehlo/ops/Reductions.h"

#include <array>

using namespace mlir;

namespace ingot::stablehlo {

Shape getEdges(const Op &op, size_t count, size_t index) {
  if (!op.isDynamicForm())
    return toShape(op.getInts("padding", 2 * count, 0));
  return Shape(
      op.getBuilder().readIntegers(op.getOperand(index, {static_cast<int64_t>(count), 2})));
}

std::vector<Padding> Sliding::getPaddings() const {
  std::vector<Padding> paddings;
  for (auto [axis, dilation] : llvm::enumerate(inputDilations))
    paddings.push_back({edges[2 * axis], edges[(2 * axis) + 1], dilation - 1});
  return paddings;
}

Tensor Sliding::pad(Builder &b, const Tensor &x, const Tensor &filler) const {
  std::vector<Padding> paddings = getPaddings();
  paddings.insert(paddings.begin(), x.shape.size() - kernel.size(), Padding());
  return padAxes(b, x, paddings, filler);
}

Window Sliding::resolve(Builder &b, ArrayRef<Dim> shape) const {
  Window window;
  for (auto [axis, extent, padding] :
       llvm::enumerate(shape.take_back(kernel.size()), getPaddings())) {
    Dim padded = padding.low + extent + (extent - min(extent, 1)) * padding.interior + padding.high;
    Slide slide{b.requireExtent(padded, "its padding leaves an extent of {0}"),
                b.requireExtent(kernel[axis], "its window has an extent of {0}"), 0, strides[axis],
                kernelDilations[axis]};
    slide.output =
        b.simplify(max(floorDiv(slide.input - max(slide.getReach(), 0), slide.stride) + 1, 0) *
                   min(slide.input, 1));
    window.push_back(slide);
  }
  return window;
}

namespace {

/// The dynamic form has its parameters as operands, after those that are reduced.
Sliding readSliding(const Op &op, size_t rank) {
  if (!op.isDynamicForm())
    return {toShape(op.getInts("window_dimensions", rank)), op.getSteps("window_strides", rank),
            op.getSteps("base_dilations", rank), op.getSteps("window_dilations", rank),
            getEdges(op, rank)};
  size_t first = 2 * size_t(op.getOperation().getNumResults());
  auto count = static_cast<int64_t>(rank);
  auto readSteps = [&](size_t index) {
    std::optional<Ints> steps = getStaticShape(op.readList(first + index, count));
    if (!steps)
      refuse("its strides and dilations depend on a symbolic dimension; make them constants");
    return checkSteps(*steps, "strides and dilations");
  };
  return {op.readList(first, count), readSteps(1), readSteps(2), readSteps(3),
          getEdges(op, rank, first + 4)};
}

/// The loops of a nest over windows: one for each axis of the result, and then one for each axis
/// along which the window has more than one element.
struct Nest {
  Shape extents;
  Axes reduced;
  /// Where in the padded input the nest is.
  Indices indices;

  Nest(Builder &b, const Window &window)
      : extents(collect(window, &Slide::output)), reduced(window.size()) {
    for (auto [axis, slide] : llvm::enumerate(window)) {
      indices.push_back(b.loop(static_cast<int64_t>(axis)) * slide.stride);
      if (slide.kernel == 1)
        continue;
      indices.back() = indices.back() + b.loop(std::ssize(extents)) * slide.dilation;
      extents.push_back(slide.kernel);
      reduced.push_back(true);
    }
  }
};

/// JAX spells a cumulative sum and its kin as a window as long as the axis.
struct Cumulation {
  int64_t axis;
  bool isReversed;
};

std::optional<Cumulation> matchCumulation(Builder &b, const Sliding &sliding, ArrayRef<Dim> shape) {
  std::optional<Cumulation> found;
  for (auto [axis, extent, padding] : llvm::enumerate(shape, sliding.getPaddings())) {
    Dim kernel = b.simplify(sliding.kernel[axis]);
    if (sliding.strides[axis] != 1 || sliding.kernelDilations[axis] != 1 || padding.interior != 0 ||
        b.simplify(padding.low + padding.high + 1) != kernel ||
        (padding.low != 0 && padding.high != 0))
      return std::nullopt;
    if (kernel == 1)
      continue;
    if (found || kernel != b.simplify(extent))
      return std::nullopt;
    found = {static_cast<int64_t>(axis), padding.low == 0};
  }
  return found;
}

/// Any associative body, in as many steps as the length has bits.
Results accumulateByDoubling(const Op &op, Builder &b, const Reduced &operands, Cumulation scan,
                             int64_t length) {
  Results totals = operands.inputs;
  for (int64_t distance = 1; distance < length; distance *= 2) {
    std::vector<Padding> shift(totals[0].getRank());
    shift[scan.axis].low = scan.isReversed ? -distance : distance;
    shift[scan.axis].high = -shift[scan.axis].low;
    Results neighbours;
    for (auto [total, filler] : llvm::zip_equal(totals, operands.initial))
      neighbours.push_back(padAxes(b, total, shift, filler));
    totals = scan.isReversed ? combineTensors(op, b, totals, neighbours)
                             : combineTensors(op, b, neighbours, totals);
  }
  return totals;
}

Results importReduceWindow(const Op &op, Builder &b) {
  Reduced operands(op);
  const Tensor &x = operands.inputs[0];
  Sliding sliding = readSliding(op, x.getRank());
  if (std::optional<Cumulation> scan = matchCumulation(b, sliding, x.shape)) {
    auto orient = [&](const Tensor &y) { return scan->isReversed ? b.reverse(y, scan->axis) : y; };
    const Combiner *combiner = matchCombiner(op.getBody());
    if (combiner && isIdentity(b, *combiner, operands.initial[0]))
      return {orient(b.accumulate(orient(x), scan->axis, *combiner))};
    if (std::optional<int64_t> length = x.shape[scan->axis].getConstant(); length && !combiner)
      return accumulateByDoubling(op, b, operands, *scan, *length);
  }

  Nest nest(b, sliding.resolve(b, x.shape));
  std::vector<Access> reads;
  for (auto [input, filler] : llvm::zip_equal(operands.inputs, operands.initial))
    reads.push_back({sliding.pad(b, input, filler), nest.indices});
  return reduceWithBody(op, b, nest.extents, nest.reduced, reads, operands.initial);
}

/// The row-major position in `x` of the element that each window selects. Padding is never
/// selected, and a window that has nothing else gives -1.
Tensor selectInWindows(const Op &op, Builder &b, const Sliding &sliding, const Window &window) {
  const Tensor &x = op[0];
  Type i64 = b.host.getI64Type();
  Tensor zero = b.getNumber(0, x.elementType), none = b.getNumber(-1, i64);
  Tensor positions = b.generate(x.shape, {}, [&](Point &point) {
    return convert(point.flatten(point.indices(0, x.getRank()), x.shape), i64);
  });
  Nest nest(b, window);
  return b.fold(
      nest.extents, nest.reduced,
      {{sliding.pad(b, x, zero), nest.indices}, {sliding.pad(b, positions, none), nest.indices}},
      {zero, none}, [&](Point &point, ArrayRef<Scalar> best) -> Scalars {
        Scalar stays = (best[1] >= 0) & op.test(point, {best[0], point[0]});
        stays = stays | (point[1] < 0);
        return {where(stays, best[0], point[0]), where(stays, best[1], point[1])};
      })[1];
}

/// Each element of the result looks at the windows that cover it, so no two write to one place.
Results importSelectAndScatter(const Op &op, Builder &b) {
  const Tensor &x = op[0];
  int64_t rank = x.getRank();
  Sliding sliding = readSliding(op, rank);
  if (sliding.inputDilations != Ints(rank, 1) || sliding.kernelDilations != Ints(rank, 1))
    refuse("attributes 'base_dilations' and 'window_dilations' are not supported");
  Window window = sliding.resolve(b, x.shape);
  Tensor source = op.getOperand(1, collect(window, &Slide::output));
  Tensor initial = op.getOperand(2, {}, source.elementType);
  if (llvm::is_contained(source.shape, 0))
    return {b.expand(initial, x.shape)};
  Tensor selected = selectInWindows(op, b, sliding, window);

  Shape extents = x.shape;
  for (const Slide &slide : window)
    if (Dim overlaps = ceilDiv(slide.kernel, slide.stride); overlaps != 1)
      extents.push_back(overlaps);
  Axes reduced = getAxisRange(std::ssize(extents), rank, std::ssize(extents));
  return b.fold(extents, reduced, {}, initial, [&](Point &point, ArrayRef<Scalar> total) {
    Scalars here = point.indices(0, rank), covering;
    Scalar isSelected = point.constant(1, b.host.getI1Type());
    int64_t loop = rank;
    for (auto [index, slide, padding] : llvm::zip_equal(here, window, sliding.getPaddings())) {
      Scalar place = (index + point.get(padding.low)) / slide.stride;
      if (Dim overlaps = ceilDiv(slide.kernel, slide.stride); overlaps != 1)
        place = place + point.index(loop++) - point.get(overlaps - 1);
      covering.push_back(clamp(place, 0, point.get(slide.output - 1)));
      isSelected = isSelected & equal(covering.back(), place);
    }
    isSelected = isSelected & equal(point.extract(selected, covering),
                                    convert(point.flatten(here, x.shape), selected.elementType));
    Scalar updated = op.combine(point, total, point.extract(source, covering), 1).front();
    return Scalars{where(isSelected, updated, total[0])};
  });
}

} // namespace

ArrayRef<Handler> getWindowHandlers() {
  static constexpr auto rows = std::to_array<Handler>({
      {"stablehlo.reduce_window", importReduceWindow},
      {"@stablehlo.dynamic_reduce_window", importReduceWindow},
      {"stablehlo.select_and_scatter", importSelectAndScatter},
  });
  return rows;
}

} // namespace ingot::stablehlo
