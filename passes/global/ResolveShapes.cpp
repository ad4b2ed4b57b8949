#include "passes/global/Dialects.h"
#include "passes/global/Passes.h"
#include "passes/shapes/ShapeAnalysis.h"
#include "passes/structure/Generics.h"
#include "passes/structure/Programs.h"

using namespace mlir;

namespace ingot::global {

#define GEN_PASS_DEF_RESOLVESHAPESPASS
#include "passes/global/Passes.h.inc"

namespace {

/// Gives a generic empty tensors in place of the operands of which it needs only the shape.
void dropShapeOnlyOperands(linalg::GenericOp op, ShapeAnalysis &shapes) {
  OpBuilder builder(op, &shapes);
  SmallVector<OpOperand *> reads = getReads(op);
  for (OpOperand &operand : op->getOpOperands())
    if (!llvm::is_contained(reads, &operand) && !operand.get().getDefiningOp<tensor::EmptyOp>())
      operand.set(tensor::EmptyOp::create(builder, op.getLoc(), operand.get().getType(),
                                          shapes.materializeDynamicDims(builder, operand.get())));
}

bool comparesEqualExtents(util::CheckOp check, ShapeAnalysis &shapes) {
  auto compare = check.getCondition().getDefiningOp<arith::CmpIOp>();
  return compare && compare.getPredicate() == arith::CmpIPredicate::eq &&
         compare.getLhs().getType().isIndex() &&
         shapes.getValue(compare.getLhs()) == shapes.getValue(compare.getRhs());
}

void resolve(Operation *program) {
  ShapeAnalysis shapes(program);
  program->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto generic = dyn_cast<linalg::GenericOp>(op))
      dropShapeOnlyOperands(generic, shapes);
    if (auto dim = dyn_cast<tensor::DimOp>(op)) {
      OpBuilder builder(dim, &shapes);
      Value extent = shapes.materialize(builder, dim.getLoc(), shapes.getValue(dim.getResult()));
      if (extent != dim)
        dim.replaceAllUsesWith(extent);
    }
    if (auto check = dyn_cast<util::CheckOp>(op); check && comparesEqualExtents(check, shapes)) {
      check.erase();
      return WalkResult::skip();
    }
    return WalkResult::advance();
  });
}

struct ResolveShapesPass : impl::ResolveShapesPassBase<ResolveShapesPass> {
  void runOnOperation() override {
    llvm::for_each(getPrograms(getOperation()), resolve);
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace ingot::global
