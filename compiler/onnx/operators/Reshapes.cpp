// Operators that keep every element and change only where it is.
#include "compiler/onnx/Operators.h"

#include <array>

using namespace mlir;

namespace ingot::onnx {
namespace {

Results importIdentity(const Node &node, Builder &) { return {node.getInput(0)}; }

/// Whether `product` is 0 whenever `factor` is.
bool isZeroWith(const Dim &product, const Dim &factor) {
  if (factor.getTerms().size() != 1)
    return divideExactly(product, factor).has_value();
  return llvm::all_of(factor.getTerms().front().factors, [&](const Atom *atom) {
    return divideExactly(product, Dim(*atom)).has_value();
  });
}

/// The extent for entry `axis` of Reshape's `shape`, where 0 asks for the extent of `input`.
Dim resolveZero(Builder &b, ArrayRef<Dim> shape, ArrayRef<Dim> input, size_t axis) {
  const Dim &entry = shape[axis], &copied = input[axis];
  if (entry == 0)
    return copied;
  if (isZeroWith(copied, entry))
    return entry;
  Dim isZero = b.equal(entry, 0);
  if (isZero == 0)
    return entry;
  // If the entry is 0 only for an empty input, then copying a positive extent is valid only when
  // another entry leaves the result empty.
  bool isZeroOnlyIfEmpty = isNonNegative(entry) && isZeroWith(b.simplify(product(input)), entry);
  bool areOthersPositive = llvm::all_of(llvm::seq(shape.size()), [&](size_t other) {
    return other == axis || isLess(0, shape[other]);
  });
  if (!isZeroOnlyIfEmpty || !(areOthersPositive || b.assumesNonEmpty))
    return b.where(isZero, copied, entry);
  b.require(max(1 - isZero, b.equal(copied, 0)),
            "entry " + Twine(axis) +
                " of the shape is 0, which would copy the extent {0} of an empty "
                "input; set allowzero=1 if the extent must be 0, or compile with --shape",
            copied);
  return entry;
}

void requireSameCount(Builder &b, ArrayRef<Dim> from, ArrayRef<Dim> to) {
  Dim fromCount = b.simplify(product(from)), toCount = b.simplify(product(to));
  if (fromCount != toCount)
    b.requireEqual(fromCount, toCount,
                   "cannot reshape {0} elements of shape " + describe(from) +
                       " into the {1} of shape " + describe(to));
}

Results importReshape(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  Shape shape = b.readShape(node.getInput(1, 1, 1));
  if (llvm::count(shape, -1) > 1)
    refuse("its shape {0} has more than one -1", describe(shape));
  Dim count = b.simplify(product(x.shape));
  if (!node.getFlag("allowzero"))
    for (size_t axis = 0; axis < std::min(shape.size(), x.shape.size()); ++axis)
      shape[axis] = resolveZero(b, shape, b.simplify(x.shape), axis);

  // With a literal -1, no other entry may be one.
  bool hasLiteral = llvm::is_contained(shape, -1);
  Shape isInferred;
  Dim others = 1;
  for (Dim &entry : shape) {
    isInferred.push_back(hasLiteral ? Dim(entry == -1) : b.equal(entry, -1));
    entry = b.requireExtent(b.where(isInferred.back(), 1, entry),
                            "its shape has the entry {0}; only -1 may be negative");
    others = b.simplify(others * entry);
  }
  if (hasLiteral && others == 0)
    refuse("its shape has both an extent of 0 and a -1, which could be anything");
  Dim rest = divideExactly(count, others).value_or(floorDiv(count, others));
  for (auto [entry, infer] : llvm::zip_equal(shape, isInferred))
    entry = b.where(infer, max(rest, 0), entry);
  requireSameCount(b, x.shape, shape);
  return {b.reshape(x, shape)};
}

Results importFlatten(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  int64_t axis = node.getInt("axis", 1);
  axis = axis == x.getRank() ? axis : normalizeAxis(axis, x.getRank());
  ArrayRef<Dim> shape = x.shape;
  return {b.reshape(x, {product(shape.take_front(axis)), product(shape.drop_front(axis))})};
}

Results importSqueeze(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  SmallVector<Dim> listed = node.findList("axes", 1, 13).value_or(SmallVector<Dim>());
  if (listed.empty()) {
    for (auto [axis, extent] : llvm::enumerate(x.shape)) {
      if (extent == 1)
        listed.emplace_back(axis);
      else
        b.require(1 - b.equal(extent, 1),
                  "it has no axes, so an extent of 1 on the dynamic axis " + Twine(axis) +
                      " would change its result's rank; list the axes, or compile with --shape");
    }
  }
  AxisList axes(b, listed, x.getRank());
  for (auto [axis, extent] : llvm::enumerate(axes.choose(x.shape, Shape(x.getRank(), 1))))
    b.requireEqual(extent, 1, "cannot squeeze axis " + Twine(axis) + " of extent {0}");
  return {b.reshape(x, axes.drop(x.shape))};
}

Results importUnsqueeze(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  SmallVector<Dim> listed = node.getList("axes", 1, 13);
  checkRank(x.shape.size() + listed.size());
  return {b.reshape(x, AxisList(b, listed, x.getRank() + std::ssize(listed)).insertOnes(x.shape))};
}

Results importTranspose(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  if (!node.findAttribute("perm"))
    return {b.transpose(x, llvm::to_vector(llvm::reverse(llvm::seq(x.getRank()))))};
  return {b.transpose(x, normalizeAxes(node.getInts("perm", x.getRank(), 0), x.getRank()))};
}

Results importExpand(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  Shape shape;
  for (const Dim &extent : b.readShape(node.getInput(1)))
    shape.push_back(b.requireExtent(extent, "its shape has the negative extent {0}"));
  return {b.expand(x, b.broadcastShapes(x.shape, shape))};
}

/// Gives each axis a new one before it, broadcasts along those, and merges the pairs.
Results importTile(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  SmallVector<Dim> repeats = b.readIntegers(node.getInput(1));
  if (std::ssize(repeats) != x.getRank())
    refuse("it has {0} repeats for an input of rank {1}", repeats.size(), x.getRank());
  Shape paired, shape;
  Access read{x};
  for (auto [repeat, extent] : llvm::zip_equal(repeats, x.shape)) {
    repeat = b.requireExtent(repeat, "it repeats an axis {0} times, which is negative");
    if (repeat != 1)
      paired.push_back(repeat);
    read.indices.push_back(b.loop(std::ssize(paired)));
    paired.push_back(extent);
    shape.push_back(repeat * extent);
  }
  return {b.reshape(b.generate(paired, read, [](Point &point) { return point[0]; }), shape)};
}

Dim divideExtent(Builder &b, const Dim &extent, int64_t divisor) {
  return b.requireMultiple(extent, divisor, "an extent of {0} is not a multiple of {1}");
}

Results importDepthToSpace(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 4, 4);
  int64_t size = node.getCount("blocksize");
  Dim n = x.shape[0], c = divideExtent(b, x.shape[1], size * size), h = x.shape[2], w = x.shape[3];
  Tensor moved = node.getChoice("mode", {"DCR", "CRD"}) == "DCR"
                     ? b.transpose(b.reshape(x, {n, size, size, c, h, w}), {0, 3, 4, 1, 5, 2})
                     : b.transpose(b.reshape(x, {n, c, size, size, h, w}), {0, 1, 4, 2, 5, 3});
  return {b.reshape(moved, {n, c, h * size, w * size})};
}

Results importSpaceToDepth(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 4, 4);
  int64_t size = node.getCount("blocksize");
  Dim n = x.shape[0], c = x.shape[1];
  Dim h = divideExtent(b, x.shape[2], size), w = divideExtent(b, x.shape[3], size);
  Tensor blocks = b.reshape(x, {n, c, h, size, w, size});
  Tensor moved = node.getOpset() < 28 || node.getChoice("mode", {"DCR", "CRD"}) == "DCR"
                     ? b.transpose(blocks, {0, 3, 5, 1, 2, 4})
                     : b.transpose(blocks, {0, 1, 3, 5, 2, 4});
  return {b.reshape(moved, {n, c * size * size, h, w})};
}

} // namespace

ArrayRef<Operator> getReshapeOperators() {
  static constexpr auto rows = std::to_array<Operator>({
      {"Identity", importIdentity, Operator::Stored},
      {"Reshape", importReshape, Operator::Stored, 5},
      {"Flatten", importFlatten, Operator::Stored},
      {"Squeeze", importSqueeze, Operator::Stored},
      {"Unsqueeze", importUnsqueeze, Operator::Stored},
      {"Transpose", importTranspose, Operator::Stored},
      {"Expand", importExpand, Operator::Stored, 8},
      {"Tile", importTile, Operator::Stored, 6},
      {"DepthToSpace", importDepthToSpace},
      {"SpaceToDepth", importSpaceToDepth},
  });
  return rows;
}

} // namespace ingot::onnx
