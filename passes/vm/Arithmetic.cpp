#include "passes/vm/Arithmetic.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/TypeSwitch.h"

#include <limits>

using namespace mlir;

namespace ingot::vm {
namespace {

using format::Opcode;
using enum format::Opcode;

/// How an op on a narrow type is computed in a wide register.
enum Width : uint8_t {
  /// The wide result is right as it is. Sign extension keeps the unsigned order too.
  Exact,
  Narrowed,
  /// The operands are first extended in that way, and the result is narrowed.
  Signed,
  Unsigned,
};

struct Rule {
  Opcode opcode;
  Width width = Narrowed;
};

const llvm::StringMap<Rule> &getRules() {
  static const llvm::StringMap<Rule> rules = {
      {"arith.addi", {AddI64}},
      {"arith.subi", {SubI64}},
      {"arith.muli", {MulI64}},
      {"arith.divsi", {DivI64, Signed}},
      {"arith.floordivsi", {FloorDivI64, Signed}},
      {"arith.ceildivsi", {CeilDivI64, Signed}},
      {"arith.divui", {DivU64, Unsigned}},
      {"arith.remsi", {RemI64, Signed}},
      {"arith.remui", {RemU64, Unsigned}},
      {"arith.minsi", {MinI64, Signed}},
      {"arith.maxsi", {MaxI64, Signed}},
      {"arith.minui", {MinU64, Exact}},
      {"arith.maxui", {MaxU64, Exact}},
      {"arith.andi", {AndI64, Exact}},
      {"arith.ori", {OrI64, Exact}},
      {"arith.xori", {XorI64, Exact}},
      {"arith.shli", {ShlI64}},
      {"arith.shrsi", {ShrI64, Exact}},
      {"arith.shrui", {ShrU64, Unsigned}},
      {"math.ipowi", {PowI64, Signed}},
      {"math.ctpop", {PopcountI64, Unsigned}},
      {"arith.addf", {AddF32}},
      {"arith.subf", {SubF32}},
      {"arith.mulf", {MulF32}},
      {"arith.divf", {DivF32}},
      {"arith.remf", {RemF32, Exact}},
      {"arith.negf", {NegF32, Exact}},
      {"arith.minimumf", {MinF32, Exact}},
      {"arith.maximumf", {MaxF32, Exact}},
      {"arith.minnumf", {MinNumF32, Exact}},
      {"arith.maxnumf", {MaxNumF32, Exact}},
      {"math.absf", {AbsF32, Exact}},
      {"math.copysign", {CopySignF32, Exact}},
      {"math.floor", {FloorF32, Exact}},
      {"math.ceil", {CeilF32, Exact}},
      {"math.trunc", {TruncF32, Exact}},
      {"math.round", {RoundF32, Exact}},
      {"math.roundeven", {RoundEvenF32, Exact}},
      {"math.fma", {FmaF32}},
      {"math.powf", {PowF32}},
      {"math.sqrt", {SqrtF32}},
      {"math.rsqrt", {RsqrtF32}},
      {"math.cbrt", {CbrtF32}},
      {"math.exp", {ExpF32}},
      {"math.exp2", {Exp2F32}},
      {"math.expm1", {Expm1F32}},
      {"math.log", {LogF32}},
      {"math.log2", {Log2F32}},
      {"math.log10", {Log10F32}},
      {"math.log1p", {Log1pF32}},
      {"math.sin", {SinF32}},
      {"math.cos", {CosF32}},
      {"math.tan", {TanF32}},
      {"math.asin", {AsinF32}},
      {"math.acos", {AcosF32}},
      {"math.atan", {AtanF32}},
      {"math.atan2", {Atan2F32}},
      {"math.sinh", {SinhF32}},
      {"math.cosh", {CoshF32}},
      {"math.tanh", {TanhF32}},
      {"math.asinh", {AsinhF32}},
      {"math.acosh", {AcoshF32}},
      {"math.atanh", {AtanhF32}},
      {"math.erf", {ErfF32}},
      {"math.erfc", {ErfcF32}},
  };
  return rules;
}

Value lowerConstant(Emitter &b, arith::ConstantOp op) {
  auto widen = [&](Attribute element) -> TypedAttr {
    if (auto real = dyn_cast<FloatAttr>(element))
      return b.getFloatAttr(getRegisterType(real.getType()), real.getValueAsDouble());
    APInt value = cast<IntegerAttr>(element).getValue();
    return b.getI64IntegerAttr(value.getBitWidth() == 1 ? value.isOne() : value.getSExtValue());
  };
  if (isa<IntegerAttr, FloatAttr>(op.getValue()))
    return b.constant(widen(op.getValue()));
  auto dense = dyn_cast<DenseElementsAttr>(op.getValue());
  if (!dense)
    return {};
  SmallVector<Attribute> lanes(llvm::map_range(dense.getValues<Attribute>(), widen));
  return b.constant(DenseElementsAttr::get(cast<VectorType>(getRegisterType(op.getType())), lanes));
}

Value logicalNot(Emitter &b, Value x) { return b.compute(XorI64, {x, b.integer(1)}); }

Value compare(Emitter &b, arith::CmpIPredicate predicate, Type type, Value x, Value y) {
  using enum arith::CmpIPredicate;
  if (llvm::is_contained({sgt, sge, ugt, uge}, predicate))
    std::swap(x, y);
  if (predicate == eq || predicate == ne)
    return b.compute(predicate == eq ? EqI64 : NeI64, {x, y});
  bool isStrict = llvm::is_contained({slt, sgt, ult, ugt}, predicate);
  if (llvm::is_contained({ult, ule, ugt, uge}, predicate))
    return b.compute(isStrict ? LtU64 : LeU64, {x, y});
  return b.compute(isStrict ? LtI64 : LeI64, {b.asSigned(x, type), b.asSigned(y, type)});
}

Value compare(Emitter &b, arith::CmpFPredicate predicate, Type type, Value x, Value y) {
  using enum arith::CmpFPredicate;
  auto test = [&](Opcode opcode, Value lhs, Value rhs) {
    return b.compute(forFloat(opcode, type), {lhs, rhs});
  };
  auto differ = [&] { return b.compute(OrI64, {test(LtF32, x, y), test(LtF32, y, x)}); };
  // clang-format off
  switch (predicate) {
  case OEQ: return test(EqF32, x, y);
  case OLT: return test(LtF32, x, y);
  case OLE: return test(LeF32, x, y);
  case OGT: return test(LtF32, y, x);
  case OGE: return test(LeF32, y, x);
  case ONE: return differ();
  case ORD: return logicalNot(b, test(UnorderedF32, x, y));
  case UEQ: return logicalNot(b, differ());
  case ULT: return logicalNot(b, test(LeF32, y, x));
  case ULE: return logicalNot(b, test(LtF32, y, x));
  case UGT: return logicalNot(b, test(LeF32, x, y));
  case UGE: return logicalNot(b, test(LtF32, x, y));
  case UNE: return logicalNot(b, test(EqF32, x, y));
  case UNO: return test(UnorderedF32, x, y);
  case AlwaysFalse: return b.integer(0);
  case AlwaysTrue: return b.integer(1);
  }
  // clang-format on
  return {};
}

Value divideUnsignedUp(Emitter &b, Value x, Value y) {
  Value inexact = b.compute(NeI64, {b.compute(RemU64, {x, y}), b.integer(0)});
  return b.compute(AddI64, {b.compute(DivU64, {x, y}), inexact});
}

/// The bits of the product from the width of `type` up, given operands extended to 64 bits.
Value multiplyHigh(Emitter &b, Value x, Value y, Type type, bool isSigned) {
  Value high = b.compute(MulHighU64, {x, y});
  if (isSigned)
    for (auto [factor, other] : {std::pair(x, y), std::pair(y, x)}) {
      Value ifNegative = b.compute(ShrI64, {factor, b.integer(63)});
      high = b.compute(SubI64, {high, b.compute(AndI64, {ifNegative, other})});
    }
  unsigned width = getWidth(type);
  if (width == 64)
    return high;
  Value low = b.compute(ShrU64, {b.compute(MulI64, {x, y}), b.integer(width)});
  high = b.compute(ShlI64, {high, b.integer(64 - width)});
  return b.narrow(b.compute(OrI64, {high, low}), type);
}

Value convertFloat(Emitter &b, Value x, Type from, Type to) {
  if (to.isF64())
    return from.isF64() ? x : b.compute(ExtendF32, x);
  // Rounding to nearest twice would be wrong beside a tie.
  if (from.isF64())
    x = b.compute(to.isF32() ? NarrowF64 : NarrowToOddF64, x);
  return b.narrow(x, to);
}

Value convertInteger(Emitter &b, Value x, Opcode forF32, Type to) {
  Type via = to.isF32() ? to : b.getF64Type();
  return convertFloat(b, b.compute(forFloat(forF32, via), x), via, to);
}

/// Lowers an op with one result that takes more than a row of the table of rules.
Value lowerComposite(Emitter &b, Operation *op, ValueRange operands) {
  Type from = getElementTypeOrSelf(op->getOperand(0));
  Type to = getElementTypeOrSelf(op->getResult(0));
  Value x = operands.front(), y = operands.back();
  auto magnitude = [&] { return b.compute(forFloat(AbsF32, from), x); };
  auto infinity = [&] { return b.real(from, std::numeric_limits<double>::infinity()); };
  auto isFinite = [&] { return b.compute(forFloat(LtF32, from), {magnitude(), infinity()}); };
  auto resize = [&](Value extended) {
    return getWidth(to) > getWidth(from) ? extended : b.narrow(x, to);
  };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](arith::SelectOp) { return b.select(x, operands[1], y); })
      .Case<arith::CmpIOp, arith::CmpFOp>(
          [&](auto cmp) { return compare(b, cmp.getPredicate(), from, x, y); })
      .Case([&](arith::CeilDivUIOp) {
        return b.narrow(divideUnsignedUp(b, b.asUnsigned(x, to), b.asUnsigned(y, to)), to);
      })
      .Case<arith::ExtSIOp, arith::TruncIOp, arith::IndexCastOp>(
          [&](auto) { return resize(b.asSigned(x, from)); })
      .Case<arith::ExtUIOp, arith::IndexCastUIOp>(
          [&](auto) { return resize(b.asUnsigned(x, from)); })
      .Case([&](arith::ExtFOp) { return to.isF32() ? x : convertFloat(b, x, from, to); })
      .Case([&](arith::TruncFOp truncate) {
        std::optional<arith::RoundingMode> mode = truncate.getRoundingmode();
        bool isNearest = !mode || mode == arith::RoundingMode::to_nearest_even;
        return isNearest ? convertFloat(b, x, from, to) : Value();
      })
      .Case([&](arith::SIToFPOp) {
        return convertInteger(b, b.asSigned(x, from), FromSignedF32, to);
      })
      .Case([&](arith::UIToFPOp) {
        return convertInteger(b, b.asUnsigned(x, from), FromUnsignedF32, to);
      })
      .Case<arith::FPToSIOp, arith::FPToUIOp>([&](auto) {
        Opcode opcode = isa<arith::FPToSIOp>(op) ? ToSignedF32 : ToUnsignedF32;
        return b.narrow(b.compute(forFloat(opcode, from), x), to);
      })
      .Case([&](arith::BitcastOp) { return b.fromBits(b.toBits(x, from), to); })
      .Case([&](math::AbsIOp) {
        return b.narrow(b.compute(MaxI64, {x, b.compute(SubI64, {b.integer(0), x})}), to);
      })
      .Case([&](math::CountLeadingZerosOp) {
        Value zeros = b.compute(ClzI64, b.asUnsigned(x, to));
        return b.narrow(b.compute(SubI64, {zeros, b.integer(64 - getWidth(to))}), to);
      })
      .Case([&](math::CountTrailingZerosOp) {
        return b.narrow(b.compute(MinI64, {b.compute(CtzI64, x), b.integer(getWidth(to))}), to);
      })
      .Case([&](math::FPowIOp power) {
        // An f32 exponent would lose the parity of a large integer.
        Type f64 = b.getF64Type();
        Value exponent = b.asSigned(y, getElementTypeOrSelf(power.getRhs()));
        Value result =
            b.compute(PowF64, {convertFloat(b, x, to, f64), b.compute(FromSignedF64, exponent)});
        return convertFloat(b, result, f64, to);
      })
      .Case([&](math::ClampFOp) {
        return b.compute(forFloat(MaxF32, to),
                         {b.compute(forFloat(MinF32, to), {x, y}), operands[1]});
      })
      .Case([&](math::IsNaNOp) { return b.compute(forFloat(UnorderedF32, from), {x, x}); })
      .Case([&](math::IsInfOp) {
        return b.compute(forFloat(EqF32, from), {magnitude(), infinity()});
      })
      .Case([&](math::IsFiniteOp) { return isFinite(); })
      .Case([&](math::IsNormalOp) {
        APFloat least = APFloat::getSmallestNormalized(cast<FloatType>(from).getFloatSemantics());
        Value isLarge =
            b.compute(forFloat(LeF32, from), {b.real(from, least.convertToDouble()), magnitude()});
        return b.compute(AndI64, {isLarge, isFinite()});
      })
      .Default(Value());
}

