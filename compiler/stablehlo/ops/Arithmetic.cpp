// Elementwise ops, with XLA's results where StableHLO leaves them open.
#include "compiler/stablehlo/Handlers.h"
#include "compiler/stablehlo/ops/Conversions.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <array>
#include <limits>
#include <numbers>

using namespace mlir;

namespace ingot::stablehlo {
namespace {

using Elements = ArrayRef<Scalar>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <typename MathOp>
Scalar unary(const Op &, Elements x) {
  return x[0].apply<MathOp>();
}

/// For a formula of several steps, which must not round to f16 or bf16 between them.
template <Scalar (*Function)(Scalar)>
Scalar widened(const Op &, Elements x) {
  return convert(Function(widen(x[0])), x[0].type);
}

template <Scalar (*Function)(Operand, Operand)>
Scalar binary(const Op &, Elements x) {
  return Function(x[0], x[1]);
}

Scalar withSignOf(Scalar sign, Operand size) {
  return size.buildLike(sign).apply<math::CopySignOp>(sign);
}

Scalar add(Operand a, Operand b) { return isBool(a.getScalar()->type) ? a | b : a + b; }

/// Dividing by zero gives -1 and leaves the dividend. The quotient that overflows wraps.
template <bool IsRemainder>
Scalar divide(const Op &, Elements operands) {
  Scalar x = operands[0], y = operands[1];
  if (x.isFloat())
    return IsRemainder ? x % y : x / y;
  Scalar isZero = equal(y, 0);
  if (isUnsigned(x.type))
    return IsRemainder ? where(isZero, x, x % maximum(y, 1)) : where(isZero, -1, x / maximum(y, 1));
  Scalar negates = equal(y, -1), divisor = where(isZero | negates, 1, y);
  if (IsRemainder)
    return where(isZero, x, x % divisor);
  return where(isZero, -1, where(negates, -x, x / divisor));
}

Scalar power(const Op &, Elements x) {
  return x[0].isFloat() ? pow(x[0], x[1]) : x[0].apply<math::IPowIOp>(x[1]);
}

/// Upstream folds the angle of two zeros to NaN.
Scalar angle(const Op &, Elements operands) {
  Scalar y = operands[0], x = operands[1];
  return y.apply<math::Atan2Op>(where(equal(y, 0) & equal(x, 0), withSignOf(x, 1), x));
}

Scalar sign(Scalar x) {
  if (x.isFloat())
    return where(abs(x) > 0, withSignOf(x, 1), x);
  return isUnsigned(x.type) ? minimum(x, 1) : clamp(x, -1, 1);
}

Scalar logistic(Scalar x) { return 1 / (1 + exp(-x)); }

/// Winitzki's estimate, which is good to three digits, and then Halley's steps, each of which
/// triples them. Near 1 the error is taken from the complement, which does not cancel.
Scalar inverseErf(Scalar x) {
  constexpr double kShape = 0.147, kPi = std::numbers::pi;
  Scalar size = abs(x), logarithm = (-square(size)).apply<math::Log1pOp>();
  Scalar middle = 2 / (kPi * kShape) + logarithm / 2, product = -logarithm / kShape;
  Scalar y = sqrt(product / (sqrt(square(middle) + product) + middle));
  for (int steps = x.type.isF64() ? 3 : 2; steps > 0; --steps) {
    Scalar error =
        where(size < 0.5, y.apply<math::ErfOp>() - size, (1 - size) - y.apply<math::ErfcOp>());
    y = y - error / (2 * std::numbers::inv_sqrtpi * exp(-square(y)) + y * error);
  }
  return withSignOf(x, where(equal(size, 1), kInfinity, y));
}

Scalar nextAfter(const Op &, Elements operands) {
  Scalar x = operands[0], target = operands[1];
  Type type = getBitsType(x.type, /*isSigned=*/true);
  Scalar bits = bitcast(x, type), least = bitcast(Operand(1).buildLike(bits), x.type);
  Scalar next = bitcast(where(equal(x < target, x > 0), bits + 1, bits - 1), x.type);
  next = where(equal(x, 0), withSignOf(target, least), next);
  return where(isNaN(x) | isNaN(target), x + target, where(equal(x, target), target, next));
}

/// The bits of an integer, without the sign that a narrow one has been extended by.
Scalar getOwnBits(const Op &op, Scalar x) {
  return convert(x, getBitsType(x.type, /*isSigned=*/false)) &
         llvm::maxUIntN(op.getElementType().getIntOrFloatBitWidth());
}

/// The count is unsigned, and one of the width or more shifts every bit out.
template <Scalar (*Shift)(Scalar, Operand)>
Scalar shiftLogically(const Op &op, Elements x) {
  Scalar bits = getOwnBits(op, x[0]), count = getOwnBits(op, x[1]);
  unsigned last = op.getElementType().getIntOrFloatBitWidth() - 1;
  return convert(where(count > last, 0, Shift(bits, count & last)), x[0].type);
}

Scalar shiftArithmetically(const Op &op, Elements x) {
  unsigned width = op.getElementType().getIntOrFloatBitWidth();
  unsigned unused = x[0].type.getIntOrFloatBitWidth() - width;
  Type type = getBitsType(x[0].type, /*isSigned=*/true);
  Scalar count = convert(minimum(getOwnBits(op, x[1]), width - 1), type);
  return convert(convert(x[0], type) << unused >> unused >> count, x[0].type);
}

Scalar countOnes(const Op &op, Elements x) {
  return convert(getOwnBits(op, x[0]).apply<math::CtPopOp>(), x[0].type);
}

Scalar countLeadingZeros(const Op &op, Elements x) {
  unsigned unused = x[0].type.getIntOrFloatBitWidth() - op.getElementType().getIntOrFloatBitWidth();
  return convert(getOwnBits(op, x[0]).apply<math::CountLeadingZerosOp>() - unused, x[0].type);
}

Scalar compare(const Op &op, Elements operands) {
  Scalar x = operands[0], y = operands[1];
  auto [direction, isTotalOrder] = readComparison(op, op.getOperation());
  if (isTotalOrder) {
    x = toTotalOrder(x);
    y = toTotalOrder(y);
  }
  using Predicate = std::pair<StringRef, Scalar (*)(Operand, Operand)>;
  static constexpr auto predicates = std::to_array<Predicate>({
      {"EQ", equal},
      {"NE", notEqual},
      {"LT", operator<},
      {"LE", operator<=},
      {"GT", operator>},
      {"GE", operator>=},
  });
  return std::ranges::find(predicates, direction, &Predicate::first)->second(x, y);
}

Scalar choose(const Op &, Elements x) {
  if (!isBool(x[0].type))
    refuse("its condition has element type {0}, but must be boolean", x[0].type);
  return where(x[0], x[1], x[2]);
}

} // namespace

ArrayRef<Formula> getArithmeticFormulas() {
  using enum Formula::Types;
  static constexpr auto rows = std::to_array<Formula>({
      {"stablehlo.add", 2, Any, binary<add>},
      {"stablehlo.subtract", 2, Numbers, [](const Op &, Elements x) { return x[0] - x[1]; }},
      {"stablehlo.multiply", 2, Any, [](const Op &, Elements x) { return x[0] * x[1]; }},
      {"stablehlo.fma", 3, Floats,
       [](const Op &, Elements x) { return x[0].apply<math::FmaOp>(x[1], x[2]); }},
      {"stablehlo.divide", 2, Numbers, divide<false>},
      {"stablehlo.remainder", 2, Numbers, divide<true>},
      {"stablehlo.power", 2, Numbers, power},
      {"stablehlo.minimum", 2, Any, binary<minimum>},
      {"stablehlo.maximum", 2, Any, binary<maximum>},
      {"stablehlo.clamp", 3, Any, [](const Op &, Elements x) { return clamp(x[1], x[0], x[2]); }},
      {"stablehlo.negate", 1, Numbers, [](const Op &, Elements x) { return -x[0]; }},
      {"stablehlo.abs", 1, Numbers, [](const Op &, Elements x) { return abs(x[0]); }},
      {"stablehlo.sign", 1, Numbers, [](const Op &, Elements x) { return sign(x[0]); }},
      {"stablehlo.real", 1, Floats, [](const Op &, Elements x) { return x[0]; }},
      {"stablehlo.imag", 1, Floats,
       [](const Op &, Elements x) { return Operand(0).buildLike(x[0]); }},
      {"chlo.square", 1, Numbers, [](const Op &, Elements x) { return square(x[0]); }},

      {"stablehlo.compare", 2, Any, compare},
      {"stablehlo.select", 3, Stored, choose},
      {"stablehlo.is_finite", 1, Floats,
       [](const Op &, Elements x) { return abs(x[0]) < kInfinity; }},

      {"stablehlo.and", 2, Bits, [](const Op &, Elements x) { return x[0] & x[1]; }},
      {"stablehlo.or", 2, Bits, [](const Op &, Elements x) { return x[0] | x[1]; }},
      {"stablehlo.xor", 2, Bits, [](const Op &, Elements x) { return x[0] ^ x[1]; }},
      {"stablehlo.not", 1, Bits, [](const Op &, Elements x) { return ~x[0]; }},
      {"stablehlo.shift_left", 2, Integers, shiftLogically<&importer::operator<< >},
      {"stablehlo.shift_right_logical", 2, Integers, shiftLogically<&importer::operator>> >},
      {"stablehlo.shift_right_arithmetic", 2, Integers, shiftArithmetically},
      {"stablehlo.popcnt", 1, Integers, countOnes},
      {"stablehlo.count_leading_zeros", 1, Integers, countLeadingZeros},

      {"stablehlo.floor", 1, Floats, unary<math::FloorOp>},
      {"stablehlo.ceil", 1, Floats, unary<math::CeilOp>},
      {"stablehlo.round_nearest_afz", 1, Floats, unary<math::RoundOp>},
      {"stablehlo.round_nearest_even", 1, Floats, unary<math::RoundEvenOp>},
      {"chlo.next_after", 2, Floats, nextAfter},

      {"stablehlo.sqrt", 1, Floats, unary<math::SqrtOp>},
      {"stablehlo.rsqrt", 1, Floats, unary<math::RsqrtOp>},
      {"stablehlo.cbrt", 1, Floats, unary<math::CbrtOp>},
      {"stablehlo.exponential", 1, Floats, unary<math::ExpOp>},
      {"stablehlo.exponential_minus_one", 1, Floats, unary<math::ExpM1Op>},
      {"stablehlo.exp2", 1, Floats, unary<math::Exp2Op>},
      {"stablehlo.log2", 1, Floats, unary<math::Log2Op>},
      {"stablehlo.log", 1, Floats, unary<math::LogOp>},
      {"stablehlo.log_plus_one", 1, Floats, unary<math::Log1pOp>},
      {"stablehlo.logistic", 1, Floats, widened<logistic>},
      {"stablehlo.sine", 1, Floats, unary<math::SinOp>},
      {"stablehlo.cosine", 1, Floats, unary<math::CosOp>},
      {"stablehlo.tan", 1, Floats, unary<math::TanOp>},
      {"stablehlo.tanh", 1, Floats, unary<math::TanhOp>},
      {"stablehlo.atan2", 2, Floats, angle},
      {"chlo.tan", 1, Floats, unary<math::TanOp>},
      {"chlo.asin", 1, Floats, unary<math::AsinOp>},
      {"chlo.acos", 1, Floats, unary<math::AcosOp>},
      {"chlo.atan", 1, Floats, unary<math::AtanOp>},
      {"chlo.sinh", 1, Floats, unary<math::SinhOp>},
      {"chlo.cosh", 1, Floats, unary<math::CoshOp>},
      {"chlo.asinh", 1, Floats, unary<math::AsinhOp>},
      {"chlo.acosh", 1, Floats, unary<math::AcoshOp>},
      {"chlo.atanh", 1, Floats, unary<math::AtanhOp>},
      {"chlo.erf", 1, Floats, unary<math::ErfOp>},
      {"@mhlo.erf", 1, Floats, unary<math::ErfOp>},
      {"chlo.erfc", 1, Floats, unary<math::ErfcOp>},
      {"chlo.erf_inv", 1, Floats, widened<inverseErf>},
  });
  return rows;
}

} // namespace ingot::stablehlo
