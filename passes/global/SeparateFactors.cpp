#include "passes/global/Dialects.h"
#include "passes/global/Passes.h"
#include "passes/shapes/ShapeAnalysis.h"
#include "passes/structure/Generics.h"
#include "passes/structure/Programs.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::global {

#define GEN_PASS_DEF_SEPARATEFACTORSPASS
#include "passes/global/Passes.h.inc"

namespace {

/// The ops that make `factor` from one element of an input and from scalars, the last first. There
/// are none if anything else uses what they use.
SmallVector<Operation *> findChain(Value factor, Block *body) {
  SmallVector<Operation *> chain;
  while (Operation *step = factor.getDefiningOp()) {
    auto inside = llvm::filter_to_vector(step->getOperands(), [&](Value operand) {
      return operand.getParentBlock() == body && !matchPattern(operand, m_Constant());
    });
    if (step->getBlock() != body || !isa<arith::ArithDialect>(step->getDialect()) ||
        step->getNumResults() != 1 || inside.size() != 1 || !inside[0].hasOneUse())
      return {};
    chain.push_back(step);
    factor = inside[0];
  }
  return chain;
}

void separate(GenericOp op, Value factor, ShapeAnalysis &shapes) {
  SmallVector<Operation *> chain = findChain(factor, op.getBody());
  // A contraction may widen its operands itself.
  if (chain.size() < 2)
    return;
  auto element =
      cast<BlockArgument>(*llvm::find_if(chain.back()->getOperands(), [&](Value operand) {
        return isa<BlockArgument>(operand) && operand.getParentBlock() == op.getBody();
      }));
  OpOperand *input = op.getMatchingOpOperand(element);
  OpBuilder builder(op, &shapes);
  Value empty = tensor::EmptyOp::create(
      builder, op.getLoc(), cast<RankedTensorType>(input->get().getType()).clone(factor.getType()),
      shapes.materializeDynamicDims(builder, input->get()));
  input->set(createElementwise(
      builder, op.getLoc(), input->get(), empty, [&](OpBuilder &inner, ValueRange x) {
        IRMapping mapping;
        mapping.map(element, x[0]);
        for (Operation &step : op.getBody()->without_terminator())
          if (llvm::is_contained(chain, &step) || step.hasTrait<OpTrait::ConstantLike>())
            inner.clone(step, mapping);
        return mapping.lookup(factor);
      }));
  element.setType(factor.getType());
  factor.replaceAllUsesWith(element);
}

struct SeparateFactorsPass : impl::SeparateFactorsPassBase<SeparateFactorsPass> {
  void runOnOperation() override {
    for (Operation *program : getPrograms(getOperation())) {
      ShapeAnalysis shapes(program);
      for (Operation *op : getHostOps(program)) {
        auto generic = dyn_cast<GenericOp>(op);
        Operation *sum = generic && isReduction(generic) ? getCombiner(generic) : nullptr;
        if (!isa_and_nonnull<arith::AddIOp>(sum))
          continue;
        for (Value term : sum->getOperands())
          if (auto times = term.getDefiningOp<arith::MulIOp>();
              times && times.getLhs() != times.getRhs())
            for (Value factor : {times.getLhs(), times.getRhs()})
              separate(generic, factor, shapes);
      }
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace ingot::global