SmallVector<Value, 2> lowerPair(Emitter &b, Operation *op, Type type, ValueRange operands) {
  Value x = operands.front(), y = operands.back();
  if (isa<math::SincosOp>(op))
    return {applyByName(b, "math.sin", type, x), applyByName(b, "math.cos", type, x)};
  if (isa<arith::AddUIExtendedOp>(op)) {
    Value sum = applyByName(b, "arith.addi", type, operands);
    return {sum, b.compute(LtU64, {sum, x})};
  }
  bool isSigned = isa<arith::MulSIExtendedOp>(op);
  if (!isSigned && !isa<arith::MulUIExtendedOp>(op))
    return {};
  auto extend = [&](Value v) { return isSigned ? b.asSigned(v, type) : b.asUnsigned(v, type); };
  x = extend(x);
  y = extend(y);
  return {applyByName(b, "arith.muli", type, operands), multiplyHigh(b, x, y, type, isSigned)};
}

} // namespace

Value applyByName(Emitter &b, StringRef name, Type type, ValueRange operands) {
  auto found = getRules().find(name);
  if (found == getRules().end())
    return {};
  Rule rule = found->second;
  auto extended = llvm::map_to_vector(operands, [&](Value value) {
    return rule.width == Signed     ? b.asSigned(value, type)
           : rule.width == Unsigned ? b.asUnsigned(value, type)
                                    : value;
  });
  Value result = b.compute(forFloat(rule.opcode, type), extended);
  return rule.width == Exact ? result : b.narrow(result, type);
}

SmallVector<Value, 2> lowerArithmetic(Emitter &b, Operation *op, ValueRange operands) {
  Type type = getElementTypeOrSelf(op->getResult(0));
  if (op->getNumResults() == 2)
    return lowerPair(b, op, type, operands);
  Value result;
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    result = lowerConstant(b, constant);
  else
    result = applyByName(b, op->getName().getStringRef(), type, operands);
  if (!result && !operands.empty())
    result = lowerComposite(b, op, operands);
  if (!result)
    return {};
  auto vector = dyn_cast<VectorType>(op->getResult(0).getType());
  return {b.splat(result, vector ? vector.getNumElements() : 0)};
}

} // namespace ingot::vm
