#include "dialects/HAL/HALOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "passes/codegen/gpu/Passes.h"

#include <numbers>

using namespace mlir;

namespace ingot::codegen {

#define GEN_PASS_DEF_APPROXIMATEFORHALVESPASS
#include "passes/codegen/gpu/Passes.h.inc"

namespace {

bool storesOnlyHalves(func::FuncOp function) {
  return llvm::all_of(function.getArguments(), [](Value binding) {
    return isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(binding)) ||
           llvm::none_of(binding.getUsers(), [&](Operation *user) {
             return hasEffect<MemoryEffects::Write>(user, binding);
           });
  });
}

/// Whether `value` is `1 + exp(x)`, whose reciprocal is never too large.
bool isLogisticDivisor(Value value) {
  auto sum = value.getDefiningOp<arith::AddFOp>();
  return sum &&
         llvm::any_of(sum.getOperands(), [](Value x) { return matchPattern(x, m_OneFloat()); }) &&
         llvm::any_of(sum.getOperands(), [](Value x) { return x.getDefiningOp<math::Exp2Op>(); });
}

void approximate(math::ExpOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  TypedAttr factor = b.getF32FloatAttr(std::numbers::log2e_v<float>);
  if (auto lanes = dyn_cast<VectorType>(op.getType()))
    factor = DenseElementsAttr::get(lanes, Attribute(factor));
  Value exponent = arith::MulFOp::create(b, op.getOperand(), arith::ConstantOp::create(b, factor));
  op.replaceAllUsesWith(math::Exp2Op::create(b, exponent, arith::FastMathFlags::afn).getResult());
  op.erase();
}

struct ApproximateForHalvesPass : impl::ApproximateForHalvesPassBase<ApproximateForHalvesPass> {
  void runOnOperation() override {
    for (func::FuncOp function : getOperation().getOps<func::FuncOp>()) {
      if (!storesOnlyHalves(function))
        continue;
      function.walk([](Operation *op) {
        if (auto exp = dyn_cast<math::ExpOp>(op);
            exp && getElementTypeOrSelf(exp.getType()).isF32())
          approximate(exp);
        else if (auto quotient = dyn_cast<arith::DivFOp>(op);
                 quotient && isLogisticDivisor(quotient.getRhs()))
          quotient.setFastmath(arith::FastMathFlags::afn);
      });
    }
  }
};

} // namespace
} // namespace ingot::codegen
