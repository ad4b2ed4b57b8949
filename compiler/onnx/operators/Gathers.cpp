// Operators that read at positions which are data. A position out of range fails the call.
#include "compiler/onnx/operators/Gathers.h"

#include "compiler/onnx/Operators.h"

#include <array>
#include <vector>

using namespace mlir;

namespace ingot::onnx {

const Tensor &getIndices(const Node &node, size_t index, int64_t minRank, int64_t maxRank) {
  const Tensor &indices = node.getInput(index, minRank, maxRank);
  if (!indices.elementType.isInteger(32) && !indices.elementType.isInteger(64))
    refuse("its indices have element type {0}; cast them to int32 or int64", indices.elementType);
  return indices;
}

Scalar resolveIndex(Point &point, Scalar index, const Tensor &data, int64_t axis) {
  const Dim &extent = data.shape[axis];
  Scalar position =
      point.checkRange(index, -extent, extent - 1, "index", " along axis " + Twine(axis));
  return where(position < 0, position + point.get(extent), position);
}

Tensor checkRange(Builder &b, const Tensor &values, const Dim &low, const Dim &high,
                  const Twine &noun) {
  return b.mapAll(values, [&](Point &point) {
    return convert(point.checkRange(point[0], low, high, noun), b.host.getI64Type());
  });
}

Tensor lookUpRows(Builder &b, const Tensor &table, const Tensor &ids, const Twine &noun) {
  Shape shape = join(ids.shape, table.shape.back());
  b.requireReadable(table.shape[0], shape);
  return b.generate(shape, b.identity(ids), [&](Point &point) {
    return point.extract(table, {point.checkRange(point[0], 0, table.shape[0] - 1, noun),
                                 point.index(ids.getRank())});
  });
}

static Dim requireInRange(Builder &b, const Dim &index, const Dim &extent) {
  Dim position = b.where(b.less(index, 0), index + extent, index);
  const char *message = "index {0} is out of range for an axis of extent {1}";
  b.requireAtMost(0, position, message, {index, extent});
  b.requireAtMost(position + 1, extent, message, {index, extent});
  return position;
}

Tensor gather(Builder &b, const Tensor &data, const Tensor &indices, int64_t axis) {
  const Dim &extent = data.shape[axis];
  Shape shape = data.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());

  if (indices.isKnown()) {
    Shape positions;
    for (const Dim &index : *indices.elements)
      positions.push_back(requireInRange(b, index, extent));
    if (positions.size() == 1)
      return b.reshape(b.sliceAxis(data, axis, positions.front(), 1), shape);
  }
  b.requireReadable(extent, shape);
  int64_t end = axis + indices.getRank();
  return b.generate(shape, Access{indices, b.loops(axis, end)}, [&](Point &point) {
    SmallVector<Scalar> position = point.indices(0, axis);
    position.push_back(resolveIndex(point, point[0], data, axis));
    position.append(point.indices(end, std::ssize(shape)));
    return point.extract(data, position);
  });
}

void requireWithin(Builder &b, const Tensor &indices, const Tensor &data, int64_t axis) {
  for (int64_t other = 0; other < data.getRank(); ++other)
    if (other != axis)
      b.requireAtMost(indices.shape[other], data.shape[other],
                      "its indices have extent {0} on axis {1}, where the data has only {2}",
                      {indices.shape[other], other, data.shape[other]});
}

Tensor gatherElements(Builder &b, const Tensor &data, const Tensor &indices, int64_t axis) {
  int64_t rank = data.getRank();
  requireWithin(b, indices, data, axis);
  b.requireReadable(data.shape[axis], indices.shape);
  return b.generate(indices.shape, b.identity(indices), [&](Point &point) {
    SmallVector<Scalar> position = point.indices(0, rank);
    position[axis] = resolveIndex(point, point[0], data, axis);
    return point.extract(data, position);
  });
}

