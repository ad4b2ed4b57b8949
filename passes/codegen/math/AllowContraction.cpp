#include "passes/codegen/math/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace ingot::codegen {

#define GEN_PASS_DEF_ALLOWCONTRACTIONPASS
#include "passes/codegen/math/Passes.h.inc"

namespace {

struct AllowContractionPass : impl::AllowContractionPassBase<AllowContractionPass> {
  void runOnOperation() override {
    auto none = arith::FastMathFlagsAttr::get(&getContext(), arith::FastMathFlags::none);
    auto contract = arith::FastMathFlagsAttr::get(&getContext(), arith::FastMathFlags::contract);
    getOperation()->walk([&](arith::ArithFastMathInterface op) {
      bool fuses = isa<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op);
      op->setAttr(op.getFastMathAttrName(), fuses ? contract : none);
    });
  }
};

} // namespace
} // namespace ingot::codegen
