#include "passes/codegen/math/Functions.h"

namespace ingot::mathlib {

/// |x|^y in the type of `x`. The exponential magnifies the logarithm's error by up to the size of
/// its argument, so the logarithm is taken at twice the precision.
static Term powOfMagnitude(Term x, Term y) {
  Term a = abs(x);
  // Every base but 1 saturates at this exponent, and 1 must not meet infinity.
  Term power = clamp(toDouble(y), -0x1p70, 0x1p70);
  if (!x.isDouble())
    return convert(exp(log(toDouble(a)) * power), x.getElementType());

  Term general = scaledExp(1, preciseLog(a) * DoubleWord{power, 0});
  Term extreme = select(power < 0, 1 / a, a);
  return select((a > 0) & isFinite(a), general, extreme);
}

Term pow(Term x, Term y) {
  Term isInteger = trunc(y) == y;
  Term half = y * 0.5;
  Term isOdd = isInteger & (trunc(half) != half);

  Term result = powOfMagnitude(x, y);
  result = select(isOdd, copySign(result, x), result);
  result = select(isNaN(y) | ((x < 0) & isFinite(x) & !isInteger), kNaN, result);
  return select((y == 0) | (x == 1), 1, result);
}

Term powConstant(Term x, double y) {
  if (y == 1)
    return x;
  if (y == 2)
    return x * x;
  if (y == 3)
    return x * x * x;
  if (y == -1)
    return 1 / x;
  if (y == 0.5 || y == -0.5) {
    // Unlike sqrt, pow ignores the signs of zero and infinity.
    Term root = select(x == -kInfinity, kInfinity, abs(sqrt(x)));
    return y > 0 ? root : 1 / root;
  }
  return pow(x, x.like(y));
}

Term powi(Term x, Term n) {
  Term result = powOfMagnitude(x, n);
  return select(n == 0, 1, select((n & 1) != 0, copySign(result, x), result));
}

Term ipow(Term x, Term n) {
  Terms state = repeatWhile(
      {x.like(1), x, select(n < 0, n & 1, n)}, [](const Terms &state) { return state[2] > 0; },
      [](const Terms &state) -> Terms {
        Term product = state[0], base = state[1], remaining = state[2];
        return {select((remaining & 1) != 0, product * base, product), base * base, remaining >> 1};
      });
  return select((n < 0) & (x != 1) & (x != -1), 0, state[0]);
}

Term cbrt(Term x) {
  Term a = abs(x);
  Term estimate = exp(log(a) * (1.0 / 3));
  Term refined = mulAdd(a / (estimate * estimate) - estimate, 1.0 / 3, estimate);
  return select((a > 0) & isFinite(a), copySign(refined, x), x);
}

Term rsqrt(Term x) { return 1 / sqrt(x); }

} // namespace ingot::mathlib
