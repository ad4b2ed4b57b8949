#include "runtime/formats/Element.h"

#include "runtime/base/ParseNumber.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

namespace ingot::runtime {
namespace {

/// A 16-bit float with `FractionBits` bits after the point.
template <int FractionBits>
struct Narrow {
  static constexpr int one = 1 << FractionBits;
  static constexpr int infinity = 0x8000 - one;
  static constexpr int minExponent = 2 - (1 << (14 - FractionBits));

  static Narrow nearest(double value) {
    double magnitude = std::abs(value);
    int code = std::isnan(value) ? infinity + one / 2 : infinity;
    if (std::isfinite(value)) {
      // The leading bit of the significand carries into the exponent, as does rounding up.
      int exponent = std::max(std::ilogb(magnitude), minExponent);
      double significand = std::nearbyint(std::ldexp(magnitude, FractionBits - exponent));
      code = std::min((exponent - minExponent) * one + static_cast<int>(significand), infinity);
    }
    return {static_cast<uint16_t>(code | (std::signbit(value) ? 0x8000 : 0))};
  }

  explicit operator double() const {
    int code = bits & 0x7fff;
    int steps = std::max(code / one - 1, 0);
    double magnitude = std::ldexp(code - steps * one, minExponent + steps - FractionBits);
    if (code >= infinity)
      magnitude = code == infinity ? std::numeric_limits<double>::infinity()
                                   : std::numeric_limits<double>::quiet_NaN();
    return bits & 0x8000 ? -magnitude : magnitude;
  }

  uint16_t bits;
};

/// Calls `body` with a zero of the C++ type that stores `type`.
template <typename Body>
auto withStorageType(ElementType type, Body body) {
  switch (type) {
  case ElementType::I8:
    return body(int8_t{});
  case ElementType::I16:
    return body(int16_t{});
  case ElementType::I32:
    return body(int32_t{});
  case ElementType::I64:
    return body(int64_t{});
  case ElementType::Bool:
  case ElementType::U8:
    return body(uint8_t{});
  case ElementType::U16:
    return body(uint16_t{});
  case ElementType::U32:
    return body(uint32_t{});
  case ElementType::U64:
    return body(uint64_t{});
  case ElementType::F16:
    return body(Narrow<10>{});
  case ElementType::BF16:
    return body(Narrow<7>{});
  case ElementType::F32:
    return body(float{});
  case ElementType::F64:
    break;
  }
  return body(double{});
}

template <typename T>
std::errc parse(std::string_view text, T &value) {
  return parseNumber(text, value);
}

template <int FractionBits>
std::errc parse(std::string_view text, Narrow<FractionBits> &value) {
  double wide = 0;
  std::errc outcome = parse(text, wide);
  value = Narrow<FractionBits>::nearest(wide);
  bool overflows = std::isfinite(wide) && std::isinf(static_cast<double>(value));
  return overflows ? std::errc::result_out_of_range : outcome;
}

template <typename T, typename... Style>
std::string print(T value, Style... style) {
  if constexpr (std::is_floating_point_v<T>)
    if (std::isnan(value))
      return "nan";
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value, style...).ptr};
}

template <int FractionBits>
std::string print(Narrow<FractionBits> value) {
  auto exact = static_cast<double>(value);
  // A short form such as 65500 for 65504 would look like a wrong answer.
  if (exact == std::trunc(exact) && std::abs(exact) < 1e7)
    return print(exact);
  for (int digits = 1; digits <= 5; ++digits) {
    double rounded = 0;
    if (parse(print(exact, std::chars_format::general, digits), rounded) == std::errc() &&
        Narrow<FractionBits>::nearest(rounded).bits == value.bits)
      return print(rounded);
  }
  return print(exact);
}

} // namespace

bool isFloat(ElementType type) {
  return withStorageType(type, []<typename T>(T) { return !std::is_integral_v<T>; });
}

double toDouble(ElementType type, const std::byte *element) {
  return withStorageType(type, [&](auto value) {
    std::memcpy(&value, element, sizeof(value));
    return static_cast<double>(value);
  });
}

Status parseElement(ElementType type, std::string_view text, std::byte *element) {
  if (type == ElementType::Bool) {
    bool isTrue = text == "1" || text == "true";
    if (!isTrue && text != "0" && text != "false")
      return invalidArgument(quote(text), " is not a valid i1; write 0, 1, false or true");
    *element = std::byte{isTrue};
    return {};
  }
  std::errc outcome = withStorageType(type, [&](auto value) {
    std::errc parsed = parse(text.substr(text.starts_with('+') ? 1 : 0), value);
    std::memcpy(element, &value, sizeof(value));
    return parsed;
  });
  if (outcome == std::errc())
    return {};
  return invalidArgument(quote(text),
                         outcome == std::errc::result_out_of_range ? " is out of range for "
                                                                   : " is not a valid ",
                         nameOf(type));
}

std::string printElement(ElementType type, const std::byte *element) {
  return withStorageType(type, [&](auto value) {
    std::memcpy(&value, element, sizeof(value));
    return print(value);
  });
}

} // namespace ingot::runtime
