#include "dialects/Flow/FlowOps.h"
#include "dialects/NN/NNOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "passes/flow/Fusion.h"
#include "passes/flow/Passes.h"
#include "passes/structure/Affinity.h"
#include "passes/structure/DeviceTargets.h"
#include "passes/structure/Generics.h"
#include "passes/structure/Programs.h"
#include "passes/structure/Sequential.h"
#include "passes/structure/Views.h"

using namespace mlir;

namespace ingot::flow {

#define GEN_PASS_DEF_FORMREGIONSPASS
#include "passes/flow/Passes.h.inc"

namespace {

/// Copies a group's ops into a region. The originals die once every group has been copied.
RegionOp createRegion(const FusionGroup &group, ShapeAnalysis &shapes) {
  OpBuilder builder(group.ops.back()->getContext(), &shapes);
  builder.setInsertionPointAfter(group.ops.back());
  SmallVector<Value> dims;
  for (Value result : group.results)
    llvm::append_range(dims, shapes.materializeDynamicDims(builder, result));
  // Views are shared between unrelated nodes, so they name a kernel only when they are all of it.
  SmallVector<Location> locs;
  for (Operation *op : group.ops)
    if (!isView(op) || op == group.ops.back())
      locs.push_back(op->getLoc());
  Location loc = builder.getFusedLoc(locs);
  auto region = RegionOp::create(builder, loc, ValueRange(group.results).getTypes(), dims,
                                 getAffinity(group.ops.back()));

  builder.createBlock(&region.getRegion());
  IRMapping mapping;
  for (Operation *op : group.ops) {
    Operation *copy = builder.clone(*op, mapping);
    setAffinity(copy, Device());
    // What is updated lies in memory, even if the region also reads it through its own view.
    if (OpOperand *updated = getUpdatedOperand(op))
      getUpdatedOperand(copy)->set(updated->get());
  }
  ReturnOp::create(builder, loc, llvm::map_to_vector(group.results, [&](Value result) {
                     return mapping.lookup(result);
                   }));
  return region;
}

/// Gives `op` its own fill for each operand that is one. A kernel must see these constants to be
/// recognised as attention, and a fill that others share may be in memory instead.
void copyFills(Operation *op, ShapeAnalysis &shapes) {
  OpBuilder builder(op, &shapes);
  for (OpOperand *read : getReads(op)) {
    Shape shape = shapes.getShape(read->get());
    Type type = getElementTypeOrSelf(read->get());
    if (std::optional<double> constant =
            traceConstant({read->get(), Index(shape.size())}, shapes)) {
      Value empty = tensor::EmptyOp::create(builder, op->getLoc(), read->get().getType(),
                                            shapes.materializeDynamicDims(builder, read->get()));
      read->set(createFill(builder, op->getLoc(), empty, builder.getFloatAttr(type, *constant)));
    }
  }
}

void formRegions(Operation *program, const DeviceTargets &devices) {
  ShapeAnalysis shapes(program);
  SmallVector<FusionGroup> groups;
  for (Block *block : getHostBlocks(program)) {
    std::vector<Attention> attentions = findAttentions(*block, shapes, devices);
    for (const Attention &attention : attentions) {
      copyFills(attention.mix.op, shapes);
      for (Operation *step : attention.ops)
        if (isa<linalg::GenericOp>(step))
          copyFills(step, shapes);
    }
    auto planned = planFusion(*block, shapes, attentions);
    // In this order, an extent that is computed for one region serves the later ones.
    llvm::sort(planned, [](const FusionGroup &a, const FusionGroup &b) {
      return a.ops.back()->isBeforeInBlock(b.ops.back());
    });
    llvm::append_range(groups, planned);
  }
  SmallVector<RegionOp> regions;
  for (const FusionGroup &group : groups)
    regions.push_back(createRegion(group, shapes));
  for (auto [group, region] : llvm::zip_equal(groups, regions))
    for (auto [old, result] : llvm::zip_equal(group.results, region.getResults()))
      old.replaceAllUsesWith(result);
}

/// A view of a group's result may stand before the group's last op, where the result now comes
/// from.
void restoreOrder(Operation *program) {
  for (Operation *op : getHostOps(program)) {
    if (!isa<nn::ReshapeOp, RegionOp>(op))
      continue;
    Operation *last = op;
    for (OpOperand *read : getReads(op)) {
      Operation *source = read->get().getDefiningOp();
      if (source && source->getBlock() == op->getBlock() && last->isBeforeInBlock(source))
        last = source;
    }
    if (last != op)
      op->moveAfter(last);
  }
}

struct FormRegionsPass : impl::FormRegionsPassBase<FormRegionsPass> {
  void runOnOperation() override {
    DeviceTargets devices(getOperation());
    for (Operation *program : getPrograms(getOperation())) {
      formRegions(program, devices);
      restoreOrder(program);
      eraseDeadOps(program);
    }
  }
};

} // namespace
} // namespace ingot::flow
