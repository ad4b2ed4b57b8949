// The functions whose results IEEE 754 defines to the bit, for targets without the instructions.

#include "passes/codegen/math/Functions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;

namespace ingot::mathlib {

Term roundEven(Term x) {
  if (x.getEmitter().hasRounding)
    return x.emit<math::RoundEvenOp>(x.getValue());
  double firstWithoutFraction = std::ldexp(1.0, x.getFractionBits());
  Term a = abs(x);
  Term rounded = a + firstWithoutFraction - firstWithoutFraction;
  return select(a < firstWithoutFraction, copySign(rounded, x), x);
}

Term floor(Term x) {
  if (x.getEmitter().hasRounding)
    return x.emit<math::FloorOp>(x.getValue());
  Term nearest = roundEven(x);
  return select(nearest > x, nearest - 1, nearest);
}

Term ceil(Term x) {
  return x.getEmitter().hasRounding ? x.emit<math::CeilOp>(x.getValue()) : -floor(-x);
}

Term trunc(Term x) {
  if (x.getEmitter().hasRounding)
    return x.emit<math::TruncOp>(x.getValue());
  return copySign(floor(abs(x)), x);
}

Term round(Term x) {
  // Adding exactly 1/2 would carry the float just below 1/2 up to 1.
  double almostHalf = 0.5 - std::ldexp(0.25, -x.getFractionBits());
  return trunc(x + copySign(almostHalf, x));
}

Term fma(Term a, Term b, Term c) {
  if (a.getEmitter().hasFma)
    return mulAdd(a, b, c);
  if (!a.isDouble()) {
    DoubleWord sum = exactSum(toDouble(a) * toDouble(b), toDouble(c));
    return convert(roundToOdd(sum), a.getElementType());
  }
  // Boldo and Melquiond's emulation. If a step overflows, the plain formula stands in.
  DoubleWord product = exactProduct(a, b);
  DoubleWord sum = exactSum(c, product.high);
  Term rest = roundToOdd(exactSum(sum.low, product.low));
  Term result = select(abs(rest) > 0, sum.high + rest, sum.high);
  return select(isFinite(a) & isFinite(b) & (abs(c) == kInfinity), c, result);
}

namespace {

/// A finite magnitude as significand * 2^(exponent - bias - fraction bits), both in i64.
struct Decomposed {
  Term significand;
  Term exponent;
};

} // namespace

static Decomposed decompose(Term a) {
  int fractionBits = a.getFractionBits();
  Term bits = zeroExtend(toBits(a), 64);
  Term exponent = atLeast(bits >> fractionBits, 1);
  return {bits - ((exponent - 1) << fractionBits), exponent};
}

Term fmod(Term x, Term y) {
  int fractionBits = x.getFractionBits();
  Decomposed dividend = decompose(abs(x)), divisor = decompose(abs(y));
  Term modulus = atLeast(divisor.significand, 1);
  auto reduce = [&](Term value) {
    return value.emit<arith::RemUIOp>(value.getValue(), modulus.getValue());
  };

  // Long division, taking in as many bits at a time as 64 have room for.
  Terms state = repeatWhile(
      {reduce(dividend.significand), atLeast(dividend.exponent - divisor.exponent, 0)},
      [](const Terms &state) { return state[1] > 0; },
      [&](const Terms &state) -> Terms {
        Term shift = atMost(state[1], 63 - fractionBits);
        return {reduce(state[0] << shift), state[1] - shift};
      });

  Term power = fromBits(toInteger(divisor.exponent, x.getWidth()) << fractionBits);
  Term magnitude = convert(state[0], x.getElementType()) * std::ldexp(1.0, -fractionBits) * power;
  Term result = select(abs(x) < abs(y), x, copySign(magnitude, x));
  return select(isFinite(x) & (abs(y) > 0), result, kNaN);
}

} // namespace ingot::mathlib
