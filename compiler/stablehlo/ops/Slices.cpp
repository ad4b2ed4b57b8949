// Ops that take, replace or surround a box of elements.
#include "compiler/stablehlo/ops/Slices.h"

#include "compiler/stablehlo/Handlers.h"
#include "compiler/stablehlo/ops/Conversions.h"

#include <array>

using namespace mlir;

namespace ingot::stablehlo {

/// Puts the interior padding after every element, by padding a new axis that is then joined.
static Tensor spread(Builder &b, const Tensor &x, ArrayRef<Padding> paddings,
                     const Tensor &filler) {
  Shape split, after, joined;
  for (auto [extent, padding] : llvm::zip_equal(x.shape, paddings)) {
    split.push_back(extent);
    after.emplace_back(0);
    if (padding.interior != 0) {
      split.emplace_back(1);
      after.push_back(padding.interior);
    }
    joined.push_back(extent * (padding.interior + 1));
  }
  return b.reshape(b.pad(b.reshape(x, split), Shape(split.size(), 0), after, filler), joined);
}

Tensor padAxes(Builder &b, Tensor x, ArrayRef<Padding> paddings, const Tensor &filler) {
  Shape low, high, offsets, sizes;
  for (auto [extent, padding] : llvm::zip_equal(x.shape, paddings)) {
    Dim surplus = min(extent, 1) * padding.interior, length = extent * (padding.interior + 1);
    low.push_back(max(padding.low, 0));
    high.push_back(max(padding.high - surplus, 0));
    offsets.push_back(max(-padding.low, 0));
    sizes.push_back(b.requireExtent(padding.low + length - surplus + padding.high,
                                    "its padding leaves an extent of {0}"));
  }
  x = b.pad(spread(b, x, paddings, filler), low, high, filler);
  return b.slice(x, offsets, sizes, Shape(x.getRank(), 1));
}

namespace {

/// A list that is an attribute of the static op, and operand `index` of its dynamic form.
Shape getList(const Op &op, StringRef name, size_t index) {
  int64_t rank = op[0].getRank();
  return op.isDynamicForm() ? op.readList(index, rank) : toShape(op.getInts(name, rank));
}

Results importPad(const Op &op, Builder &b) {
  std::vector<Padding> paddings;
  for (auto [low, high, interior] :
       llvm::zip_equal(getList(op, "edge_padding_low", 2), getList(op, "edge_padding_high", 3),
                       getList(op, "interior_padding", 4)))
    paddings.push_back({low, high, b.requireExtent(interior, "its interior padding is {0}")});
  return {padAxes(b, op[0], paddings, op.getOperand(1, {}, op[0].elementType))};
}

Results importSlice(const Op &op, Builder &b) {
  const Tensor &x = op[0];
  Shape starts = getList(op, "start_indices", 1), steps = getList(op, "strides", 3), sizes;
  for (auto [extent, start, limit, step] :
       llvm::zip_equal(x.shape, starts, getList(op, "limit_indices", 2), steps)) {
    b.requireAtMost(1, step, "it has a stride of {0}", step);
    // The length comes first, since an unknown start cancels in it.
    Dim length = b.requireExtent(limit - start, "it has a length of {0}");
    start = b.requireExtent(start, "it starts at {0}");
    b.requireAtMost(limit, extent, "it ends at {0} in an axis of extent {1}");
    sizes.push_back(ceilDiv(length, max(step, 1)));
  }
  return {b.slice(x, starts, sizes, steps)};
}

/// The operands from `first` on, which give the corner of a box of these `sizes` in operand 0.
std::vector<Tensor> getCorner(const Op &op, Builder &b, size_t first, ArrayRef<Dim> sizes) {
  if (sizes.size() != op[0].shape.size() || op.getOperandCount() != first + sizes.size())
    refuse("it needs a start and a size for each of {0} axes", op[0].getRank());
  std::vector<Tensor> corner;
  for (auto [axis, size, extent] : llvm::enumerate(sizes, op[0].shape)) {
    b.requireExtent(size, "its slice has an extent of {0}");
    b.requireAtMost(size, extent, "its slice has an extent of {0} in an axis of {1}");
    corner.push_back(op.getOperand(first + axis, {}));
  }
  return corner;
}

/// Moves the corner as little as brings the box inside `x`.
Shape readCorner(Builder &b, ArrayRef<Tensor> corner, const Tensor &x, ArrayRef<Dim> sizes) {
  Shape offsets;
  for (auto [start, extent, size] : llvm::zip_equal(corner, x.shape, sizes)) {
    Dim room = b.simplify(extent - size), wanted;
    if (start.isKnown() && start.elementType.isSignlessInteger())
      wanted = start.elements->front();
    else if (room != 0)
      wanted = b.toDim(toIndex(b.readScalars(start).front()));
    offsets.push_back(max(min(wanted, room), 0));
  }
  return offsets;
}

Results importDynamicSlice(const Op &op, Builder &b) {
  const Tensor &x = op[0];
  Shape sizes = toShape(op.getInts("slice_sizes"));
  std::vector<Tensor> corner = getCorner(op, b, 1, sizes);
  if (llvm::all_of(corner, std::mem_fn(&Tensor::isKnown)))
    return {b.slice(x, readCorner(b, corner, x, sizes), sizes, Shape(x.getRank(), 1))};

  // The kernel reads the corner, so that the host need not wait for it.
  return {b.generate(sizes, readAll(b, corner), [&](Point &point) {
    Scalars position = point.indices(0, x.getRank());
    for (auto [axis, index] : llvm::enumerate(position))
      if (Dim room = b.simplify(x.shape[axis] - sizes[axis]); room != 0)
        index = index + clamp(toIndex(point[axis]), 0, point.get(room));
    return point.extract(x, position);
  })};
}

Results importDynamicUpdateSlice(const Op &op, Builder &b) {
  Tensor part = op.getOperand(1, op[1].shape, op[0].elementType);
  std::vector<Tensor> corner = getCorner(op, b, 2, part.shape);
  return {b.overwrite(op[0], part, readCorner(b, corner, op[0], part.shape))};
}

} // namespace

ArrayRef<Handler> getSliceHandlers() {
  static constexpr auto rows = std::to_array<Handler>({
      {"stablehlo.pad", importPad},
      {"stablehlo.dynamic_pad", importPad},
      {"stablehlo.slice", importSlice},
      {"stablehlo.real_dynamic_slice", importSlice},
      {"stablehlo.dynamic_slice", importDynamicSlice},
      {"stablehlo.dynamic_update_slice", importDynamicUpdateSlice},
  });
  return rows;
}

} // namespace ingot::stablehlo
