// The functions that reduce to e^x = 2^n e^r, with n an integer and |r| <= ln(2) / 2.

#include "passes/codegen/math/Coefficients.h"
#include "passes/codegen/math/Functions.h"

#include <cmath>
#include <numbers>

using std::numbers::ln2;
using std::numbers::log2e;

namespace ingot::mathlib {
namespace {

/// An integer n, and a float whose low bits hold n plus an offset.
struct Exponent {
  Term n;
  Term encoded;
};

struct Reduced {
  Exponent exponent;
  Term r;
};

} // namespace

/// Adding this to a small float rounds it to an integer, which lands in the sum's low bits.
static double getRounder(Term x, int offset) {
  return std::ldexp(1.5, x.getFractionBits()) + offset;
}

static Exponent roundProduct(Term x, double factor, int offset) {
  double rounder = getRounder(x, offset);
  Term encoded = mulAdd(x, factor, rounder);
  return {encoded - rounder, encoded};
}

/// Reduces `x` so that `scale` multiplies by 2^(n + shift).
static Reduced reduce(Term x, int shift = 0) {
  // Beyond these bounds every result is zero or infinite.
  x = x.isDouble() ? clamp(x, -800, 720) : clamp(x, -120, 96);
  Exponent exponent = roundProduct(x, log2e, 2 * x.getExponentBias() + shift);
  Term r = x;
  for (double part : x.isDouble() ? kLn2PartsF64 : kLn2PartsF32)
    r = mulAdd(exponent.n, -part, r);
  return {exponent, r};
}

/// Multiplies by the power of two in two halves, so that it may lie outside the normal range.
static Term scale(Term x, const Exponent &exponent) {
  Term twiceBiased = toBits(exponent.encoded);
  Term half = shiftRightUnsigned(twiceBiased, 1);
  int fractionBits = x.getFractionBits();
  return x * fromBits(half << fractionBits) * fromBits((twiceBiased - half) << fractionBits);
}

static Term expNearZero(Term r) { return mulAdd(kExp(r), r, 1); }
static Term expm1NearZero(Term r) { return mulAdd(kExpm1(r), r * r, r); }

/// e^x - 1 where 2^n is a normal number. The one-step reduction errs by under an ulp of `x`, so
/// this suits only functions that flatten as `x` grows.
static Term boundedExpm1(Term x) {
  Exponent exponent = roundProduct(x, log2e, x.getExponentBias());
  Term power = fromBits(toBits(exponent.encoded) << x.getFractionBits());
  return mulAdd(expm1NearZero(mulAdd(exponent.n, -ln2, x)), power, power - 1);
}

Term exp(Term x) {
  auto [exponent, r] = reduce(x);
  return scale(expNearZero(r), exponent);
}

Term decay(Term x, int shift) {
  int bias = x.getExponentBias() - shift;
  // At this bound the power's exponent field is 0, and so is the power.
  x = atLeast(x, -bias * ln2);
  Exponent exponent = roundProduct(x, log2e, bias);
  Term power = fromBits(toBits(exponent.encoded) << x.getFractionBits());
  return expNearZero(mulAdd(exponent.n, -ln2, x)) * power;
}

Term exp2(Term x) {
  int bias = x.getExponentBias();
  x = clamp(x, -1.5 * bias, bias + 2);
  Exponent exponent = roundProduct(x, 1, 2 * bias);
  return scale(expm1NearZero((x - exponent.n) * ln2) + 1, exponent);
}

Term scaledExp(Term factor, const DoubleWord &x) {
  auto [exponent, r] = reduce(x.high);
  // Where `reduce` clamps, the low word can be of any size.
  Term low = select(abs(x.high) < 1000, x.low, 0);
  return scale(mulAdd(expm1NearZero(r + low), factor, factor), exponent);
}

Term expm1(Term x) {
  auto [exponent, r] = reduce(x);
  Term fraction = expm1NearZero(r);
  Term power = scale(x.like(1), exponent);
  // 2^n can overflow where e^x does not, but by then the 1 has long stopped mattering.
  Term result = select(x > 40, scale(fraction + 1, exponent), mulAdd(fraction, power, power - 1));
  return select(x == 0, x, result);
}

static Term halfExp(Term x) {
  auto [exponent, r] = reduce(x, -1);
  return scale(expm1NearZero(r) + 1, exponent);
}

Term sinh(Term x) {
  Term a = abs(x);
  Term grown = expm1(a);
  return copySign(select(a > 20, halfExp(a), (grown + grown / (grown + 1)) * 0.5), x);
}

Term cosh(Term x) {
  Term half = halfExp(abs(x));
  return half + 0.25 / half;
}

Term tanh(Term x) {
  Term a = atMost(abs(x), 20);
  Term grown = boundedExpm1(a + a);
  return copySign(grown / (grown + 2), x);
}

/// erfc(a) = e^(-a^2) P(t) / (1 + 2a) for a >= 0, where t maps the half line onto [-1, 1).
static Term positiveErfc(Term a) {
  a = atMost(a, a.isDouble() ? kErfcLimitF64 : kErfcLimitF32);
  Term t = mulAdd(a / (a + kErfcCentre), 2, -1);
  return scaledExp(kErfc(t) / mulAdd(a, 2, 1), exactProduct(a, -a));
}

Term erfc(Term x) {
  Term tail = positiveErfc(abs(x));
  return select(x < 0, 2 - tail, tail);
}

Term erf(Term x) {
  if (x.isDouble()) {
    Term a = abs(x);
    return copySign(select(a < 1, mulAdd(kErfNearZero(a * a), a, a), 1 - positiveErfc(a)), x);
  }
  // At this precision one polynomial gives log(erfc(a)) all the way to where erf rounds to 1.
  Term a = atMost(abs(x), kErfLimitF32);
  return copySign(boundedExpm1(mulAdd(kLogErfc(a), a, -a)), x);
}

} // namespace ingot::mathlib
