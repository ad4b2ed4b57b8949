// Gather and scatter, which read and write boxes whose corners are data.
#include "compiler/stablehlo/Bodies.h"
#include "compiler/stablehlo/Handlers.h"
#include "compiler/stablehlo/ops/Conversions.h"
#include "compiler/stablehlo/ops/Reductions.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <array>

using namespace mlir;

namespace ingot::stablehlo {
namespace {

/// What the two ops call the fields of their dimension numbers.
struct FieldNames {
  StringRef attribute, window, collapsed, batching, indexBatching, indexed;
};

constexpr FieldNames kGather{"dimension_numbers",           "offset_dims",
                             "collapsed_slice_dims",        "operand_batching_dims",
                             "start_indices_batching_dims", "start_index_map"};
constexpr FieldNames kScatter{"scatter_dimension_numbers",     "update_window_dims",
                              "inserted_window_dims",          "input_batching_dims",
                              "scatter_indices_batching_dims", "scatter_dims_to_operand_dims"};

/// Relates the axes of the indexed tensor to those of the *boxes*: a gather's result, or a
/// scatter's updates.
struct Layout {
  struct Axis {
    /// The axis of the boxes that runs along this one, if any.
    std::optional<int64_t> along;
    /// Which number of an index gives the corner, if any.
    std::optional<int64_t> component;
  };

  std::vector<Axis> axes;
  /// Each index lies along the last axis.
  Tensor indices;
  /// The axes of the boxes that the other axes of the indices match.
  Ints listed;
  int64_t boxRank;

  Layout(const Op &op, Builder &b, const FieldNames &names, const Tensor &given)
      : axes(op[0].getRank()) {
    Attributes fields = op.getStruct(names.attribute);
    int64_t rank = op[0].getRank(), vectorAxis = fields.getInt("index_vector_dim", 0);
    indices = vectorAxis == given.getRank() ? b.insertAxis(given, vectorAxis) : given;
    Ints listAxes = getOtherAxes({ArrayRef(vectorAxis)}, indices.getRank());
    indices = b.moveAxis(indices, vectorAxis, indices.getRank() - 1);

    Ints window = fields.getInts(names.window), batching = fields.getInts(names.batching);
    Ints spanned = getOtherAxes({fields.getInts(names.collapsed), batching}, rank);
    Ints indexed = fields.getInts(names.indexed),
         indexBatching = fields.getInts(names.indexBatching);
    toAxes({indexed, batching}, rank);
    toAxes({indexBatching, ArrayRef(vectorAxis)}, indices.getRank());
    if (window.size() != spanned.size() || batching.size() != indexBatching.size())
      refuse("its dimension numbers do not fit an operand of rank {0}", rank);
    b.requireEqual(indices.shape.back(), std::ssize(indexed),
                   "each of its indices has {0} numbers, but needs {1}");
    boxRank = std::ssize(window) + std::ssize(listAxes);
    listed = getOtherAxes({window}, boxRank);

    for (auto [axis, along] : llvm::zip_equal(spanned, window))
      axes[axis].along = along;
    for (auto [component, axis] : llvm::enumerate(indexed))
      axes[axis].component = component;
    for (auto [axis, indexAxis] : llvm::zip_equal(batching, indexBatching)) {
      int64_t place = llvm::find(listAxes, indexAxis) - listAxes.begin();
      b.requireEqual(op[0].shape[axis], indices.shape[place], "it has batches of {0} and {1}");
      axes[axis].along = listed[place];
    }
    indices = b.refine(indices);
  }

  /// The shape of the boxes, if each has these `sizes`.
  Shape getShape(ArrayRef<Dim> sizes) const {
    Shape shape(boxRank);
    for (auto [axis, size] : llvm::zip_equal(axes, sizes))
      if (axis.along)
        shape[*axis.along] = size;
    for (auto [axis, extent] : llvm::zip_first(listed, indices.shape))
      shape[axis] = extent;
    return shape;
  }

