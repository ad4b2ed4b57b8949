// Elementwise arithmetic, comparisons, logic and casts.
#include "compiler/onnx/Operators.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

#include <array>
#include <limits>
#include <vector>

using namespace mlir;

namespace ingot::onnx {
namespace {

using Binary = Scalar (*)(Operand, Operand);

/// Before opset 7, the second input lines up with the first from `axis` on, not from the end.
Tensor getSecondInput(const Node &node, Builder &b) {
  const Tensor &y = node.getInput(1);
  if (node.getOpset() >= 7 || !node.findAttribute("axis"))
    return y;
  int64_t rank = node.getInput(0).getRank();
  Shape shape = y.shape;
  shape.resize(std::max(y.getRank(), rank - node.getAxis(0, rank)), 1);
  return b.reshape(y, shape);
}

template <Scalar (*Formula)(Scalar)>
Results importUnary(const Node &node, Builder &b) {
  return {b.map({node.getInput(0)}, Formula)};
}

template <typename Op>
Results importMath(const Node &node, Builder &b) {
  return {
      b.map({node.getInput(0)}, [](Scalar x) { return convert(widen(x).apply<Op>(), x.type); })};
}

template <Binary Formula>
Results importBinary(const Node &node, Builder &b) {
  return {b.map({node.getInput(0), getSecondInput(node, b)}, Formula)};
}

Scalar combineAll(Point &point, size_t count, Binary combine) {
  Scalar result = widen(point[0]);
  for (size_t input = 1; input < count; ++input)
    result = combine(result, widen(point[input]));
  return result;
}

Tensor combineTensors(Builder &b, llvm::ArrayRef<Tensor> inputs, Binary combine) {
  return b.mapAll(inputs, [&](Point &point) {
    return convert(combineAll(point, inputs.size(), combine), point[0].type);
  });
}

/// Combines runs of the inputs until so few are left that one kernel can be passed them all.
std::vector<Tensor> combineToFew(Builder &b, std::vector<Tensor> inputs, Binary combine) {
  constexpr size_t kMostInputs = 32;
  while (inputs.size() > kMostInputs) {
    std::vector<Tensor> runs;
    for (size_t first = 0; first < inputs.size(); first += kMostInputs)
      runs.push_back(combineTensors(
          b, llvm::ArrayRef(inputs).drop_front(first).take_front(kMostInputs), combine));
    inputs = std::move(runs);
  }
  return inputs;
}

template <Binary Combine>
Results importVariadic(const Node &node, Builder &b) {
  return {combineTensors(b, combineToFew(b, node.getInputs(), Combine), Combine)};
}

Results importMean(const Node &node, Builder &b) {
  size_t count = node.getInputs().size();
  std::vector<Tensor> inputs = combineToFew(b, node.getInputs(), operator+);
  return {b.mapAll(inputs, [&](Point &point) {
    return convert(combineAll(point, inputs.size(), operator+) / count, point[0].type);
  })};
}

Scalar reciprocal(Scalar x) { return 1 / x; }

Scalar sign(Scalar x) { return where(x > 0, 1, where(x < 0, -1, x)); }

/// The remainder with the divisor's sign.
Scalar flooredRemainder(Scalar x, Scalar y) {
  Scalar remainder = x % y;
  if (isUnsigned(x.type))
    return remainder;
  Scalar isNegative = remainder < 0;
  Scalar signsDiffer = isNegative ^ (y < 0);
  Scalar isOff = signsDiffer & notEqual(remainder, 0);
  Scalar result = where(isOff, remainder + y, remainder);
  // A floating-point zero takes the divisor's sign too.
  return x.isFloat() ? result.apply<math::CopySignOp>(y) : result;
}

Results importMod(const Node &node, Builder &b) {
  bool truncates = node.getFlag("fmod");
  return {b.map({node.getInput(0), node.getInput(1)},
                [&](Scalar x, Scalar y) { return truncates ? x % y : flooredRemainder(x, y); })};
}

/// The exponent, if it is so small a whole number that multiplying is as exact and much faster.
std::optional<int> matchSmallExponent(Scalar exponent) {
  APFloat value(0.0);
  if (matchPattern(exponent.value, m_ConstantFloat(&value)))
    for (int candidate : {1, 2, 3, 4})
      if (value.isExactlyValue(candidate))
        return candidate;
  return std::nullopt;
}

Scalar power(Scalar base, Scalar exponent) {
  Type f64 = base.builder->getF64Type();
  Scalar x = widen(base);
  if (std::optional<int> count = matchSmallExponent(convert(exponent, f64))) {
    Scalar result = x;
    for (int factor = 1; factor < *count; ++factor)
      result = result * x;
    return convert(result, base.type);
  }
  if (base.isFloat())
    return convert(x.apply<math::PowFOp>(convert(exponent, x.type)), base.type);

  x = convert(base, f64);
  Scalar result = x.apply<math::PowFOp>(convert(exponent, f64));
  // A whole power is whole, so rounding removes the error that truncating would magnify.
  if (!exponent.isFloat()) {
    Scalar rounded = roundEven(result);
    result = where(exponent < 0, result, rounded);
  }
  return convert(result, base.type);
}

Results importPow(const Node &node, Builder &b) {
  return {b.map({node.getInput(0), getSecondInput(node, b)}, power)};
}

Results importBitShift(const Node &node, Builder &b) {
  node.requireAttribute("direction");
  bool left = node.getChoice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  return {b.map({node.getInput(0), node.getMatchingInput(1)}, [&](Scalar x, Scalar count) {
    unsigned width = x.type.getIntOrFloatBitWidth();
    Scalar isInRange = (count >= 0) & (count < width);
    // An arithmetic shift by an out-of-range count leaves only copies of the sign bit.
    if (!left && !isUnsigned(x.type))
      return x >> where(isInRange, count, width - 1);
    return where(isInRange, left ? x << count : x >> count, 0);
  })};
}

Results importIsInf(const Node &node, Builder &b) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  return {b.map({node.getInput(0)}, [&](Scalar x) {
    Scalar positive = equal(x, infinity) & node.getFlag("detect_positive", true);
    return positive | (equal(x, -infinity) & node.getFlag("detect_negative", true));
  })};
}

Results importWhere(const Node &node, Builder &b) {
  return {b.map({node.getInput(0), node.getInput(1), node.getInput(2)}, where)};
}

Tensor castInput(const Node &node, Builder &b, Type type) {
  const Tensor &input = node.getInput(0);
  Rounding rounding{node.getFlag("saturate", true)};
  if (StringRef mode = node.getChoice("round_mode", {"up", "down", "nearest"}); mode != "up")
    rounding.direction = mode == "down" ? Rounding::Down : Rounding::Nearest;
  if (!isNarrow(type) || input.elementType == type)
    return b.cast(input, type);
  return b.map({input}, [&](Scalar x) { return encodeNarrow(x, type, rounding); });
}

Results importCast(const Node &node, Builder &b) {
  return {castInput(node, b, getElementType(node.getInt("to"), b.host.getContext()))};
}

Results importCastLike(const Node &node, Builder &b) {
  return {castInput(node, b, node.getInput(1).elementType)};
}

} // namespace

