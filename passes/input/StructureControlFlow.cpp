#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/RegionUtils.h"
#include "passes/input/Dialects.h"
#include "passes/input/Passes.h"

using namespace mlir;

namespace ingot::input {

#define GEN_PASS_DEF_STRUCTURECONTROLFLOWPASS
#include "passes/input/Passes.h.inc"

namespace {

/// A path that never uses a value must still give one. This takes the cheapest.
struct Lifting : ControlFlowToSCFTransformation {
  Value getUndefValue(Location loc, OpBuilder &builder, Type type) override {
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (!tensor)
      return arith::ConstantOp::create(builder, loc, builder.getZeroAttr(type));
    SmallVector<Value> dims(tensor.getNumDynamicDims(),
                            arith::ConstantIndexOp::create(builder, loc, 0));
    return tensor::EmptyOp::create(builder, loc, tensor, dims);
  }

  FailureOr<Operation *> createUnreachableTerminator(Location loc, OpBuilder &, Region &) override {
    return emitError(loc) << "this loop never ends, so a call could not return";
  }
};

/// Moves the cases into the default region, as a chain of tests.
void chainCases(scf::IndexSwitchOp op) {
  OpBuilder builder(op);
  Location loc = op.getLoc();
  Region &rest = op.getDefaultRegion();
  for (auto [value, body] : llvm::reverse(llvm::zip_equal(op.getCases(), op.getCaseRegions()))) {
    Region otherwise;
    otherwise.takeBody(rest);
    builder.createBlock(&rest);
    Value matches = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq, op.getArg(),
                                          arith::ConstantIndexOp::create(builder, loc, value));
    auto branch = scf::IfOp::create(builder, loc, op.getResultTypes(), matches);
    branch.getThenRegion().takeBody(body);
    branch.getElseRegion().takeBody(otherwise);
    scf::YieldOp::create(builder, loc, branch.getResults());
  }
}

void replaceWithBody(Operation *op, Block &body) {
  IRRewriter rewriter(op);
  Operation *yield = body.getTerminator();
  rewriter.inlineBlockBefore(&body, op);
  rewriter.replaceOp(op, yield->getOperands());
  rewriter.eraseOp(yield);
}

struct StructureControlFlowPass : impl::StructureControlFlowPassBase<StructureControlFlowPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    WalkResult lifted = getOperation().walk([&](Region *region) -> WalkResult {
      if (region->empty() || region->hasOneBlock())
        return WalkResult::advance();
      (void)eraseUnreachableBlocks(rewriter, *region);
      Lifting lifting;
      DominanceInfo dominance;
      return LogicalResult(transformCFGToSCF(*region, lifting, dominance));
    });
    if (lifted.wasInterrupted())
      return signalPassFailure();

    getOperation().walk([](Operation *op) {
      if (auto choice = dyn_cast<scf::IndexSwitchOp>(op)) {
        chainCases(choice);
        replaceWithBody(op, choice.getDefaultBlock());
      } else if (isa<scf::ExecuteRegionOp>(op) && op->getRegion(0).hasOneBlock()) {
        replaceWithBody(op, op->getRegion(0).front());
      }
    });
  }
};

} // namespace
} // namespace ingot::input
