#include "passes/codegen/math/Decay.h"
#include "passes/codegen/math/Functions.h"
#include "passes/codegen/math/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>
#include <optional>

using namespace mlir;

namespace ingot::mathlib {

static std::optional<double> getConstant(Value value) {
  if (auto broadcast = value.getDefiningOp<vector::BroadcastOp>())
    value = broadcast.getSource();
  APFloat constant(0.0);
  if (!matchPattern(value, m_ConstantFloat(&constant)))
    return std::nullopt;
  return constant.convertToDouble();
}

static Term expandPow(Term x, Term y) {
  std::optional<double> exponent = getConstant(y.getValue());
  return exponent ? powConstant(x, *exponent) : pow(x, y);
}

/// Whether a C library has the function, and can be relied on for it.
static bool suitsLibrary(Operation *op) {
  // A constant power is often a product.
  if (auto power = dyn_cast<math::PowFOp>(op))
    return !getConstant(power.getRhs());
  // ROCm's loses the sign of a zero, and the last digits of the hardest angles in f64.
  if (isa<math::ExpM1Op, math::Log1pOp>(op))
    return false;
  if (isa<math::CosOp, math::SinOp, math::TanOp>(op))
    return !getElementTypeOrSelf(op->getResult(0)).isF64();
  return !isa<math::ClampFOp, math::FPowIOp, math::IPowIOp, math::IsFiniteOp, math::IsInfOp,
              math::IsNaNOp, math::IsNormalOp, math::SincosOp>(op);
}

static Term isNormal(Term x) {
  return isFinite(x) & (abs(x) >= std::ldexp(1.0, 1 - x.getExponentBias()));
}

/// The results of `op` in terms of its operands, or nothing if it stays.
static Terms expand(Operation *op, const Terms &operands) {
  Term x = operands.front(), y = operands.back();
  return llvm::TypeSwitch<Operation *, Terms>(op)
      .Case([&](math::AcosOp) { return Terms{acos(x)}; })
      .Case([&](math::AcoshOp) { return Terms{acosh(x)}; })
      .Case([&](math::AsinOp) { return Terms{asin(x)}; })
      .Case([&](math::AsinhOp) { return Terms{asinh(x)}; })
      .Case([&](math::AtanOp) { return Terms{atan(x)}; })
      .Case([&](math::Atan2Op) { return Terms{atan2(x, y)}; })
      .Case([&](math::AtanhOp) { return Terms{atanh(x)}; })
      .Case([&](math::CbrtOp) { return Terms{cbrt(x)}; })
      .Case([&](math::CeilOp) { return Terms{ceil(x)}; })
      .Case([&](math::ClampFOp) { return Terms{clamp(x, operands[1], operands[2])}; })
      .Case([&](math::CosOp) { return Terms{cos(x)}; })
      .Case([&](math::CoshOp) { return Terms{cosh(x)}; })
      .Case([&](math::ErfOp) { return Terms{erf(x)}; })
      .Case([&](math::ErfcOp) { return Terms{erfc(x)}; })
      .Case([&](math::ExpOp) {
        auto shift = op->getAttrOfType<IntegerAttr>(codegen::kDecayAttr);
        return Terms{shift ? decay(x, static_cast<int>(shift.getInt())) : exp(x)};
      })
      .Case([&](math::Exp2Op) { return Terms{exp2(x)}; })
      .Case([&](math::ExpM1Op) { return Terms{expm1(x)}; })
      .Case([&](math::FloorOp) { return Terms{floor(x)}; })
      .Case([&](math::FmaOp) { return Terms{fma(x, operands[1], operands[2])}; })
      .Case([&](math::FPowIOp) { return Terms{powi(x, y)}; })
      .Case([&](math::IPowIOp) { return Terms{ipow(x, y)}; })
      .Case([&](math::IsFiniteOp) { return Terms{isFinite(x)}; })
      .Case([&](math::IsInfOp) { return Terms{abs(x) == kInfinity}; })
      .Case([&](math::IsNaNOp) { return Terms{isNaN(x)}; })
      .Case([&](math::IsNormalOp) { return Terms{isNormal(x)}; })
      .Case([&](math::LogOp) { return Terms{log(x)}; })
      .Case([&](math::Log10Op) { return Terms{log10(x)}; })
      .Case([&](math::Log1pOp) { return Terms{log1p(x)}; })
      .Case([&](math::Log2Op) { return Terms{log2(x)}; })
      .Case([&](math::PowFOp) { return Terms{expandPow(x, y)}; })
      .Case([&](math::RoundOp) { return Terms{round(x)}; })
      .Case([&](math::RoundEvenOp) { return Terms{roundEven(x)}; })
      .Case([&](math::RsqrtOp) { return Terms{rsqrt(x)}; })
      .Case([&](math::SinOp) { return Terms{sin(x)}; })
      .Case([&](math::SincosOp) { return Terms{sin(x), cos(x)}; })
      .Case([&](math::SinhOp) { return Terms{sinh(x)}; })
      .Case([&](math::TanOp) { return Terms{tan(x)}; })
      .Case([&](math::TanhOp) { return Terms{tanh(x)}; })
      .Case([&](math::TruncOp) { return Terms{trunc(x)}; })
      .Case([&](arith::RemFOp) { return Terms{fmod(x, y)}; })
      .Default([](Operation *) { return Terms(); });
}

static bool isSupported(Type type) {
  if (auto vector = dyn_cast<VectorType>(type); vector && vector.getRank() == 1)
    type = vector.getElementType();
  return type.isF32() || type.isF64() || type.isSignlessInteger();
}

} // namespace ingot::mathlib

namespace ingot::codegen {

#define GEN_PASS_DEF_EXPANDMATHPASS
#include "passes/codegen/math/Passes.h.inc"

namespace {

struct ExpandMathPass : impl::ExpandMathPassBase<ExpandMathPass> {
  using Base::Base;

  void runOnOperation() override {
    getOperation()->walk([&](Operation *op) {
      if (!isa_and_present<math::MathDialect>(op->getDialect()) && !isa<arith::RemFOp>(op))
        return;
      if (!llvm::all_of(op->getOperandTypes(), mathlib::isSupported) ||
          (hasLibrary && mathlib::suitsLibrary(op)))
        return;

      mathlib::Emitter emitter{ImplicitLocOpBuilder(op->getLoc(), op), hasFma, hasRounding};
      mathlib::Terms operands;
      for (Value operand : op->getOperands())
        operands.emplace_back(emitter, operand);
      mathlib::Terms results = mathlib::expand(op, operands);
      if (results.empty())
        return;
      for (auto [old, result] : llvm::zip_equal(op->getResults(), results))
        old.replaceAllUsesWith(result.getValue());
      op->erase();
    });
  }
};

} // namespace
} // namespace ingot::codegen
