#include "passes/codegen/math/DoubleWord.h"

#include <cmath>

namespace ingot::mathlib {

DoubleWord exactSum(Term a, Term b) {
  Term sum = a + b;
  Term fromB = sum - a;
  return {sum, (a - (sum - fromB)) + (b - fromB)};
}

/// Veltkamp's split into two halves, whose products with each other are exact.
static DoubleWord split(Term x) {
  Term scaled = x * (std::ldexp(1.0, x.getFractionBits() / 2 + 1) + 1);
  Term high = scaled - (scaled - x);
  return {high, x - high};
}

DoubleWord exactProduct(Term a, Term b) {
  Term product = a * b;
  if (product.getEmitter().hasFma)
    return {product, mulAdd(a, b, -product)};
  auto [aHigh, aLow] = split(product.like(a));
  auto [bHigh, bLow] = split(product.like(b));
  return {product, aHigh * bHigh - product + aHigh * bLow + aLow * bHigh + aLow * bLow};
}

DoubleWord operator+(const DoubleWord &a, const DoubleWord &b) {
  auto [high, low] = exactSum(a.high, b.high);
  return {high, low + a.low + b.low};
}

DoubleWord operator*(const DoubleWord &a, const DoubleWord &b) {
  auto [high, low] = exactProduct(a.high, b.high);
  return {high, mulAdd(a.high, b.low, mulAdd(a.low, b.high, low))};
}

Term roundToOdd(const DoubleWord &x) {
  Term bits = toBits(x.high);
  Term overshoots = (bits ^ toBits(x.low)) < 0;
  Term odd = select(overshoots, bits - 1, bits) | 1;
  return select(abs(x.low) > 0, fromBits(odd), x.high);
}

} // namespace ingot::mathlib
