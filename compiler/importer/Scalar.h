// Arithmetic on single elements, written as formulas. Each operation picks the float, signed or
// unsigned op from its operands' type, and folds when they are constants.
#pragma once

#include "mlir/IR/Builders.h"

#include <concepts>
#include <cstdint>
#include <variant>

namespace ingot::importer {

struct Scalar {
  mlir::Value value;
  /// The value's type with its signedness, or `index` for a position or an extent.
  mlir::Type type;
  /// Where operations on the value are built.
  mlir::ImplicitLocOpBuilder *builder = nullptr;

  bool isFloat() const { return type.isFloat(); }

  /// Builds `Op` on this value and `others`, giving a value of this type.
  template <typename Op, typename... Others>
  Scalar apply(const Others &...others) const {
    return {builder->createOrFold<Op>(value, others.value...), type, builder};
  }
};

/// A scalar, or a number that takes the type of the scalar beside it.
class Operand {
public:
  Operand(Scalar scalar) : content(scalar) {}
  template <std::integral T>
  Operand(T number) : content(static_cast<int64_t>(number)) {}
  template <std::floating_point T>
  Operand(T number) : content(static_cast<double>(number)) {}

  const Scalar *getScalar() const { return std::get_if<Scalar>(&content); }
  Scalar build(mlir::ImplicitLocOpBuilder &builder, mlir::Type type) const;
  Scalar buildLike(const Scalar &other) const { return build(*other.builder, other.type); }

private:
  std::variant<Scalar, int64_t, double> content;
};

Scalar operator+(Operand a, Operand b);
Scalar operator-(Operand a, Operand b);
Scalar operator*(Operand a, Operand b);
/// Integer quotients round toward zero, and remainders take the dividend's sign.
Scalar operator/(Operand a, Operand b);
Scalar operator%(Operand a, Operand b);
Scalar operator&(Operand a, Operand b);
Scalar operator|(Operand a, Operand b);
Scalar operator^(Operand a, Operand b);
/// The count must be less than the width.
Scalar operator<<(Scalar x, Operand count);
Scalar operator>>(Scalar x, Operand count);
Scalar operator-(Scalar x);
/// Logical for booleans, bitwise for integers.
Scalar operator~(Scalar x);

/// Comparisons with NaN are false, except for `notEqual`.
Scalar equal(Operand a, Operand b);
Scalar notEqual(Operand a, Operand b);
Scalar operator<(Operand a, Operand b);
Scalar operator<=(Operand a, Operand b);
inline Scalar operator>(Operand a, Operand b) { return b < a; }
inline Scalar operator>=(Operand a, Operand b) { return b <= a; }

/// These propagate NaN.
Scalar minimum(Operand a, Operand b);
Scalar maximum(Operand a, Operand b);
inline Scalar clamp(Scalar x, Operand low, Operand high) { return minimum(maximum(x, low), high); }

Scalar where(Scalar condition, Operand ifTrue, Operand ifFalse);
inline Scalar itself(Scalar x) { return x; }
inline Scalar square(Scalar x) { return x * x; }
Scalar abs(Scalar x);
Scalar isNaN(Scalar x);
Scalar exp(Scalar x);
Scalar log(Scalar x);
Scalar pow(Scalar x, Operand exponent);
Scalar sqrt(Scalar x);
Scalar tanh(Scalar x);
Scalar sin(Scalar x);
Scalar cos(Scalar x);
Scalar floor(Scalar x);
Scalar ceil(Scalar x);
Scalar roundEven(Scalar x);

/// Converts as ONNX's Cast does.
Scalar convert(Scalar x, mlir::Type type);
/// The same stored bits, under a type whose storage is as wide.
Scalar bitcast(Scalar x, mlir::Type type);
/// Converts to `getComputeType(x.type)`.
Scalar widen(Scalar x);

} // namespace ingot::importer
