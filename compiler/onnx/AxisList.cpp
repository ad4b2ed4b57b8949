#include "compiler/onnx/AxisList.h"

using namespace mlir;

namespace ingot::onnx {

AxisList::AxisList(Builder &b, ArrayRef<Dim> listed, int64_t rank) : b(b), rank(rank) {
  // What follows takes a comparison for each pair of axes.
  constexpr size_t maxCount = 64;
  if (listed.size() > maxCount)
    refuse("it lists {0} axes; the limit is {1}", listed.size(), maxCount);
  for (const Dim &axis : listed) {
    b.require(min(b.atMost(-rank, axis), b.less(axis, rank)),
              "axis {0} does not exist in a tensor of rank {1}", {axis, rank});
    axes.push_back(b.where(b.less(axis, 0), axis + rank, axis));
  }
  if (!getConstant())
    requireDistinct();
}

AxisList AxisList::getLeading(Builder &b, int64_t count, int64_t rank) {
  return {b, llvm::to_vector_of<Dim>(llvm::seq(count)), rank};
}

std::optional<Axes> AxisList::getConstant() const {
  std::optional<SmallVector<int64_t>> constants = getStaticShape(axes);
  if (!constants)
    return std::nullopt;
  Axes set(rank);
  for (int64_t axis : *constants)
    set.set(axis);
  return set;
}

void AxisList::requireDistinct() const {
  for (auto [position, axis] : llvm::enumerate(axes))
    for (const Dim &earlier : ArrayRef(axes).take_front(position))
      b.require(1 - b.equal(axis, earlier), "its axes name axis {0} twice", axis);
}

Dim AxisList::contains(int64_t axis) const {
  Dim isListed = 0;
  for (const Dim &listed : axes)
    isListed = b.simplify(max(isListed, b.equal(listed, axis)));
  return isListed;
}

Dim AxisList::select(int64_t axis, ArrayRef<Dim> values, const Dim &fallback) const {
  Dim selected = fallback;
  for (auto [listed, value] : llvm::zip_equal(axes, values))
    selected = b.where(b.equal(listed, axis), value, selected);
  return selected;
}

Shape AxisList::choose(ArrayRef<Dim> ifListed, ArrayRef<Dim> otherwise) const {
  return llvm::map_to_vector<4>(llvm::seq(rank), [&](int64_t axis) {
    return b.where(contains(axis), ifListed[axis], otherwise[axis]);
  });
}

Dim AxisList::isKeptAt(int64_t axis, int64_t position) const {
  Dim listedBefore = 0;
  for (const Dim &listed : axes)
    listedBefore = b.simplify(listedBefore + b.less(listed, axis));
  return min(1 - contains(axis), b.equal(listedBefore, axis - position));
}

Shape AxisList::drop(ArrayRef<Dim> shape) const {
  if (std::optional<Axes> set = getConstant())
    return dropAxes(shape, *set);
  if (std::ssize(axes) > rank)
    refuse("it lists {0} axes of a tensor of rank {1}", axes.size(), rank);
  Shape kept(shape.drop_back(size()));
  for (int64_t position = 0; position < std::ssize(kept); ++position)
    for (int64_t axis = position + 1; axis <= position + std::ssize(axes); ++axis)
      kept[position] = b.where(isKeptAt(axis, position), shape[axis], kept[position]);
  return kept;
}

Shape AxisList::insertOnes(ArrayRef<Dim> shape) const {
  requireDistinct();
  Shape full(rank, 1);
  for (int64_t position = 0; position < std::ssize(shape); ++position)
    for (int64_t axis = position; axis <= position + std::ssize(axes); ++axis)
      full[axis] = b.where(isKeptAt(axis, position), shape[position], full[axis]);
  return full;
}

Tensor AxisList::applyAlong(const Tensor &x,
                            function_ref<Tensor(const Tensor &, int64_t)> action) const {
  const Dim &listed = axes.front();
  if (std::optional<int64_t> axis = rank == 1 ? 0 : listed.getConstant())
    return action(x, *axis);

  Dim before = 1, along = 1, after = 1;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Dim &extent = x.shape[axis];
    before = b.where(b.less(axis, listed), before * extent, before);
    along = select(axis, extent, along);
    after = b.where(b.less(listed, axis), after * extent, after);
  }
  Tensor result =
      action(b.reshape(x, join(before, along, after, ArrayRef(x.shape).drop_front(rank))), 1);
  return b.reshape(result, join(choose(Shape(rank, result.shape[1]), x.shape),
                                ArrayRef(result.shape).drop_front(3)));
}

} // namespace ingot::onnx