namespace {

Results importGather(const Node &node, Builder &b) {
  const Tensor &data = node.getInput(0, 1);
  return {gather(b, data, getIndices(node, 1), node.getAxis(0, data.getRank()))};
}

Results importGatherElements(const Node &node, Builder &b) {
  const Tensor &data = node.getInput(0, 1);
  int64_t rank = data.getRank();
  return {gatherElements(b, data, getIndices(node, 1, rank, rank), node.getAxis(0, rank))};
}

Results importGatherND(const Node &node, Builder &b) {
  const Tensor &data = node.getInput(0, 1), &indices = getIndices(node, 1, 1);
  int64_t batch = node.getInt("batch_dims", 0), outer = indices.getRank() - 1;
  if (batch < 0 || batch > outer || batch >= data.getRank())
    refuse("its batch_dims is {0}, but must be less than the ranks {1} and {2} of its inputs",
           batch, data.getRank(), indices.getRank());
  int64_t depth = indices.shape.back().getConstant().value_or(0);
  if (depth < 1 || depth > data.getRank() - batch)
    refuse("its indices have the shape {0}, whose last extent must be a constant from 1 to {1}",
           describe(indices.shape), data.getRank() - batch);
  for (int64_t axis = 0; axis < batch; ++axis)
    b.requireEqual(data.shape[axis], indices.shape[axis],
                   "its data and indices have the batch extents {0} and {1}");

  Shape shape(ArrayRef(indices.shape).drop_back());
  llvm::append_range(shape, ArrayRef(data.shape).drop_front(batch + depth));
  std::vector<Access> coordinates;
  for (int64_t part = 0; part < depth; ++part) {
    b.requireReadable(data.shape[batch + part], shape);
    coordinates.push_back({indices, b.loops(0, outer)});
    coordinates.back().indices.push_back(b.host.getAffineConstantExpr(part));
  }
  return {b.generate(shape, coordinates, [&](Point &point) {
    SmallVector<Scalar> position = point.indices(0, batch);
    for (int64_t part = 0; part < depth; ++part)
      position.push_back(resolveIndex(point, point[part], data, batch + part));
    position.append(point.indices(outer, std::ssize(shape)));
    return point.extract(data, position);
  })};
}

Results importReverseSequence(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 2);
  Node::Ints axes = normalizeAxes({node.getInt("batch_axis", 1), node.getInt("time_axis", 0)}, 2);
  Access lengths{node.getInputOfShape(1, x.shape[axes[0]]), {b.loop(axes[0])}};
  return {b.generate(x.shape, lengths, [&](Point &point) {
    SmallVector<Scalar> position = point.indices(0, x.getRank());
    Scalar &time = position[axes[1]];
    Scalar length = point.checkRange(point[0], 0, x.shape[axes[1]], "sequence length");
    time = where(time < length, length - 1 - time, time);
    return point.extract(x, position);
  })};
}

/// The updates are one run for each batch entry, so each element can find its own.
Results importTensorScatter(const Node &node, Builder &b) {
  const Tensor &cache = node.getInput(0, 2);
  int64_t rank = cache.getRank(), axis = node.getAxis(-2, rank);
  Shape shape = cache.shape;
  shape[axis] = node.getInput(1, rank, rank).shape[axis];
  node.requireMatchingType(1);
  Tensor update = node.getInputOfShape(1, shape);
  b.requireReadable(shape[axis], cache.shape);
  Tensor starts = node.hasInput(2) ? node.getInputOfShape(2, shape[0])
                                   : b.fill(shape[0], 0, b.host.getI64Type());
  b.requireAtMost(shape[axis], cache.shape[axis],
                  "input 'update' has {0} positions, but the cache has only {1}");
  // Any limit that leaves the index arithmetic room would do.
  constexpr int64_t kMaxWriteIndex = int64_t{1} << 60;
  bool wraps = node.getChoice("mode", {"linear", "circular"}) == "circular";
  return {b.generate(cache.shape, {b.identity(cache), b.identity(starts)}, [&](Point &point) {
    SmallVector<Scalar> position = point.indices(0, rank);
    Scalar size = point.get(cache.shape[axis]);
    Scalar start = point.checkRange(
        point[1], 0, wraps ? kMaxWriteIndex : cache.shape[axis] - shape[axis], "write index");
    Scalar offset = wraps ? (position[axis] + size - start % size) % size : position[axis] - start;
    position[axis] = clamp(offset, 0, point.get(shape[axis] - 1));
    return where(equal(position[axis], offset), point.extract(update, position), point[0]);
  })};
}

} // namespace

ArrayRef<Operator> getGatherOperators() {
  static constexpr auto rows = std::to_array<Operator>({
      {"Gather", importGather, Operator::Stored},
      {"GatherElements", importGatherElements, Operator::Any, 11},
      {"GatherND", importGatherND, Operator::Any, 11},
      {"ReverseSequence", importReverseSequence, Operator::Any, 10},
      {"TensorScatter", importTensorScatter, Operator::Any, 24},
  });
  return rows;
}

} // namespace ingot::onnx
