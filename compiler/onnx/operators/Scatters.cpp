// Operators that write at positions which are data.
#include "compiler/onnx/Operators.h"
#include "compiler/onnx/operators/Gathers.h"
#include "compiler/onnx/operators/Windows.h"
#include "llvm/ADT/StringSwitch.h"

#include <array>
#include <vector>

using namespace mlir;

namespace ingot::onnx {
namespace {

/// Replaces each element of `data` by the mean of itself and its updates, rounded down for
/// integers. Every term is divided before the sum, so that the sum cannot overflow.
Tensor scatterMean(Builder &b, const Tensor &data, const Tensor &positions, const Tensor &updates,
                   int64_t axis) {
  Type type = data.elementType, i64 = b.host.getI64Type();
  if (isBool(type))
    refuse("attribute 'reduction' is 'mean', which does not take booleans; add a Cast");
  Type sumType = type.isFloat() ? getComputeType(type) : (type.isInteger(64) ? type : i64);
  Tensor counts = b.scatter(b.fill(data.shape, 1, i64), positions, b.fill(updates.shape, 1, i64),
                            axis, &Combiner::sum);
  Tensor updateCounts = b.takeAlong(counts, positions, axis);
  auto sumTerms = [&](Scalar (*divide)(Operand, Operand)) {
    auto getTerm = [&](Scalar x, Scalar count) {
      return divide(convert(x, sumType), convert(count, sumType));
    };
    return b.scatter(b.map({data, counts}, getTerm), positions,
                     b.map({updates, updateCounts}, getTerm), axis, &Combiner::sum);
  };
  Tensor quotients = sumTerms(operator/);
  if (type.isFloat())
    return b.cast(quotients, type);
  return b.map({quotients, sumTerms(operator%), counts}, [&](Scalar quotient, Scalar remainder,
                                                             Scalar count) {
    Scalar divisor = convert(count, sumType);
    return convert(quotient + where(remainder < 0, remainder - divisor + 1, remainder) / divisor,
                   type);
  });
}

/// Applies the node's `reduction`.
Tensor scatter(const Node &node, Builder &b, const Tensor &data, const Tensor &positions,
               const Tensor &updates, int64_t axis) {
  StringRef reduction = node.getChoice("reduction", {"none", "add", "mul", "min", "max", "mean"});
  if (reduction == "mean")
    return scatterMean(b, data, positions, updates, axis);
  return b.scatter(data, positions, updates, axis,
                   llvm::StringSwitch<const Combiner *>(reduction)
                       .Case("add", &Combiner::sum)
                       .Case("mul", &Combiner::product)
                       .Case("min", &Combiner::min)
                       .Case("max", &Combiner::max)
                       .Default(nullptr));
}

Results importScatterElements(const Node &node, Builder &b) {
  const Tensor &data = node.getInput(0, 1);
  int64_t rank = data.getRank(), axis = node.getAxis(0, rank);
  const Tensor &indices = getIndices(node, 1, rank, rank);
  node.requireMatchingType(2);
  Tensor updates = node.getInputOfShape(2, indices.shape);
  requireWithin(b, indices, data, axis);
  Tensor positions = b.mapAll(indices, [&](Point &point) {
    return convert(resolveIndex(point, point[0], data, axis), b.host.getI64Type());
  });
  return {scatter(node, b, data, positions, updates, axis)};
}

/// Sees the data as rows, one for each value of the coordinates.
Results importScatterND(const Node &node, Builder &b) {
  const Tensor &data = node.getInput(0, 1), &indices = getIndices(node, 1, 1);
  int64_t depth = indices.shape.back().getConstant().value_or(-1);
  if (depth < 0 || depth > data.getRank())
    refuse("its indices have the shape {0}, whose last extent must be a constant of at most {1}",
           describe(indices.shape), data.getRank());
  ArrayRef<Dim> outer = ArrayRef(indices.shape).drop_back(),
                row = ArrayRef(data.shape).drop_front(depth);
  node.requireMatchingType(2);
  Tensor updates =
      b.reshape(node.getInputOfShape(2, join(outer, row)), {product(outer), product(row)});

  Tensor list = b.reshape(indices, {product(outer), depth});
  std::vector<Access> coordinates;
  coordinates.reserve(depth);
  for (int64_t part = 0; part < depth; ++part)
    coordinates.push_back(b.identity(b.pick(list, 1, part)));
  Tensor positions = b.generate(updates.shape, coordinates, [&](Point &point) {
    Scalar flat = point.get(0);
    for (int64_t part = 0; part < depth; ++part)
      flat = flat * point.get(data.shape[part]) + resolveIndex(point, point[part], data, part);
    return convert(flat, b.host.getI64Type());
  });
  Tensor rows = b.reshape(data, {product(ArrayRef(data.shape).take_front(depth)), product(row)});
  return {b.reshape(scatter(node, b, rows, positions, updates, 0), data.shape)};
}

Results importMaxUnpool(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 3);
  getIndices(node, 1);
  Shape shape(ArrayRef(x.shape).take_front(firstSpatialAxis));
  for (const Slide &slide :
       readWindow(node, x.shape, getKernelShape(node, x.getRank() - firstSpatialAxis)))
    shape.push_back((slide.input - 1) * slide.stride + slide.getReach() - slide.low - slide.high);
  if (node.hasInput(2))
    shape = b.readIntegers(node.getInputOfShape(2, Dim(x.getRank())));
  for (Dim &extent : shape)
    extent = b.requireExtent(extent, "its output would have the negative extent {0}");
  Dim count = product(x.shape);
  Tensor positions = checkRange(b, b.reshape(node.getInputOfShape(1, x.shape), count), 0,
                                product(shape) - 1, "index");
  return {b.reshape(
      b.scatter(b.fill(product(shape), 0, x.elementType), positions, b.reshape(x, count), 0),
      shape)};
}

} // namespace

ArrayRef<Operator> getScatterOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"Scatter", importScatterElements, Any, 9},
      {"ScatterElements", importScatterElements, Any, 11},
      {"ScatterND", importScatterND, Any, 11},
      {"MaxUnpool", importMaxUnpool, Floats, 9},
  });
  return rows;
}

} // namespace ingot::onnx
