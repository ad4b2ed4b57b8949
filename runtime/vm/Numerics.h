// What the expressions of Compute.def use beyond the standard library.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace ingot::runtime::vm {

constexpr uint64_t asUnsigned(int64_t value) { return static_cast<uint64_t>(value); }

constexpr int64_t signExtend(int64_t value, int64_t width) {
  uint64_t shift = -asUnsigned(width) & 63;
  return static_cast<int64_t>(asUnsigned(value) << shift) >> shift;
}

enum class Rounding : uint8_t { ToZero, Down, Up };

/// Dividing by zero gives zero, and the one quotient that overflows wraps.
constexpr int64_t divide(int64_t a, int64_t b, Rounding rounding) {
  if (b == 0 || b == -1)
    return static_cast<int64_t>(asUnsigned(a) * asUnsigned(b));
  if (rounding == Rounding::ToZero || a % b == 0)
    return a / b;
  bool isNegative = (a < 0) != (b < 0);
  return rounding == Rounding::Down ? a / b - isNegative : a / b + !isNegative;
}

inline uint64_t multiplyHigh(uint64_t a, uint64_t b) {
  return static_cast<uint64_t>(static_cast<__uint128_t>(a) * b >> 64);
}

/// A negative exponent gives the reciprocal, rounded toward zero.
constexpr uint64_t power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1)
    return 0;
  uint64_t result = 1, square = asUnsigned(base);
  for (uint64_t bits = asUnsigned(exponent); bits != 0; bits >>= 1, square *= square)
    if (bits & 1)
      result *= square;
  return result;
}

/// NaN wins, and -0 is less than +0.
template <typename T>
T minimum(T a, T b) {
  return a < b || std::isnan(a) || (a == b && std::signbit(a)) ? a : b;
}

template <typename T>
T maximum(T a, T b) {
  return a > b || std::isnan(a) || (a == b && !std::signbit(a)) ? a : b;
}

/// NaN gives zero, and a value out of range the nearest limit.
template <typename Integer, typename Float>
Integer saturate(Float value) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(value))
    return 0;
  if (value <= static_cast<Float>(Limits::min()))
    return Limits::min();
  return value >= static_cast<Float>(Limits::max()) ? Limits::max() : static_cast<Integer>(value);
}

/// Truncates, and sets the last bit if that lost anything. Rounding the result to a narrower type
/// then gives what rounding `value` itself would.
inline float narrowToOdd(double value) {
  auto nearest = static_cast<float>(value);
  if (nearest == value || std::isnan(value))
    return nearest;
  uint32_t truncated = std::bit_cast<uint32_t>(nearest) - (std::abs(nearest) > std::abs(value));
  return std::bit_cast<float>(truncated | 1);
}

/// `bits >> shift`, rounded to the nearest, ties to even.
constexpr uint32_t shiftRounding(uint32_t bits, unsigned shift) {
  return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

inline int16_t toBFloat(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<int16_t>(std::isnan(value) ? bits >> 16 | 0x40 : shiftRounding(bits, 16));
}

/// The difference of the exponent biases of f32 and f16, in place in an f32.
constexpr uint32_t halfRebias = (127U - 15) << 23;

inline int16_t toHalf(float value) {
  float magnitude = std::abs(value);
  uint32_t bits;
  if (std::isnan(value))
    bits = 0x7E00;
  else if (magnitude >= 0x1p16F)
    bits = 0x7C00;
  else if (magnitude < 0x1p-14F) // An f32 near 1/2 has the spacing of f16's subnormals.
    bits = std::bit_cast<uint32_t>(magnitude + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  else
    bits = shiftRounding(std::bit_cast<uint32_t>(magnitude) - halfRebias, 13);
  return static_cast<int16_t>(bits | (std::signbit(value) ? 0x8000 : 0));
}

inline float fromHalf(uint16_t bits) {
  uint32_t rest = bits & 0x7FFF;
  uint32_t rebias = rest >= 0x7C00 ? 2 * halfRebias : halfRebias;
  float magnitude = rest < 0x400 ? static_cast<float>(rest) * 0x1p-24F
                                 : std::bit_cast<float>((rest << 13) + rebias);
  return bits & 0x8000 ? -magnitude : magnitude;
}

} // namespace ingot::runtime::vm
