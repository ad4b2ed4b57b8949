#include "compiler/importer/NarrowTypes.h"

#include "compiler/importer/ElementTypes.h"

#include <cmath>
#include <limits>

using namespace mlir;

namespace ingot::importer {
namespace {

constexpr int f32Mantissa = 23, f32Bias = 127;
constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// A float's bit patterns. All but `sign` leave the sign out.
struct Format {
  int mantissa, bias, sign, largest;
  /// What a NaN is written as, and what an overflow becomes unless it saturates.
  int nan, overflow;

  bool hasInfinity() const { return overflow != nan && overflow > largest; }
  /// Whether the pattern of -0 stands for NaN.
  bool lacksNegativeZero() const { return nan == sign && overflow == nan; }
};

Format getFormat(Type type) {
  if (isa<Float8E4M3FNType>(type))
    return {3, 7, 0x80, 0x7e, 0x7f, 0x7f};
  if (isa<Float8E4M3FNUZType>(type))
    return {3, 8, 0x80, 0x7f, 0x80, 0x80};
  if (isa<Float8E5M2Type>(type))
    return {2, 15, 0x80, 0x7b, 0x7e, 0x7c};
  if (isa<Float8E5M2FNUZType>(type))
    return {2, 16, 0x80, 0x7f, 0x80, 0x80};
  return {1, 1, 0x8, 0x7, 0x8, 0x7};
}

Scalar decodeFloat(Scalar code, const Format &format) {
  Type f32 = code.builder->getF32Type();
  Scalar magnitude = code & (format.sign - 1);
  Scalar normal = bitcast((magnitude << (f32Mantissa - format.mantissa)) +
                              ((f32Bias - format.bias) << f32Mantissa),
                          f32);
  Scalar subnormal = convert(magnitude, f32) * std::ldexp(1.0, 1 - format.bias - format.mantissa);
  Scalar x = where(magnitude < (1 << format.mantissa), subnormal, normal);
  x = where(format.lacksNegativeZero() ? equal(code, format.nan) : magnitude > format.largest,
            notANumber, x);
  if (format.hasInfinity())
    x = where(equal(magnitude, format.overflow), std::numeric_limits<double>::infinity(), x);
  return where(notEqual(code & format.sign, 0), -x, x);
}

Scalar encodeFloat(Scalar x, const Format &format, bool saturates) {
  Type i32 = x.builder->getI32Type();
  int dropped = f32Mantissa - format.mantissa;
  Scalar size = abs(x), bits = bitcast(size, i32);
  Scalar normal = ((bits + ((bits >> dropped) & 1) + ((1 << (dropped - 1)) - 1)) >> dropped) -
                  ((f32Bias - format.bias) << format.mantissa);
  Scalar isSubnormal = size < std::ldexp(1.0, 1 - format.bias);
  Scalar steps = where(isSubnormal, size, 0) * std::ldexp(1.0, format.bias - 1 + format.mantissa);
  Scalar code = where(isSubnormal, convert(roundEven(steps), i32), normal);
  code = where(code > format.largest, saturates ? format.largest : format.overflow, code);
  code = where(isNaN(x), format.nan, code);
  Scalar isNegative = bitcast(x, i32) < 0;
  if (format.lacksNegativeZero())
    isNegative = isNegative & notEqual(code, 0);
  return where(isNegative, code | format.sign, code);
}

constexpr int exponentNaN = 0xff, halfMantissa = 1 << (f32Mantissa - 1);

/// The least power, 2^-127, is a subnormal f32.
Scalar decodeExponent(Scalar code) {
  Scalar bits = where(equal(code, 0), halfMantissa, code << f32Mantissa);
  return where(equal(code, exponentNaN), notANumber, bitcast(bits, code.builder->getF32Type()));
}

Scalar encodeExponent(Scalar x, Rounding rounding) {
  Scalar bits = bitcast(abs(x), x.builder->getI32Type());
  int carry = rounding.direction == Rounding::Nearest ? halfMantissa : 2 * halfMantissa - 1;
  Scalar code = (bits + (rounding.direction == Rounding::Down ? 0 : carry)) >> f32Mantissa;
  code = minimum(code, exponentNaN - (rounding.saturates ? 1 : 0));
  return where(isNaN(x), exponentNaN, where(bits <= halfMantissa, 0, code));
}

} // namespace

Scalar decodeNarrow(Scalar x) {
  Type type = x.type;
  x.type = x.builder->getIntegerType(8, /*isSigned=*/false);
  if (!type.isFloat())
    return type.isUnsignedInteger() ? x : convert(x, x.builder->getI8Type());
  Scalar code = convert(x, x.builder->getI32Type());
  return isa<Float8E8M0FNUType>(type) ? decodeExponent(code) : decodeFloat(code, getFormat(type));
}

Scalar encodeNarrow(Scalar x, Type type, Rounding rounding) {
  Scalar code;
  if (type.isFloat()) {
    x = convert(x, x.builder->getF32Type());
    code = isa<Float8E8M0FNUType>(type) ? encodeExponent(x, rounding)
                                        : encodeFloat(x, getFormat(type), rounding.saturates);
  } else {
    int count = 1 << type.getIntOrFloatBitWidth(), half = type.isUnsignedInteger() ? 0 : count / 2;
    // ONNX leaves a float that is out of range undefined, and its reference gives 0.
    if (x.isFloat())
      x = where((x > -half - 1) & (x < count - half), x, 0);
    code = ((convert(x, x.builder->getI32Type()) + half) & (count - 1)) - half;
  }
  return {convert(code, x.builder->getI8Type()).value, type, x.builder};
}

} // namespace ingot::importer
