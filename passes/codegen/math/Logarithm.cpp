// The functions that reduce to log(x) = n log(2) + log(m), with m in [1/sqrt(2), sqrt(2)).
// With s = (m - 1) / (m + 1), log(m) = 2 atanh(s) = 2s + 2s^3/3 + 2s^5/5 + ...

#include "passes/codegen/math/Coefficients.h"
#include "passes/codegen/math/Functions.h"

#include <cmath>
#include <numbers>

namespace ingot::mathlib {
namespace {

struct Reduced {
  Term n;
  Term m;
};

} // namespace

static Reduced reduce(Term x) {
  int fractionBits = x.getFractionBits();
  Term isSubnormal = x < std::ldexp(1.0, 1 - x.getExponentBias());
  Term bits = toBits(select(isSubnormal, x * std::ldexp(1.0, fractionBits), x));
  Term n = (bits - toBits(x.like(std::numbers::sqrt2 / 2))) >> fractionBits;
  // More processors can convert a vector of i32 than one of i64.
  Term real = convert(toInteger(n, 32), x.getElementType());
  return {select(isSubnormal, real - fractionBits, real), fromBits(bits - (n << fractionBits))};
}

static Term logNearOne(Term m) {
  // Since 2s = f - sf, the leading term can be f, which is exact.
  Term f = m - 1;
  Term s = f / (m + 1);
  Term square = s * s;
  return mulAdd(mulAdd(kLog(square), square, -f), s, f);
}

/// n log(2) + rest.
static Term addOctaves(Term n, Term rest) {
  const auto &parts = n.isDouble() ? kLn2PartsF64 : kLn2PartsF32;
  return mulAdd(n, parts[0], mulAdd(n, parts[1], rest));
}

/// `result` where `x` is positive and finite, and what any logarithm gives elsewhere.
static Term withSpecialCases(Term x, Term result) {
  Term special = select(x == 0, -kInfinity, select(x < 0, kNaN, x));
  return select((x > 0) & (x < kInfinity), result, special);
}

Term log(Term x) {
  auto [n, m] = reduce(x);
  return withSpecialCases(x, addOctaves(n, logNearOne(m)));
}

Term log2(Term x) {
  auto [n, m] = reduce(x);
  return withSpecialCases(x, mulAdd(logNearOne(m), std::numbers::log2e, n));
}

Term log10(Term x) {
  auto [n, m] = reduce(x);
  const auto &parts = x.isDouble() ? kLog10Of2PartsF64 : kLog10Of2PartsF32;
  Term rest = mulAdd(logNearOne(m), std::numbers::log10e, n * parts[1]);
  return withSpecialCases(x, mulAdd(n, parts[0], rest));
}

Term log1p(Term x) {
  Term sum = x + 1;
  Term lost = x - (sum - 1);
  auto [n, m] = reduce(sum);
  return select(x == 0, x, withSpecialCases(sum, addOctaves(n, logNearOne(m) + lost / sum)));
}

DoubleWord preciseLog(Term x) {
  auto [n, m] = reduce(x);
  Term f = m - 1;
  DoubleWord divisor = exactSum(m, 1);
  Term quotient = f / divisor.high;
  DoubleWord product = exactProduct(quotient, divisor.high);
  Term remainder = f - product.high - product.low - quotient * divisor.low;
  DoubleWord s{quotient, remainder / divisor.high};

  DoubleWord square = s * s;
  DoubleWord series = exactSum(kTwoThirdsParts[0], kLogTail(square.high) * square.high);
  series.low = series.low + kTwoThirdsParts[1];
  DoubleWord sum = DoubleWord{s.high * 2, s.low * 2} + s * square * series +
                   DoubleWord{n * kLn2PartsF64[0], n * kLn2PartsF64[1]};
  return exactSum(sum.high, sum.low);
}

/// log(1 + excess) for an inverse hyperbolic function of `a`. That tends to log(2a), which is used
/// well before the square in `excess` overflows.
static Term logOfHyperbola(Term a, Term excess) {
  Term isLarge = a > 0x1p60;
  return log1p(select(isLarge, a, excess)) + select(isLarge, std::numbers::ln2, a.like(0));
}

Term asinh(Term x) {
  Term a = abs(x);
  Term square = a * a;
  return copySign(logOfHyperbola(a, a + square / (sqrt(square + 1) + 1)), x);
}

Term acosh(Term x) {
  Term t = x - 1;
  return select(x < 1, kNaN, logOfHyperbola(x, t + sqrt(mulAdd(t, t, t + t))));
}

Term atanh(Term x) {
  Term a = abs(x);
  return copySign(log1p((a + a) / (1 - a)) * 0.5, x);
}

} // namespace ingot::mathlib
