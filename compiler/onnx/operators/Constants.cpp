// Operators whose results come from attributes, shapes and positions.
#include "compiler/onnx/Operators.h"

#include <algorithm>
#include <array>

using namespace mlir;

namespace ingot::onnx {
namespace {

Results importConstant(const Node &node, Builder &b) {
  Type i64 = b.host.getI64Type(), f32 = b.host.getF32Type();
  if (node.findAttribute("value"))
    return {node.getTensor("value")};
  if (node.findAttribute("value_int"))
    return {b.getNumber(node.getInt("value_int"), i64)};
  if (node.findAttribute("value_float"))
    return {b.getNumber(node.getFloat("value_float", 0), f32)};
  if (node.findAttribute("value_ints"))
    return {node.getIntegers("value_ints")};
  if (node.findAttribute("value_floats"))
    return {node.getFloats("value_floats")};
  node.requireAllRead();
  refuse("attribute 'value' is missing");
}

Results importConstantOfShape(const Node &node, Builder &b) {
  Tensor value =
      node.findAttribute("value") ? node.getTensor("value") : b.getNumber(0, b.host.getF32Type());
  b.requireEqual(product(value.shape), 1, "its value has {0} elements, but must have one");
  Shape shape;
  for (const Dim &extent : b.readShape(node.getInput(0)))
    shape.push_back(b.requireExtent(extent, "its shape has the negative extent {0}"));
  return {b.expand(b.reshape(value, {}), shape)};
}

Results importShape(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  auto getBound = [&](StringRef name, int64_t fallback) {
    int64_t bound = node.getInt(name, fallback);
    return std::clamp<int64_t>(bound < 0 ? bound + x.getRank() : bound, 0, x.getRank());
  };
  int64_t start = getBound("start", 0), end = std::max(start, getBound("end", x.getRank()));
  return {b.getKnown(b.host.getI64Type(), Dim(end - start),
                     {x.shape.begin() + start, x.shape.begin() + end})};
}

Results importSize(const Node &node, Builder &b) {
  return {b.getKnown(b.host.getI64Type(), {}, {product(node.getInput(0).shape)})};
}

constexpr const char *tooManySteps =
    "the number of elements from start to limit does not fit in int64";

/// Whether `value` is a formula of extents with small coefficients, whose sums cannot overflow.
bool isExtentFormula(const Dim &value) {
  llvm::SetVector<const Atom *> leaves;
  value.collectLeaves(leaves);
  return llvm::all_of(leaves, [](const Atom *leaf) { return leaf->lower.has_value(); }) &&
         llvm::all_of(value.getTerms(),
                      [](const Dim::Term &term) { return llvm::isInt<32>(term.coefficient); });
}

/// Counts in unsigned arithmetic, which holds the distance between any two int64 values.
Dim countStepsUnsigned(Builder &b, const Dim &from, const Dim &to, const Dim &step) {
  auto toUnsigned = [&](const Dim &value) {
    return convert(b.toScalar(value), b.host.getIntegerType(64, /*isSigned=*/false));
  };
  Scalar isDescending = b.toScalar(step) < 0;
  Scalar low = where(isDescending, b.toScalar(to), b.toScalar(from));
  Scalar high = where(isDescending, b.toScalar(from), b.toScalar(to));
  Scalar stride = maximum(where(isDescending, -toUnsigned(step), toUnsigned(step)), 1);
  Scalar count = (convert(high - low, stride.type) - 1) / stride + 1;
  return b.requireExtent(b.toDim(where(low < high, count, 0)), tooManySteps);
}

Dim countSteps(Builder &b, const Tensor &start, const Tensor &limit, const Tensor &delta) {
  const char *zeroStep = "its delta is 0, so it would never end";
  if (start.elementType.isFloat()) {
    auto read = [&](const Tensor &x) { return convert(b.readScalars(x)[0], b.host.getF64Type()); };
    Scalar from = read(start), to = read(limit), step = read(delta);
    b.require(b.equal(b.toDim(equal(step, 0)), 0), zeroStep);
    Scalar count = maximum(ceil((to - from) / step), 0);
    b.require(b.equal(b.toDim(count < 0x1p63), 1), tooManySteps);
    return max(b.toDim(count), 0);
  }
  Dim from = b.readIntegers(start)[0], to = b.readIntegers(limit)[0];
  Dim step = b.readIntegers(delta)[0];
  b.require(1 - b.equal(step, 0), zeroStep);
  // The symbolic count lets later nodes prove their extents equal, but is exact only without
  // overflow.
  bool isDistanceExact = isExtentFormula(from) ? isExtentFormula(to) || (from == 0 && step == 1)
                                               : !from.getConstant() && isExtentFormula(to - from);
  if (!isDistanceExact || !isExtentFormula(step))
    return countStepsUnsigned(b, from, to, step);
  Dim distance = b.where(b.less(step, 0), from - to, to - from);
  return max(ceilDiv(max(distance, 0), b.getStride(step)), 0);
}

Results importRange(const Node &node, Builder &b) {
  Tensor start = node.getScalarInput(0), delta = node.getScalarInput(2);
  Type type = node.getMatchingInput(1).elementType;
  node.requireMatchingType(2);
  Type computeType = getComputeType(type);
  if (node.getOpset() >= 27 && node.getType("stash_type", computeType).isF64() &&
      computeType != type)
    computeType = b.host.getF64Type();
  Dim count = countSteps(b, start, node.getScalarInput(1), delta);
  return {b.generate(count, {{start, {}}, {delta, {}}}, [&](Point &point) {
    Scalar offset = convert(point.index(0), computeType) * convert(point[1], computeType);
    return convert(offset + convert(point[0], computeType), type);
  })};
}

Results importEyeLike(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 2, 2);
  Type type = node.getType("dtype", x.elementType);
  return {b.generate(x.shape, {}, [&](Point &point) {
    return convert(equal(point.index(1) - point.index(0), node.getInt("k", 0)), type);
  })};
}

Results importTrilu(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 2);
  Tensor k = node.hasInput(1) ? node.getScalarInput(1) : b.getNumber(0, b.host.getI64Type());
  return {b.generate(x.shape, {b.identity(x), {k, {}}}, [&](Point &point) {
    Scalar diagonal = point.index(x.getRank() - 1) - point.index(x.getRank() - 2);
    Scalar first = convert(point[1], diagonal.type);
    return where(node.getFlag("upper", true) ? diagonal >= first : diagonal <= first, point[0], 0);
  })};
}

