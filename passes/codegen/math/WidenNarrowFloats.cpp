#include "passes/codegen/math/DoubleWord.h"
#include "passes/codegen/math/Passes.h"
#include "passes/codegen/math/Term.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

#include <cmath>

using namespace mlir;

namespace ingot::mathlib {

static bool isNarrow(Type type) {
  return isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(type));
}

static Term extendHalf(Term bits) {
  Term shifted = (bits & 0x7fff) << 13;
  // Multiplying changes the exponent's bias and normalises a subnormal number in one step.
  Term finite = toBits(fromBits(shifted) * 0x1p112);
  Term magnitude = select((bits & 0x7c00) == 0x7c00, shifted | 0x7f800000, finite);
  return fromBits(magnitude | ((bits & 0x8000) << 16));
}

static Term extendByte(Term bits, FloatType format) {
  const llvm::fltSemantics &semantics = format.getFloatSemantics();
  int fraction = static_cast<int>(format.getFPMantissaWidth()) - 1;
  int bias = 1 - APFloat::semanticsMinExponent(semantics);
  int64_t largest = APFloat::getLargest(semantics).bitcastToAPInt().getSExtValue();
  Term magnitude = bits & 0x7f;
  Term x = toBits(fromBits(magnitude << (23 - fraction)) * std::ldexp(1.0, 127 - bias));
  // A format with no pattern above its largest number spends -0 on NaN.
  x = select(largest == 0x7f ? bits == 0x80 : magnitude > largest, 0x7fc00000, x);
  if (APFloat::semanticsHasInf(semantics))
    x = select(magnitude == largest + 1, 0x7f800000, x);
  return fromBits(x | ((bits & 0x80) << 24));
}

/// Floats of eight bits only ever come from a byte and go to f32.
static void widenByte(arith::ExtFOp op, arith::BitcastOp byte) {
  Emitter emitter{ImplicitLocOpBuilder(op.getLoc(), op)};
  Term bits = zeroExtend({emitter, byte.getIn()}, 32);
  op.replaceAllUsesWith(
      extendByte(bits, cast<FloatType>(getElementTypeOrSelf(byte.getType()))).getValue());
  op.erase();
  if (byte.use_empty())
    byte.erase();
}

/// Drops the low `count` bits of a float's encoding, rounding to nearest even.
static Term roundOffBits(Term bits, int count) {
  Term lastKept = shiftRightUnsigned(bits, count) & 1;
  return shiftRightUnsigned(bits + ((1 << (count - 1)) - 1) + lastKept, count);
}

static Term roundToHalfBits(Term x) {
  Term a = abs(x);
  Term normal = atMost(roundOffBits(toBits(a) - (112 << 23), 13), 0x7c00);
  // The last place of 1/2 in f32 is worth the smallest f16.
  Term subnormal = toBits(a + 0.5) - toBits(a.like(0.5));
  Term magnitude = select(isNaN(x), 0x7e00, select(a < 0x1p-14, subnormal, normal));
  return magnitude | ((toBits(x) >> 16) & 0x8000);
}

static Term extendToSingle(Term x, bool hasHalfConversion) {
  bool isHalf = x.getElementType().isF16();
  if (isHalf && hasHalfConversion)
    return convert(x, x.getBuilder().getF32Type());
  Term bits = zeroExtend(toBits(x), 32);
  return isHalf ? extendHalf(bits) : fromBits(bits << 16);
}

static Term roundToNarrow(Term x, Type element, bool hasHalfConversion) {
  if (x.isDouble()) {
    Term single = convert(x, x.getBuilder().getF32Type());
    // Only the error's sign matters, and its size could underflow in f32.
    Term error = x - toDouble(single);
    Term direction = select(error > 0, 1, select(error < 0, -1, single.like(0)));
    x = roundToOdd({single, direction});
  }
  if (element.isF16() && hasHalfConversion)
    return convert(x, element);
  Term bits =
      element.isF16() ? roundToHalfBits(x) : select(isNaN(x), 0x7fc0, roundOffBits(toBits(x), 16));
  return bitcast(toInteger(bits, 16), element);
}

/// Whether `op` looks at the values of narrow floats, as opposed to moving them.
static bool computesOnNarrowFloats(Operation *op) {
  bool computes = isa<vector::FMAOp, vector::ReductionOp>(op) ||
                  (isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
                   !isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op));
  return computes && (llvm::any_of(op->getOperandTypes(), isNarrow) ||
                      llvm::any_of(op->getResultTypes(), isNarrow));
}

static void widen(Operation *op, bool hasHalfConversion) {
  Emitter emitter{ImplicitLocOpBuilder(op->getLoc(), op)};
  ImplicitLocOpBuilder &b = emitter.builder;

  // A subnormal f16 is a normal f32.
  if (isa<math::IsNormalOp>(op)) {
    Term x(emitter, op->getOperand(0));
    Term exponent = (toBits(x) & 0x7fff) >> x.getFractionBits();
    op->getResult(0).replaceAllUsesWith(
        ((exponent > 0) & (exponent <= 2 * x.getExponentBias())).getValue());
    return op->erase();
  }

  for (OpOperand &operand : op->getOpOperands())
    if (isNarrow(operand.get().getType()))
      operand.set(extendToSingle({emitter, operand.get()}, hasHalfConversion).getValue());

  if (isa<arith::ExtFOp, arith::TruncFOp>(op)) {
    Term x(emitter, op->getOperand(0));
    Type element = getElementTypeOrSelf(op->getResult(0));
    Term result =
        isNarrow(element) ? roundToNarrow(x, element, hasHalfConversion) : convert(x, element);
    op->getResult(0).replaceAllUsesWith(result.getValue());
    return op->erase();
  }

  // A wide integer would be rounded twice on its way through f32.
  bool needsDouble =
      isa<arith::SIToFPOp, arith::UIToFPOp>(op) && Term(emitter, op->getOperand(0)).getWidth() > 24;
  b.setInsertionPointAfter(op);
  for (Value result : op->getResults()) {
    if (!isNarrow(result.getType()))
      continue;
    Term wide(emitter, result);
    Type element = wide.getElementType();
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(result.getUses()));
    result.setType(wide.getTypeWith(needsDouble ? b.getF64Type() : b.getF32Type()));
    Value narrow = roundToNarrow(wide, element, hasHalfConversion).getValue();
    for (OpOperand *use : uses)
      use->set(narrow);
  }
}

} // namespace ingot::mathlib

namespace ingot::codegen {

#define GEN_PASS_DEF_WIDENNARROWFLOATSPASS
#include "passes/codegen/math/Passes.h.inc"

namespace {

struct WidenNarrowFloatsPass : impl::WidenNarrowFloatsPassBase<WidenNarrowFloatsPass> {
  using Base::Base;

  void runOnOperation() override {
    getOperation()->walk([&](Operation *op) {
      auto byte =
          isa<arith::ExtFOp>(op) ? op->getOperand(0).getDefiningOp<arith::BitcastOp>() : nullptr;
      if (byte && getElementTypeOrSelf(byte.getType()).isFloat(8))
        mathlib::widenByte(cast<arith::ExtFOp>(op), byte);
      else if (mathlib::computesOnNarrowFloats(op))
        mathlib::widen(op, hasHalfConversion);
    });
  }
};

} // namespace
} // namespace ingot::codegen
