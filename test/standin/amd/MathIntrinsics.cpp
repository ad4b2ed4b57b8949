// The hardware approximates the transcendental ones to about an ulp. These models round the exact
// value instead.
#include "test/standin/amd/Intrinsics.h"
#include "test/standin/engine/Scalars.h"

#include "llvm/ADT/APInt.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

namespace ingot::standin::amd {
namespace {

using llvm::APInt;

double reciprocalRoot(double x) { return 1 / std::sqrt(x); }
double sineOfTurns(double x) { return std::sin(2 * std::numbers::pi * x); }
double cosineOfTurns(double x) { return std::cos(2 * std::numbers::pi * x); }

double fraction(uint64_t width, double x) {
  int precision = width == 16 ? 11 : width == 32 ? 24 : 53;
  return std::min(x - std::floor(x), 1 - std::ldexp(1.0, -precision));
}

double mantissa(uint64_t, double x) {
  int exponent = 0;
  return std::frexp(x, &exponent);
}

double exponent(uint64_t, double x) { return std::isfinite(x) && x != 0 ? std::ilogb(x) + 1 : 0; }

double median(uint64_t, double a, double b, double c) {
  if (std::isnan(a) || std::isnan(b) || std::isnan(c))
    return std::fmin(std::fmin(a, b), c);
  return std::clamp(c, std::min(a, b), std::max(a, b));
}

constexpr unsigned fractionBits = 1280;

/// 2/pi in fixed point, from pi/4 = 4 atan(1/5) - atan(1/239).
APInt computeTwoOverPi() {
  APInt one = APInt::getOneBitSet(2 * fractionBits + 64, fractionBits);
  auto arctangentOfInverse = [&](uint64_t n) {
    APInt sum = APInt::getZero(one.getBitWidth());
    APInt power = one.udiv(n);
    for (uint64_t k = 1; !power.isZero(); k += 2, power = power.udiv(n * n))
      sum += k % 4 == 1 ? power.udiv(k) : -power.udiv(k);
    return sum;
  };
  APInt halfPi = arctangentOfInverse(5) * 8 - arctangentOfInverse(239) * 2;
  return one.shl(fractionBits).udiv(halfPi);
}

/// The `segment`th 53 bits of 2/pi, among those that matter when reducing the angle `x`.
double selectBitsOfTwoOverPi(uint64_t, double x, double segment) {
  static const APInt twoOverPi = computeTwoOverPi();
  int biasedExponent = static_cast<int>(std::bit_cast<uint64_t>(x) >> 52 & 0x7ff);
  int end = (static_cast<int>(segment) % 32 + 1) * 53 + std::max(biasedExponent - 1077, 0);
  if (end > static_cast<int>(fractionBits))
    return 0;
  uint64_t bits = twoOverPi.extractBitsAsZExtValue(53, fractionBits - end);
  // For the largest angles the result is scaled up, so that it does not underflow.
  return std::ldexp(static_cast<double>(bits), (biasedExponent >= 1968 ? 128 : 0) - end);
}

} // namespace

std::vector<Intrinsic> getMathIntrinsics() {
  auto model = [](std::string_view name, auto *function) {
    return Intrinsic{name, Intrinsic::Math, eraseType(function)};
  };
  return {
      model("llvm.amdgcn.rcp", transcendental<reciprocal>),
      model("llvm.amdgcn.rsq", transcendental<reciprocalRoot>),
      model("llvm.amdgcn.sqrt", transcendental<::sqrt>),
      model("llvm.amdgcn.exp2", transcendental<::exp2>),
      model("llvm.amdgcn.log", transcendental<::log2>),
      model("llvm.amdgcn.sin", transcendental<sineOfTurns>),
      model("llvm.amdgcn.cos", transcendental<cosineOfTurns>),
      model("llvm.amdgcn.fract", fraction),
      model("llvm.amdgcn.frexp.mant", mantissa),
      model("llvm.amdgcn.frexp.exp", exponent),
      model("llvm.amdgcn.fmed3", median),
      model("llvm.amdgcn.trig.preop", selectBitsOfTwoOverPi),
      {"llvm.amdgcn.class", Intrinsic::ClassTest},
  };
}

} // namespace ingot::standin::amd