ArrayRef<Operator> getArithmeticOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"Add", importBinary<(&operator+)>, Numbers},
      {"Sub", importBinary<(&operator-)>, Numbers},
      {"Mul", importBinary<(&operator*)>, Numbers},
      {"Div", importBinary<(&operator/)>, Numbers},
      {"Mod", importMod, Numbers, 10},
      {"Pow", importPow, Numbers},
      {"Sum", importVariadic<(&operator+)>, Numbers},
      {"Mean", importMean, Floats},
      {"Min", importVariadic<minimum>, Numbers},
      {"Max", importVariadic<maximum>, Numbers},
      {"Neg", importUnary<(&operator-)>, Numbers},
      {"Abs", importUnary<abs>, Numbers},
      {"Sign", importUnary<sign>, Numbers, 9},
      {"Reciprocal", importUnary<reciprocal>, Floats},

      {"Floor", importMath<math::FloorOp>, Floats},
      {"Ceil", importMath<math::CeilOp>, Floats},
      {"Round", importMath<math::RoundEvenOp>, Floats, 11},
      {"Sqrt", importMath<math::SqrtOp>, Floats},
      {"Exp", importMath<math::ExpOp>, Floats},
      {"Log", importMath<math::LogOp>, Floats},
      {"Erf", importMath<math::ErfOp>, Floats, 9},
      {"Sin", importMath<math::SinOp>, Floats, 7},
      {"Cos", importMath<math::CosOp>, Floats, 7},
      {"Tan", importMath<math::TanOp>, Floats, 7},
      {"Asin", importMath<math::AsinOp>, Floats, 7},
      {"Acos", importMath<math::AcosOp>, Floats, 7},
      {"Atan", importMath<math::AtanOp>, Floats, 7},
      {"Sinh", importMath<math::SinhOp>, Floats, 9},
      {"Cosh", importMath<math::CoshOp>, Floats, 9},
      {"Tanh", importMath<math::TanhOp>, Floats},
      {"Asinh", importMath<math::AsinhOp>, Floats, 9},
      {"Acosh", importMath<math::AcoshOp>, Floats, 9},
      {"Atanh", importMath<math::AtanhOp>, Floats, 9},

      {"Equal", importBinary<equal>},
      {"Less", importBinary<(&operator<)>, Numbers},
      {"LessOrEqual", importBinary<(&operator<=)>, Numbers, 12},
      {"Greater", importBinary<(&operator>)>, Numbers},
      {"GreaterOrEqual", importBinary<(&operator>=)>, Numbers, 12},
      {"IsNaN", importUnary<isNaN>, Floats, 9},
      {"IsInf", importIsInf, Floats, 10},
      {"Where", importWhere, Booleans, 9},

      {"Not", importUnary<(&operator~)>, Booleans},
      {"And", importBinary<(&operator&)>, Booleans},
      {"Or", importBinary<(&operator|)>, Booleans},
      {"Xor", importBinary<(&operator^)>, Booleans},
      {"BitwiseNot", importUnary<(&operator~)>, Integers, 18},
      {"BitwiseAnd", importBinary<(&operator&)>, Integers, 18},
      {"BitwiseOr", importBinary<(&operator|)>, Integers, 18},
      {"BitwiseXor", importBinary<(&operator^)>, Integers, 18},
      {"BitShift", importBitShift, Integers, 11},

      {"Cast", importCast, Stored, 6},
      {"CastLike", importCastLike, Stored, 15},
  });
  return rows;
}

} // namespace ingot::onnx
