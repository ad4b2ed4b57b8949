#include "compiler/stablehlo/ops/Conversions.h"

#include "compiler/importer/NarrowTypes.h"
#include "compiler/stablehlo/Handlers.h"

#include <array>
#include <cmath>

using namespace mlir;

namespace ingot::stablehlo {

Scalar decodeIfNarrow(Scalar x) { return isNarrow(x.type) ? decodeNarrow(x) : x; }

Type getBitsType(Type type, bool isSigned) {
  return IntegerType::get(type.getContext(), getStorageType(type).getIntOrFloatBitWidth(),
                          isSigned ? IntegerType::Signless : IntegerType::Unsigned);
}

/// The instruction gives poison outside the integer's range, so it never sees such a number.
static Scalar saturate(Scalar x, Type type) {
  int width = static_cast<int>(type.getIntOrFloatBitWidth());
  int digits = isUnsigned(type) ? width : width - 1;
  double above = std::ldexp(1.0, digits), lowest = isUnsigned(type) ? 0 : -above;
  Type whole = getBitsType(type, !isUnsigned(type));
  Scalar inside = convert(where(x < above, maximum(x, lowest), 0), whole);
  return convert(where(x >= above, llvm::maxUIntN(digits), inside), type);
}

Scalar convertExactly(Scalar x, Type type) {
  if (x.type == type)
    return x;
  x = decodeIfNarrow(x);
  // This type has no sign and no zero.
  if (isa<Float8E8M0FNUType>(type)) {
    x = convert(x, x.builder->getF32Type());
    x = where(x > 0, x, NAN);
  }
  if (isNarrow(type) && type.isFloat())
    return encodeNarrow(x, type, {.saturates = false, .direction = Rounding::Nearest});
  if (x.isFloat() && !type.isFloat() && !isBool(type))
    return saturate(widen(x), type);
  return convert(x, type);
}

Tensor convertExactly(Builder &b, const Tensor &x, Type type) {
  if (haveSameBits(x.elementType, type))
    return b.cast(x, type);
  return b.map({x}, [&](Scalar element) { return convertExactly(element, type); });
}

Scalar toTotalOrder(Scalar x) {
  x = decodeIfNarrow(x);
  if (!x.isFloat())
    return x;
  unsigned width = x.type.getIntOrFloatBitWidth();
  Scalar bits = bitcast(x, getBitsType(x.type, /*isSigned=*/true));
  return bits ^ ((bits >> (width - 1)) & llvm::maxIntN(width));
}

Scalar toIndex(Scalar x) {
  if (x.isFloat())
    refuse("its indices have element type {0}, but must be integers", x.type);
  if (x.type.isUnsignedInteger(64))
    x = minimum(x, INT64_MAX);
  return convert(x, x.builder->getIndexType());
}

namespace {

/// A narrow integer is stored with its sign extended, which is no part of its bits.
Scalar toBits(Scalar x) {
  Scalar bits = bitcast(x, getBitsType(x.type, /*isSigned=*/false));
  return bits & llvm::maxUIntN(x.type.getIntOrFloatBitWidth());
}

Scalar fromBits(Scalar bits, Type type) {
  if (type.isInteger())
    return convert(bits, type);
  bits = convert(bits, getBitsType(type, /*isSigned=*/false));
  return bitcast(bits & llvm::maxUIntN(type.getIntOrFloatBitWidth()), type);
}

Scalar reinterpret(const Op &op, ArrayRef<Scalar> x) {
  Type type = op.getElementType();
  if (x[0].type.getIntOrFloatBitWidth() != type.getIntOrFloatBitWidth())
    refuse("{0} and {1} differ in width, so its result must differ in rank", x[0].type, type);
  return isBool(type) ? x[0] : fromBits(toBits(x[0]), type);
}

/// The narrower elements lie along an extra last axis, the least significant first.
Results importResizingBitcast(const Op &op, Builder &b) {
  const Tensor &x = op[0];
  Type type = op.getElementType();
  int64_t from = x.elementType.getIntOrFloatBitWidth(), to = type.getIntOrFloatBitWidth();
  if (from == 1 || to == 1 || from == to || (from < to && x.getRank() == 0))
    refuse("it cannot regroup {0} of shape {1} into {2}", x.elementType, describe(x.shape), type);
  if (from > to)
    return {b.generate(join(x.shape, Dim(from / to)), b.identity(x), [&](Point &point) {
      Scalar bits = toBits(point[0]);
      return fromBits(bits >> convert(point.index(x.getRank()) * to, bits.type), type);
    })};

  ArrayRef<Dim> shape = ArrayRef(x.shape).drop_back();
  Tensor parts = op.getOperand(0, join(shape, Dim(to / from)));
  std::vector<Access> reads;
  for (int64_t part = 0; part < to / from; ++part)
    reads.emplace_back(b.identity(parts)).indices.back() = b.host.getAffineConstantExpr(part);
  return {b.generate(shape, reads, [&](Point &point) {
    Scalar bits = point.constant(0, getBitsType(type, /*isSigned=*/false));
    for (int64_t part = 0; part < to / from; ++part)
      bits = bits | (convert(toBits(point[part]), bits.type) << (part * from));
    return fromBits(bits, type);
  })};
}

} // namespace

Scalar reducePrecision(Scalar x, int64_t exponent, int64_t mantissa) {
  if (exponent < 1 || mantissa < 0)
    refuse("a float cannot have {0} bits of exponent and {1} of mantissa", exponent, mantissa);
  auto type = cast<FloatType>(x.type);
  int64_t fullMantissa = type.getFPMantissaWidth() - 1;
  int64_t fullExponent = type.getWidth() - 1 - fullMantissa;

  Scalar bits = toBits(x);
  if (int64_t dropped = fullMantissa - mantissa; dropped > 0)
    bits = (bits + ((bits >> dropped) & 1) + (llvm::maxUIntN(dropped) >> 1)) >> dropped << dropped;
  if (exponent < fullExponent) {
    int64_t bias = llvm::maxIntN(fullExponent), reach = llvm::maxIntN(exponent);
    Scalar power = (bits >> fullMantissa) & llvm::maxUIntN(fullExponent);
    Scalar zero = bits & llvm::minIntN(type.getWidth());
    Scalar infinity = zero | (llvm::maxUIntN(fullExponent) << fullMantissa);
    bits = where(power > bias + reach, infinity, where(power <= bias - reach, zero, bits));
  }
  return where(isNaN(x), x, bitcast(bits, type));
}

ArrayRef<Formula> getConversionFormulas() {
  using enum Formula::Types;
  static constexpr auto rows = std::to_array<Formula>({
      {"stablehlo.convert", 1, Stored,
       [](const Op &op, ArrayRef<Scalar> x) { return convertExactly(x[0], op.getElementType()); }},
      {"stablehlo.bitcast_convert", 1, Stored, reinterpret},
      {"stablehlo.reduce_precision", 1, Floats,
       [](const Op &op, ArrayRef<Scalar> x) {
         return reducePrecision(x[0], op.getInt("exponent_bits"), op.getInt("mantissa_bits"));
       }},
  });
  return rows;
}

ArrayRef<Handler> getConversionHandlers() {
  static constexpr auto rows =
      std::to_array<Handler>({{"stablehlo.bitcast_convert", importResizingBitcast}});
  return rows;
}

} // namespace ingot::stablehlo
