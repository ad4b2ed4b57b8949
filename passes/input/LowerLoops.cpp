#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/Transforms/Transforms.h"
#include "passes/input/Dialects.h"
#include "passes/input/Passes.h"
#include "passes/structure/Programs.h"

using namespace mlir;

namespace ingot::input {

#define GEN_PASS_DEF_LOWERLOOPSPASS
#include "passes/input/Passes.h.inc"

namespace {

/// The host runs the iterations in turn; each one's kernels are what runs in parallel.
void lower(scf::ForallOp op, RewriterBase &rewriter) {
  auto buildBody = [&](OpBuilder &builder, Location loc, ValueRange indices, ValueRange carried) {
    IRMapping mapping;
    mapping.map(op.getInductionVars(), indices);
    mapping.map(op.getRegionIterArgs(), carried);
    for (Operation &step : op.getBody()->without_terminator())
      builder.clone(step, mapping);
    scf::ValueVector updated(carried.begin(), carried.end());
    for (auto write : op.getTerminator().getBody()->getOps<tensor::ParallelInsertSliceOp>()) {
      auto map = [&](ValueRange values) {
        return llvm::map_to_vector(values,
                                   [&](Value value) { return mapping.lookupOrDefault(value); });
      };
      Value &tensor = updated[cast<BlockArgument>(write.getDest()).getArgNumber() - op.getRank()];
      tensor = tensor::InsertSliceOp::create(
          builder, loc, mapping.lookupOrDefault(write.getSource()), tensor,
          getMixedValues(write.getStaticOffsets(), map(write.getOffsets()), builder),
          getMixedValues(write.getStaticSizes(), map(write.getSizes()), builder),
          getMixedValues(write.getStaticStrides(), map(write.getStrides()), builder));
    }
    return updated;
  };
  SmallVector<Value> begins = op.getLowerBound(rewriter);
  SmallVector<Value> ends = op.getUpperBound(rewriter);
  scf::LoopNest nest = scf::buildLoopNest(rewriter, op.getLoc(), begins, ends, op.getStep(rewriter),
                                          op.getOutputs(), buildBody);
  rewriter.replaceOp(op, nest.results);
}

/// Widens the counter of a narrow unsigned loop, so that it can be compared as signed.
void makeSigned(scf::ForOp op, OpBuilder &builder) {
  Value counter = op.getInductionVar();
  Type narrow = counter.getType();
  Type wide = builder.getI64Type();
  if (!op.getUnsignedCmp() || narrow.isIndex() || narrow == wide)
    return;
  for (OpOperand &bound : op->getOpOperands().take_front(op.getNumControlOperands()))
    bound.set(arith::ExtUIOp::create(builder, op.getLoc(), wide, bound.get()));
  op.setUnsignedCmp(false);
  counter.setType(wide);
  auto body = OpBuilder::atBlockBegin(op.getBody());
  auto narrowed = arith::TruncIOp::create(body, op.getLoc(), narrow, counter);
  counter.replaceAllUsesExcept(narrowed, narrowed);
}

/// A step that is not positive would never end the loop. A kernel cannot fail, so it steps by 1.
void guardStep(scf::ForOp op, OpBuilder &builder) {
  Location loc = op.getLoc();
  Value step = op.getStep();
  if (getConstantIntValue(step).value_or(0) > 0)
    return;
  Value one = arith::ConstantOp::create(builder, loc, builder.getIntegerAttr(step.getType(), 1));
  for (Operation *parent = op; parent; parent = parent->getParentOp()) {
    if (isa<linalg::LinalgDialect, tensor::TensorDialect>(parent->getDialect())) {
      op.setStep(arith::MaxSIOp::create(builder, loc, step, one));
      return;
    }
  }
  Value advances = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::sge, step, one);
  util::CheckOp::create(
      builder, loc, advances, describe(loc) + " is a loop with step {0}, below 1",
      getValueOrCreateCastToIndexLike(builder, loc, builder.getIndexType(), step));
}

struct LowerLoopsPass : impl::LowerLoopsPassBase<LowerLoopsPass> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      IRRewriter rewriter(op);
      if (auto forall = dyn_cast<scf::ForallOp>(op))
        lower(forall, rewriter);
      else if (auto parallel = dyn_cast<scf::ParallelOp>(op))
        (void)scf::parallelForToNestedFors(rewriter, parallel);
    });
    getOperation().walk([](scf::ForOp op) {
      OpBuilder builder(op);
      makeSigned(op, builder);
      guardStep(op, builder);
    });
  }
};

} // namespace
} // namespace ingot::input