  /// Reads each number of the index, from loops over the boxes.
  std::vector<Access> readCorner(Builder &b) const {
    std::vector<Access> reads;
    for (int64_t component : llvm::seq(*indices.shape.back().getConstant())) {
      Indices position = llvm::map_to_vector(listed, [&](int64_t axis) { return b.loop(axis); });
      position.push_back(b.host.getAffineConstantExpr(component));
      reads.push_back({indices, position});
    }
    return reads;
  }
};

/// A corner is moved as little as brings its box inside the operand.
Results importGather(const Op &op, Builder &b) {
  const Tensor &x = op[0];
  Layout layout(op, b, kGather, op[1]);
  Shape sizes = op.isDynamicForm() ? op.readList(2, x.getRank())
                                   : toShape(op.getInts("slice_sizes", x.getRank()));
  for (auto [size, extent] : llvm::zip_equal(sizes, x.shape)) {
    size = b.requireExtent(size, "its slices have an extent of {0}");
    b.requireAtMost(size, extent, "its slices have an extent of {0} in an axis of {1}");
  }
  Shape shape = layout.getShape(sizes);
  for (auto [axis, extent] : llvm::zip_equal(layout.axes, x.shape))
    if (!axis.along)
      b.requireReadable(extent, shape);

  return {b.generate(shape, layout.readCorner(b), [&](Point &point) {
    Scalars position;
    for (auto [axis, size, extent] : llvm::zip_equal(layout.axes, sizes, x.shape)) {
      Scalar index = axis.along ? point.index(*axis.along) : point.get(0);
      if (axis.component)
        index = index + clamp(toIndex(point[*axis.component]), 0, point.get(extent - size));
      position.push_back(index);
    }
    return point.extract(x, position);
  })};
}

/// Brings a scatter into the form of `nn.scatter`. The axes along which an update stays where it is
/// are *columns*, which are independent. The others are joined into one, which is indexed.
class Scatter {
public:
  Scatter(const Op &op, Builder &b, size_t count)
      : op(op), b(b), layout(op, b, kScatter, op[count]), shape(op[0].shape) {
    const Tensor &first = op[count + 1];
    if (first.getRank() != layout.boxRank)
      refuse("its updates have rank {0}, but need rank {1}", first.getRank(), layout.boxRank);
    Ints boxColumns;
    for (auto [number, along] : llvm::enumerate(layout.axes)) {
      sizes.push_back(along.along ? first.shape[*along.along] : 1);
      if (along.along)
        b.requireAtMost(sizes.back(), shape[number], "its updates span {0} of {1} elements");
      bool isColumn = along.along && !along.component;
      (isColumn ? columns : joined).push_back(static_cast<int64_t>(number));
      if (isColumn)
        boxColumns.push_back(*along.along);
    }
    // With the joined axis where its first part was, the operand seldom has to be transposed.
    axis = joined.empty() ? 0 : joined.front();
    Ints boxJoined = getOtherAxes({boxColumns}, layout.boxRank);
    for (size_t index = 0; index < count; ++index) {
      targets.push_back(flatten(op.getOperand(index, shape), columns, joined));
      updates.push_back(
          flatten(op.getOperand(count + 1 + index, layout.getShape(sizes), op[index].elementType),
                  boxColumns, boxJoined));
    }
    positions = flatten(findPositions(), boxColumns, boxJoined);
  }

  Results run() {
    Results results = combine();
    Ints order = getOrder(columns, joined);
    for (Tensor &result : results)
      result = b.transpose(b.reshape(result, applyPermutation(shape, order)),
                           invertPermutationVector(order));
    return results;
  }

private:
  Ints getOrder(Ints kept, ArrayRef<int64_t> merged) const {
    kept.insert(kept.begin() + axis, merged.begin(), merged.end());
    return kept;
  }

  Tensor flatten(const Tensor &x, const Ints &kept, ArrayRef<int64_t> merged) {
    auto select = [&](ArrayRef<int64_t> axes) {
      return llvm::map_to_vector<4>(axes, [&](int64_t number) { return x.shape[number]; });
    };
    Shape flat = select(kept);
    flat.insert(flat.begin() + axis, product(select(merged)));
    return b.reshape(b.transpose(x, getOrder(kept, merged)), flat);
  }

  /// A box that is not wholly inside the operand is dropped, as XLA does.
  Tensor findPositions() {
    return b.generate(layout.getShape(sizes), layout.readCorner(b), [&](Point &point) {
      Scalar flat = point.get(0), isInside = point.constant(1, b.host.getI1Type());
      for (int64_t number : joined) {
        const Layout::Axis &part = layout.axes[number];
        Scalar corner = part.component ? toIndex(point[*part.component]) : point.get(0);
        isInside = isInside & (corner >= 0) & (corner <= point.get(shape[number] - sizes[number]));
        flat = flat * point.get(shape[number]) + corner;
        if (part.along)
          flat = flat + point.index(*part.along);
      }
      return convert(where(isInside, flat, -1), b.host.getI64Type());
    });
  }

  Results combine() {
    if (llvm::is_contained(b.simplify(shape), 0))
      return targets;
    if (targets.size() == 1) {
      std::string body = spell(op.getBody());
      if (const Combiner *combiner = matchCombiner(op.getBody()); combiner || body == "1")
        return {b.scatter(targets[0], positions, updates[0], axis, combiner)};
      if (body == "subtract(0,1)" && !isNarrow(updates[0].elementType))
        return {b.scatter(targets[0], positions, b.map({updates[0]}, [](Scalar x) { return -x; }),
                          axis, &Combiner::sum)};
    }
    if (op.getFlag("unique_indices"))
      return combineDistinct(targets, positions, updates);
    return b.repeat(positions.shape[axis], 1, targets, [&](const Dim &step, ArrayRef<Tensor> now) {
      auto take = [&](const Tensor &x) { return b.sliceAxis(x, axis, step, 1); };
      return Builder::Step{
          combineDistinct(now, take(positions), llvm::map_to_vector<1>(updates, take))};
    });
  }

  /// Applies any body, to updates of which no two meet.
  Results combineDistinct(ArrayRef<Tensor> before, const Tensor &places, ArrayRef<Tensor> values) {
    auto current = llvm::map_to_vector<1>(
        before, [&](const Tensor &x) { return b.takeAlong(x, places, axis); });
    Results after = combineTensors(op, b, current, values);
    for (auto [result, target] : llvm::zip_equal(after, before))
      result = b.scatter(target, places, result, axis);
    return after;
  }

  const Op &op;
  Builder &b;
  Layout layout;
  Shape shape, sizes;
  Ints columns, joined;
  int64_t axis = 0;
  Results targets, updates;
  Tensor positions;
};

Results importScatter(const Op &op, Builder &b) {
  return Scatter(op, b, std::max<size_t>(op.getOperandCount() / 2, 1)).run();
}

} // namespace

ArrayRef<Handler> getIndexingHandlers() {
  static constexpr auto rows = std::to_array<Handler>({
      {"stablehlo.gather", importGather},
      {"stablehlo.dynamic_gather", importGather},
      {"stablehlo.scatter", importScatter},
  });
  return rows;
}

} // namespace ingot::stablehlo