Results importOneHot(const Node &node, Builder &b) {
  const Tensor &indices = node.getInput(0), &values = node.getInput(2, 1, 1);
  b.requireEqual(values.shape[0], 2, "it has {0} values, but needs two: off and on");
  Dim depth = b.readIntegers(b.cast(node.getScalarInput(1), b.host.getI64Type())).front();
  depth = b.requireExtent(depth, "its depth is {0}, which is negative");
  int64_t axis = node.getAxis(-1, indices.getRank() + 1);
  Shape shape = indices.shape;
  shape.insert(shape.begin() + axis, depth);
  Access read{indices, b.loops(0, indices.getRank() + 1)};
  read.indices.erase(read.indices.begin() + axis);
  auto getValue = [&](int64_t at) { return Access{b.pick(values, 0, at)}; };
  return {b.generate(shape, {read, getValue(0), getValue(1)}, [&](Point &point) {
    Scalar position = point.index(axis), hot = convert(point[0], position.type);
    if (node.getOpset() >= 11)
      hot = where(hot < 0, hot + point.get(depth), hot);
    return where(equal(hot, position), point[2], point[1]);
  })};
}

} // namespace

ArrayRef<Operator> getConstantOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"Constant", importConstant},
      {"ConstantOfShape", importConstantOfShape, Integers, 9},
      {"Shape", importShape, Stored},
      {"Size", importSize, Stored},
      {"Range", importRange, Numbers, 11},
      {"EyeLike", importEyeLike, Any, 9},
      {"Trilu", importTrilu, Any, 14},
      {"OneHot", importOneHot, Numbers, 9},
  });
  return rows;
}

} // namespace ingot::onnx
