// Operators that cut tensors, join them or add borders.
#include "compiler/onnx/Operators.h"

#include <array>
#include <vector>

using namespace mlir;

namespace ingot::onnx {
namespace {

struct Span {
  Dim offset, size, step;
};

/// Models write "as far as possible" as the limits of int64_t, which arithmetic would overflow.
Dim limitMagnitude(const Dim &value) {
  constexpr int64_t beyondAnyExtent = int64_t(1) << 62;
  std::optional<int64_t> constant = value.getConstant();
  return constant ? std::clamp(*constant, -beyondAnyExtent, beyondAnyExtent) : value;
}

/// Counts a negative `position` from the end, then limits it to `[low, high]`.
Dim resolvePosition(Builder &b, const Dim &position, const Dim &extent, const Dim &low,
                    const Dim &high) {
  if (std::optional<int64_t> constant = position.getConstant(); constant && *constant < 0)
    return limitMagnitude(position) != position ? low : min(max(position + extent, low), high);
  return min(max(b.where(b.less(position, 0), position + extent, position), low), high);
}

Span resolveSpan(Builder &b, const Dim &extent, const Dim &start, const Dim &end, const Dim &step) {
  b.require(1 - b.equal(step, 0), "it has a step of 0");
  // Going backward, the first element is at most the last one, and the end may be before the first.
  Dim backward = b.less(step, 0);
  Dim first = resolvePosition(b, start, extent, 0, extent - backward);
  Dim stop = resolvePosition(b, end, extent, -backward, extent - backward);
  Dim distance = max(b.where(backward, first - stop, stop - first), 0);
  Dim stride = b.getStride(step);
  if (isAtMost(int64_t(1) << 60, stride))
    return {first, min(distance, 1), 1};
  Dim size = b.simplify(ceilDiv(distance, stride));
  return {first, max(size, 0), size == 1 ? 1 : step};
}

/// The axes of Slice or Pad, which are the first `count` unless the node lists them.
AxisList getAxes(const Node &node, Builder &b, int64_t since, int64_t count) {
  int64_t rank = node.getInput(0).getRank();
  std::optional<SmallVector<Dim>> listed = node.findList("axes", 3, since);
  AxisList axes = listed ? AxisList(b, *listed, rank) : AxisList::getLeading(b, count, rank);
  axes.requireDistinct();
  return axes;
}

Results importSlice(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  SmallVector<Dim> starts = node.getList("starts", 1, 10), ends = node.getList("ends", 2, 10);
  SmallVector<Dim> steps =
      node.findList("steps", 4, 10).value_or(SmallVector<Dim>(starts.size(), 1));
  AxisList axes = getAxes(node, b, 10, std::ssize(starts));
  if (!llvm::all_equal({starts.size(), ends.size(), axes.size(), steps.size()}))
    refuse("it has {0} starts, {1} ends, {2} axes and {3} steps, but needs as many of each",
           starts.size(), ends.size(), axes.size(), steps.size());

  llvm::transform(steps, steps.begin(), limitMagnitude);
  Shape offsets(x.getRank(), 0), sizes = x.shape, strides(x.getRank(), 1);
  for (int64_t axis = 0; axis < x.getRank(); ++axis) {
    if (axes.contains(axis) == 0)
      continue;
    const Dim &extent = x.shape[axis];
    Dim start = axes.select(axis, starts, 0), end = axes.select(axis, ends, extent);
    Span span = resolveSpan(b, extent, start, end, axes.select(axis, steps, 1));
    offsets[axis] = span.offset;
    sizes[axis] = span.size;
    strides[axis] = span.step;
  }
  return {b.slice(x, offsets, sizes, strides)};
}

/// Equal parts, of which from opset 18 on the last may be smaller.
SmallVector<Dim> splitEvenly(const Node &node, const Dim &extent) {
  auto count = static_cast<int64_t>(node.getOutputCount());
  if (node.getOpset() < 18)
    return SmallVector<Dim>(count, floorDiv(extent, count));
  SmallVector<Dim> sizes(count, ceilDiv(extent, count));
  sizes.back() = extent - sizes.front() * (count - 1);
  return sizes;
}

Results importSplit(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  int64_t axis = node.getAxis(0, x.getRank());
  SmallVector<Dim> sizes = node.findList("split", 1, 13).value_or(SmallVector<Dim>());
  auto count = static_cast<int64_t>(node.getOutputCount());
  if (count == 0 || node.getInt("num_outputs", count) != count)
    refuse("its num_outputs is {0}, but it has {1} outputs", node.getInt("num_outputs", 1), count);
  if (sizes.empty())
    sizes = splitEvenly(node, x.shape[axis]);
  if (sizes.size() != node.getOutputCount())
    refuse("it has {0} sizes for {1} outputs", sizes.size(), node.getOutputCount());

  Shape offsets{0};
  for (Dim &size : sizes) {
    size = b.requireExtent(size, "a part would have the negative size {0}");
    offsets.push_back(b.simplify(offsets.back() + size));
  }
  b.requireEqual(offsets.back(), x.shape[axis], "its parts add up to {0}, but the axis has {1}");
  Results parts;
  for (auto [size, offset] : llvm::zip_first(sizes, offsets))
    parts.push_back(b.sliceAxis(x, axis, offset, size));
  return parts;
}

Results importConcat(const Node &node, Builder &b) {
  std::vector<Tensor> parts = node.getInputs();
  Shape shape = parts.front().shape;
  int64_t axis = normalizeAxis(node.getInt("axis"), std::ssize(shape));
  for (const Tensor &part : parts) {
    if (part.shape.size() != shape.size())
      refuse("it joins the shapes {0} and {1}, whose ranks differ", describe(shape),
             describe(part.shape));
    for (int64_t other = 0; other < part.getRank(); ++other)
      if (other != axis)
        shape[other] =
            b.requireEqual(shape[other], part.shape[other],
                           "its inputs have the extents {0} and {1} on axis " + Twine(other) +
                               ", but may differ only on axis " + Twine(axis));
  }
  for (Tensor &part : parts) {
    shape[axis] = part.shape[axis];
    part.shape = shape;
  }
  return {b.concat(parts, axis)};
}

/// The position in `[0, extent)` whose element a border takes at `position`.
Scalar foldIntoRange(StringRef mode, Scalar position, Scalar extent) {
  if (mode == "edge")
    return clamp(position, 0, extent - 1);
  if (mode == "wrap")
    return (position % extent + extent) % extent;
  Scalar period = maximum((extent - 1) * 2, 1);
  Scalar phase = abs(position) % period;
  return minimum(phase, period - phase);
}

Tensor getPadValue(const Node &node, Builder &b) {
  if (node.getOpset() < 11 || !node.hasInput(2))
    return b.getNumber(node.getOpset() < 11 ? node.getFloat("value", 0) : 0,
                       node.getInput(0).elementType);
  node.requireMatchingType(2);
  return node.getScalarInput(2);
}

Results importPad(const Node &node, Builder &b) {
  Tensor x = node.getInput(0);
  int64_t rank = x.getRank();
  SmallVector<Dim> pads = node.getList("pads", 1, 11);
  AxisList axes = getAxes(node, b, 18, rank);
  if (pads.size() != 2 * axes.size())
    refuse("it has {0} pads for {1} axes, but needs two for each", pads.size(), axes.size());

  const char *negativeExtent = "its negative pads leave an extent of {0}";
  // A negative pad cuts, and does so before any border is added.
  StringRef mode = node.getChoice("mode", {"constant", "reflect", "edge", "wrap"});
  Shape offsets(rank, 0), kept = x.shape, low(rank, 0), high(rank, 0);
  for (int64_t axis = 0; axis < rank; ++axis) {
    Dim before = axes.select(axis, ArrayRef(pads).take_front(axes.size()), 0);
    Dim after = axes.select(axis, ArrayRef(pads).take_back(axes.size()), 0);
    low[axis] = max(before, 0);
    high[axis] = max(after, 0);
    offsets[axis] = max(-before, 0);
    Dim remaining = b.simplify(x.shape[axis] - offsets[axis] - max(-after, 0));
    bool mayCutAndPad =
        (offsets[axis] != 0 && high[axis] != 0) || (low[axis] != 0 && !isNonNegative(after));
    if (mode == "constant" && mayCutAndPad && !isNonNegative(remaining)) {
      // A cut that is longer than the input also removes part of the opposite border.
      Dim extent = b.requireExtent(x.shape[axis] + before + after, negativeExtent);
      kept[axis] = b.simplify(max(remaining, 0));
      offsets[axis] = min(offsets[axis], x.shape[axis]);
      low[axis] = min(low[axis], extent);
      high[axis] = b.simplify(max(extent - kept[axis] - low[axis], 0));
    } else {
      kept[axis] = b.requireExtent(remaining, negativeExtent);
    }
  }
  x = b.slice(x, offsets, kept, Shape(rank, 1));

  if (mode == "constant")
    return {b.pad(x, low, high, getPadValue(node, b))};
  // Only the constant mode has a pad value.
  node.ignoreAttributes({"value"});
  node.ignoreInputs(2);
  Shape shape;
  for (auto [before, extent, after] : llvm::zip_equal(low, kept, high)) {
    shape.push_back(before + extent + after);
    b.requireReadable(extent, shape.back());
  }
  return {b.generate(shape, {}, [&](Point &point) {
    SmallVector<Scalar> position = point.indices(0, rank);
    for (int64_t axis = 0; axis < rank; ++axis)
      if (shape[axis] != kept[axis])
        position[axis] =
            foldIntoRange(mode, position[axis] - point.get(low[axis]), point.get(kept[axis]));
    return point.extract(x, position);
  })};
}

Results importCenterCropPad(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  int64_t rank = x.getRank();
  Node::Ints axes = node.findAttribute("axes") ? normalizeAxes(node.getInts("axes"), rank)
                                               : llvm::to_vector(llvm::seq(rank));
  Shape offsets(rank, 0), kept = x.shape, low(rank, 0), high(rank, 0);
  SmallVector<Dim> sizes = b.readIntegers(node.getInputOfShape(1, Dim(std::ssize(axes))));
  for (auto [axis, given] : llvm::zip_equal(axes, sizes)) {
    Dim size = b.requireExtent(given, "its shape has the negative extent {0}");
    Dim added = max(size - x.shape[axis], 0);
    kept[axis] = min(size, x.shape[axis]);
    offsets[axis] = floorDiv(max(x.shape[axis] - size, 0), 2);
    low[axis] = floorDiv(added, 2);
    high[axis] = ceilDiv(added, 2);
  }
  Tensor cropped = b.slice(x, offsets, kept, Shape(rank, 1));
  return {b.pad(cropped, low, high, b.getNumber(0, x.elementType))};
}

} // namespace

ArrayRef<Operator> getSliceOperators() {
  static constexpr auto rows = std::to_array<Operator>({
      {"Slice", importSlice, Operator::Stored},
      {"Split", importSplit, Operator::Stored, 2},
      {"Concat", importConcat, Operator::Stored, 4},
      {"Pad", importPad, Operator::Any, 2},
      {"CenterCropPad", importCenterCropPad, Operator::Any, 18},
  });
  return rows;
}

} // namespace ingot::onnx
