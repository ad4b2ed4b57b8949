// Matrix products and convolutions.
#include "compiler/importer/Windows.h"
#include "compiler/stablehlo/Handlers.h"
#include "compiler/stablehlo/ops/Accuracy.h"
#include "compiler/stablehlo/ops/Conversions.h"
#include "compiler/stablehlo/ops/Windows.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/StringExtras.h"

#include <array>

using namespace mlir;

namespace ingot::stablehlo {
namespace {

/// At least 32 bits wide, and no narrower than an operand of its kind.
Type getSumType(const Op &op, Builder &b) {
  Type type = op.getElementType();
  if (!type.isFloat())
    return type.getIntOrFloatBitWidth() < 32 ? b.host.getI32Type() : type;
  return op[0].elementType.isF64() || op[1].elementType.isF64() ? b.host.getF64Type()
                                                                : getComputeType(type);
}

/// An operand that a contraction's body only has to extend, which its tiles can do.
Tensor toFactor(Builder &b, const Tensor &x, Type sumType) {
  Type type = x.elementType;
  bool extends = !isNarrow(type) && !isBool(type) && type.isFloat() == sumType.isFloat() &&
                 type.getIntOrFloatBitWidth() <= sumType.getIntOrFloatBitWidth();
  return extends ? x : convertExactly(b, x, sumType);
}

/// The axes of one operand of a product.
struct Side {
  Ints batch, depth;
};

/// The order in which to store a product's axes: that of the transposes that follow it, as in an
/// einsum, unless that would put one of the `batchCount` first axes innermost.
Ints chooseOrder(const Op &op, int64_t rank, int64_t batchCount) {
  Ints written = llvm::to_vector(llvm::seq(rank)), order = written;
  for (Operation *last = &op.getOperation(); last->hasOneUse();) {
    last = *last->user_begin();
    if (last->getName().getStringRef() != "stablehlo.transpose" || last->getNumOperands() != 1)
      break;
    Ints permutation = Attributes(*last).getInts("permutation");
    if (!std::ranges::is_permutation(permutation, written))
      break;
    applyPermutationToVector(order, permutation);
  }
  return !order.empty() && order.back() < batchCount ? written : order;
}

/// The result's axes are (batch..., rows..., columns...).
Tensor multiply(const Op &op, Builder &b, const Side &left, const Side &right,
                const DotAlgorithm &algorithm = {}) {
  if (left.batch.size() != right.batch.size() || left.depth.size() != right.depth.size())
    refuse("its operands have different numbers of batching or contracting dimensions");
  Type type = algorithm.accumulatesInF64 ? b.host.getF64Type() : getSumType(op, b);
  Access lhs{toFactor(b, roundOperand(b, op[0], algorithm.lhsType), type),
             Indices(op[0].getRank())};
  Access rhs{toFactor(b, roundOperand(b, op[1], algorithm.rhsType), type),
             Indices(op[1].getRank())};
  Ints rows = getOtherAxes({left.batch, left.depth}, op[0].getRank());
  Ints columns = getOtherAxes({right.batch, right.depth}, op[1].getRank());

  Shape extents;
  auto addOwn = [&](Access &operand, ArrayRef<int64_t> axes) {
    for (int64_t axis : axes) {
      operand.indices[axis] = b.loop(std::ssize(extents));
      extents.push_back(operand.tensor.shape[axis]);
    }
  };
  auto addShared = [&](ArrayRef<int64_t> leftAxes, ArrayRef<int64_t> rightAxes) {
    for (auto [first, second] : llvm::zip_equal(leftAxes, rightAxes)) {
      lhs.indices[first] = rhs.indices[second] = b.loop(std::ssize(extents));
      extents.push_back(b.requireEqual(lhs.tensor.shape[first], rhs.tensor.shape[second],
                                       "it pairs axes of the extents {0} and {1}"));
    }
  };
  addShared(left.batch, right.batch);
  addOwn(lhs, rows);
  addOwn(rhs, columns);
  addShared(left.depth, right.depth);

  int64_t count = std::ssize(extents), rank = count - std::ssize(left.depth);
  Ints order = chooseOrder(op, rank, std::ssize(left.batch)),
       restoring = invertPermutationVector(order);
  llvm::append_range(order, llvm::seq(rank, count));
  Indices renamed = applyPermutation(b.loops(0, count), invertPermutationVector(order));
  for (AffineExpr &index : llvm::concat<AffineExpr>(lhs.indices, rhs.indices))
    index = index.replaceDims(renamed);
  Tensor sums = b.reduce(
      applyPermutation(extents, order), getAxisRange(count, rank, count), {lhs, rhs}, Combiner::sum,
      [&](Point &point) { return convert(point[0], type) * convert(point[1], type); });
  return b.transpose(convertExactly(b, sums, op.getElementType()), restoring);
}

Results importDotGeneral(const Op &op, Builder &b) {
  Attributes axes = op.getStruct("dot_dimension_numbers");
  return {multiply(
      op, b, {axes.getInts("lhs_batching_dimensions"), axes.getInts("lhs_contracting_dimensions")},
      {axes.getInts("rhs_batching_dimensions"), axes.getInts("rhs_contracting_dimensions")},
      readDotAlgorithm(op))};
}

Results importDot(const Op &op, Builder &b) {
  return {multiply(op, b, {{}, {op[0].getRank() - 1}}, {{}, {0}})};
}

/// Takes a layout such as `[b, 0, 1, f]` off `text`, and gives the axes of the two `letters` and
/// then of the numbers.
Ints takeLayout(StringRef &text, StringRef letters, int64_t rank) {
  auto [list, rest] = text.split('[').second.split(']');
  text = rest;
  auto labels = llvm::map_to_vector(llvm::split(list, ','), [](StringRef x) { return x.trim(); });
  Ints axes;
  for (int64_t place = 0; place < std::max(rank, firstSpatialAxis); ++place) {
    std::string label = place < firstSpatialAxis ? letters.substr(place, 1).str()
                                                 : std::to_string(place - firstSpatialAxis);
    axes.push_back(llvm::find(labels, label) - labels.begin());
    if (std::ssize(labels) != rank || axes.back() == rank)
      refuse("its layout [{0}] does not fit a tensor of rank {1}", list, rank);
  }
  return axes;
}

/// Turns `x[group * a, c, ...]` into `x[a, group * c, ...]`, or with `swaps` into
/// `x[group * c, a, ...]`.
Tensor regroup(Builder &b, const Tensor &x, int64_t groups, bool swaps) {
  Dim part = b.requireMultiple(x.shape[0], groups, "an extent of {0} does not make {1} groups");
  Dim joined = x.shape[1] * groups;
  ArrayRef<Dim> rest = ArrayRef(x.shape).drop_front(firstSpatialAxis);
  if (groups == 1)
    return swaps ? b.moveAxis(x, 0, 1) : x;
  Tensor split = b.reshape(x, join(Dim(groups), part, x.shape[1], rest));
  return b.reshape(b.moveAxis(split, 1, swaps ? 2 : 0),
                   swaps ? join(joined, part, rest) : join(part, joined, rest));
}

/// A convolution of a dilated input is the transpose of a strided one, as in a gradient. Nothing if
/// its window has no such form.
std::optional<Window> findTransposedWindow(const Tensor &x, const Window &window,
                                           ArrayRef<Padding> paddings) {
  Window transposed;
  for (auto [extent, slide, padding] :
       llvm::zip_equal(ArrayRef(x.shape).take_back(window.size()), window, paddings)) {
    Dim cut = slide.getReach() - 1 - padding.low;
    if (slide.stride != 1 || !isNonNegative(cut) || !isLess(0, extent))
      return std::nullopt;
    transposed.push_back({extent, slide.kernel, slide.output, *padding.interior.getConstant() + 1,
                          slide.dilation, cut});
  }
  if (llvm::all_of(transposed, [](const Slide &slide) { return slide.stride == 1; }))
    return std::nullopt;
  return transposed;
}

Results importConvolution(const Op &op, Builder &b) {
  int64_t rank = op[0].getRank();
  StringRef layouts = op.getText("dimension_numbers");
  Type type = getSumType(op, b);
  auto arrange = [&](const Tensor &operand, StringRef letters) {
    Tensor factor = type.isF32() ? toFactor(b, operand, type) : convertExactly(b, operand, type);
    return b.transpose(factor, takeLayout(layouts, letters, operand.getRank()));
  };
  Tensor x = arrange(op[0], "bf"), w = arrange(op[1], "oi");
  Ints resultLayout = takeLayout(layouts, "bf", rank);
  if (w.getRank() != rank)
    refuse("its input has rank {0}, but its kernel has rank {1}", rank, w.getRank());

  Ints counts =
      checkSteps({op.getInt("feature_group_count"), op.getInt("batch_group_count")}, "group_count");
  int64_t groups = counts[0] * counts[1];
  if (counts[0] > 1 && counts[1] > 1)
    refuse("it has groups of both features and batch");
  x = regroup(b, x, counts[1], /*swaps=*/false);
  b.requireEqual(x.shape[1], w.shape[1] * groups,
                 "its input has {0} features, but its kernel is for {1}");
  b.requireMultiple(w.shape[0], groups, "its {0} filters do not divide into {1} groups");

  size_t count = rank - firstSpatialAxis;
  Sliding sliding{Shape(ArrayRef(w.shape).take_back(count)), op.getSteps("window_strides", count),
                  op.getSteps("lhs_dilation", count), op.getSteps("rhs_dilation", count),
                  getEdges(op, count, 2)};
  Window window = sliding.resolve(b, x.shape);
  std::optional<Window> transposed = findTransposedWindow(x, window, sliding.getPaddings());
  for (auto [axis, reverses] : llvm::enumerate(op.getInts("window_reversal", count, 0)))
    if ((reverses != 0) != transposed.has_value())
      w = b.reverse(w, firstSpatialAxis + static_cast<int64_t>(axis));

  Tensor sums = transposed ? sumTransposedWindows(b, b.refine(x), regroup(b, w, groups, true),
                                                  groups, *transposed)
                           : sumWindows(b, sliding.pad(b, x, b.getNumber(0, x.elementType)),
                                        b.refine(w), groups, window);
  return {b.transpose(convertExactly(b, sums, op.getElementType()),
                      invertPermutationVector(resultLayout))};
}

} // namespace

ArrayRef<Handler> getProductHandlers() {
  static constexpr auto rows = std::to_array<Handler>({
      {"stablehlo.dot", importDot},
      {"stablehlo.dot_general", importDotGeneral},
      {"stablehlo.convolution", importConvolution},
      {"stablehlo.dynamic_conv", importConvolution},
  });
  return rows;
}

} // namespace ingot::stablehlo
