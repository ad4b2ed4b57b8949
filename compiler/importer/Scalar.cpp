#include "compiler/importer/Scalar.h"

#include "compiler/importer/ElementTypes.h"
#include "compiler/importer/ImportError.h"
#include "compiler/importer/NarrowTypes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <utility>

using namespace mlir;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

namespace ingot::importer {

static std::pair<Scalar, Scalar> matchTypes(const Operand &a, const Operand &b) {
  const Scalar &typed = a.getScalar() ? *a.getScalar() : *b.getScalar();
  std::pair pair(a.buildLike(typed), b.buildLike(typed));
  if (pair.first.type != pair.second.type)
    refuse("its inputs have the element types {0} and {1}; add a Cast to make them the same",
           pair.first.type, pair.second.type);
  return pair;
}

template <typename FloatOp, typename SignedOp, typename UnsignedOp = SignedOp>
static Scalar buildBinary(const Operand &a, const Operand &b) {
  auto [x, y] = matchTypes(a, b);
  if (x.isFloat())
    return x.template apply<FloatOp>(y);
  return isUnsigned(x.type) ? x.template apply<UnsignedOp>(y) : x.template apply<SignedOp>(y);
}

template <typename Op>
static Scalar buildBitwise(const Operand &a, const Operand &b) {
  auto [x, y] = matchTypes(a, b);
  return x.template apply<Op>(y);
}

static Scalar compare(const Operand &a, const Operand &b, CmpFPredicate ifFloat,
                      CmpIPredicate ifSigned, CmpIPredicate ifUnsigned) {
  auto [x, y] = matchTypes(a, b);
  ImplicitLocOpBuilder &builder = *x.builder;
  CmpIPredicate ifInteger = isUnsigned(x.type) ? ifUnsigned : ifSigned;
  Value result = x.isFloat() ? builder.createOrFold<arith::CmpFOp>(ifFloat, x.value, y.value)
                             : builder.createOrFold<arith::CmpIOp>(ifInteger, x.value, y.value);
  return {result, builder.getI1Type(), &builder};
}

Scalar Operand::build(ImplicitLocOpBuilder &builder, Type type) const {
  if (const Scalar *scalar = getScalar())
    return *scalar;
  if (isNarrow(type))
    return encodeNarrow(build(builder, builder.getF32Type()), type);
  const auto *integer = std::get_if<int64_t>(&content);
  TypedAttr attribute;
  if (type.isFloat()) {
    attribute = builder.getFloatAttr(type, integer ? double(*integer) : std::get<double>(content));
  } else {
    APInt bits(64, integer ? *integer : int64_t(std::get<double>(content)));
    attribute = builder.getIntegerAttr(
        getStorageType(type), type.isIndex() ? bits : bits.trunc(type.getIntOrFloatBitWidth()));
  }
  return {arith::ConstantOp::create(builder, attribute), type, &builder};
}

Scalar operator+(Operand a, Operand b) { return buildBinary<arith::AddFOp, arith::AddIOp>(a, b); }
Scalar operator-(Operand a, Operand b) { return buildBinary<arith::SubFOp, arith::SubIOp>(a, b); }
Scalar operator*(Operand a, Operand b) { return buildBinary<arith::MulFOp, arith::MulIOp>(a, b); }

Scalar operator/(Operand a, Operand b) {
  return buildBinary<arith::DivFOp, arith::DivSIOp, arith::DivUIOp>(a, b);
}

Scalar operator%(Operand a, Operand b) {
  return buildBinary<arith::RemFOp, arith::RemSIOp, arith::RemUIOp>(a, b);
}

Scalar operator&(Operand a, Operand b) { return buildBitwise<arith::AndIOp>(a, b); }
Scalar operator|(Operand a, Operand b) { return buildBitwise<arith::OrIOp>(a, b); }
Scalar operator^(Operand a, Operand b) { return buildBitwise<arith::XOrIOp>(a, b); }
Scalar operator<<(Scalar x, Operand count) { return buildBitwise<arith::ShLIOp>(x, count); }

Scalar operator>>(Scalar x, Operand count) {
  return isUnsigned(x.type) ? buildBitwise<arith::ShRUIOp>(x, count)
                            : buildBitwise<arith::ShRSIOp>(x, count);
}

Scalar operator-(Scalar x) { return x.isFloat() ? x.apply<arith::NegFOp>() : 0 - x; }
Scalar operator~(Scalar x) { return x ^ -1; }

Scalar equal(Operand a, Operand b) {
  return compare(a, b, CmpFPredicate::OEQ, CmpIPredicate::eq, CmpIPredicate::eq);
}

Scalar notEqual(Operand a, Operand b) {
  return compare(a, b, CmpFPredicate::UNE, CmpIPredicate::ne, CmpIPredicate::ne);
}

Scalar operator<(Operand a, Operand b) {
  return compare(a, b, CmpFPredicate::OLT, CmpIPredicate::slt, CmpIPredicate::ult);
}

Scalar operator<=(Operand a, Operand b) {
  return compare(a, b, CmpFPredicate::OLE, CmpIPredicate::sle, CmpIPredicate::ule);
}

Scalar minimum(Operand a, Operand b) {
  return buildBinary<arith::MinimumFOp, arith::MinSIOp, arith::MinUIOp>(a, b);
}

Scalar maximum(Operand a, Operand b) {
  return buildBinary<arith::MaximumFOp, arith::MaxSIOp, arith::MaxUIOp>(a, b);
}

Scalar where(Scalar condition, Operand ifTrue, Operand ifFalse) {
  auto [x, y] = matchTypes(ifTrue, ifFalse);
  return {x.builder->createOrFold<arith::SelectOp>(condition.value, x.value, y.value), x.type,
          x.builder};
}

Scalar abs(Scalar x) {
  if (x.isFloat())
    return x.apply<math::AbsFOp>();
  return isUnsigned(x.type) ? x : maximum(x, -x);
}

Scalar isNaN(Scalar x) {
  return compare(x, x, CmpFPredicate::UNO, CmpIPredicate::ne, CmpIPredicate::ne);
}

Scalar exp(Scalar x) { return x.apply<math::ExpOp>(); }
Scalar log(Scalar x) { return x.apply<math::LogOp>(); }
Scalar pow(Scalar x, Operand exponent) { return x.apply<math::PowFOp>(exponent.buildLike(x)); }
Scalar sqrt(Scalar x) { return x.apply<math::SqrtOp>(); }
Scalar tanh(Scalar x) { return x.apply<math::TanhOp>(); }
Scalar sin(Scalar x) { return x.apply<math::SinOp>(); }
Scalar cos(Scalar x) { return x.apply<math::CosOp>(); }
Scalar floor(Scalar x) { return x.apply<math::FloorOp>(); }
Scalar ceil(Scalar x) { return x.apply<math::CeilOp>(); }
Scalar roundEven(Scalar x) { return x.apply<math::RoundEvenOp>(); }

template <typename Op>
static Scalar buildCast(Scalar x, Type type) {
  return {x.builder->createOrFold<Op>(getStorageType(type), x.value), type, x.builder};
}

Scalar convert(Scalar x, Type type) {
  if (haveSameBits(x.type, type))
    return {x.value, type, x.builder};
  if (isNarrow(x.type))
    return convert(decodeNarrow(x), type);
  if (isNarrow(type))
    return encodeNarrow(x, type);
  if (isBool(type))
    return notEqual(x, 0);
  if (x.type.isIndex() || type.isIndex()) {
    Type i64 = x.builder->getI64Type();
    return type.isIndex() ? buildCast<arith::IndexCastOp>(convert(x, i64), type)
                          : convert(buildCast<arith::IndexCastOp>(x, i64), type);
  }

  unsigned from = x.type.getIntOrFloatBitWidth(), to = type.getIntOrFloatBitWidth();
  if (x.isFloat() && type.isFloat()) {
    if (from == to)
      return convert(widen(x), type);
    return from < to ? buildCast<arith::ExtFOp>(x, type) : buildCast<arith::TruncFOp>(x, type);
  }
  if (x.isFloat())
    return isUnsigned(type) ? buildCast<arith::FPToUIOp>(x, type)
                            : buildCast<arith::FPToSIOp>(x, type);
  if (type.isFloat())
    return isUnsigned(x.type) ? buildCast<arith::UIToFPOp>(x, type)
                              : buildCast<arith::SIToFPOp>(x, type);
  if (from > to)
    return buildCast<arith::TruncIOp>(x, type);
  return isUnsigned(x.type) ? buildCast<arith::ExtUIOp>(x, type)
                            : buildCast<arith::ExtSIOp>(x, type);
}

Scalar bitcast(Scalar x, Type type) { return buildCast<arith::BitcastOp>(x, type); }

Scalar widen(Scalar x) { return convert(x, getComputeType(x.type)); }

} // namespace ingot::importer
