#include "dialects/Stream/StreamOps.h"
#include "dialects/Util/UtilOps.h"
#include "passes/stream/HostCode.h"
#include "passes/stream/Passes.h"
#include "passes/stream/SizeAnalysis.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_ORDERWORKPASS
#include "passes/stream/Passes.h.inc"

namespace {

using Ops = SmallVector<Operation *>;

/// Whether `op` keeps its place, with nothing moved across it.
bool isFixed(Operation *op) {
  return op->hasTrait<OpTrait::IsTerminator>() ||
         ((op->getNumRegions() != 0 || isa<ExportOp, util::GlobalStoreOp>(op)) &&
          involvesDevice(op));
}

/// The most bytes that the results of `order` hold at once, with the copies that it would force.
double estimatePeak(ArrayRef<Operation *> order, const SizeAnalysis &sizes) {
  auto getBytes = [&](Value value) { return sizes.estimate(getStatedSize(value)); };
  DenseMap<Value, unsigned> usesLeft;
  double live = 0;
  double peak = 0;
  for (Operation *op : order) {
    SmallVector<Value> dying;
    for (Value operand : op->getOperands())
      if (auto left = usesLeft.find(operand); left != usesLeft.end() && --left->second == 0)
        dying.push_back(operand);
    auto dispatch = dyn_cast<DispatchOp>(op);
    for (OpResult result : op->getResults()) {
      usesLeft[result] = result.getNumUses();
      OpOperand *tied = nullptr;
      if (dispatch && !(tied = dispatch.getUpdatedInput(result.getResultNumber())))
        tied = dispatch.getReusableInput(result.getResultNumber());
      if (tied && llvm::is_contained(dying, tied->get()))
        llvm::erase(dying, tied->get());
      else
        live += getBytes(result);
    }
    peak = std::max(peak, live);
    for (Value value : dying)
      live -= getBytes(value);
  }
  return peak;
}

/// Computes each value just before it is needed, and an op's deepest operand first, so that the
/// shallow ones do not sit in memory meanwhile.
Ops orderOnDemand(ArrayRef<Operation *> work) {
  DenseMap<Operation *, unsigned> depths;
  DenseMap<Operation *, Ops> producers;
  DenseSet<Operation *> used;
  for (Operation *op : work) {
    Ops &list = producers[op];
    for (Value operand : op->getOperands())
      if (depths.contains(operand.getDefiningOp()))
        list.push_back(operand.getDefiningOp());
    used.insert_range(list);
    llvm::sort(list, [&](Operation *a, Operation *b) {
      return depths[a] != depths[b] ? depths[a] < depths[b] : b->isBeforeInBlock(a);
    });
    unsigned depth = list.empty() ? 0 : depths[list.back()] + 1;
    depths[op] = depth;
  }

  Ops stack;
  for (Operation *op : llvm::reverse(work))
    if (!used.contains(op))
      stack.push_back(op);
  llvm::SetVector<Operation *, Ops> order;
  while (!stack.empty()) {
    Ops &list = producers[stack.back()];
    if (list.empty())
      order.insert(stack.pop_back_val());
    else
      stack.push_back(list.pop_back_val());
  }
  return order.takeVector();
}

/// Everything that can be issued without waiting for a readback or a transfer of the same stage.
struct Stage {
  Ops host;
  Ops work;
  Ops transfers;
};

SmallVector<Stage> assignStages(ArrayRef<Operation *> ops) {
  SmallVector<Stage> stages;
  DenseMap<Operation *, unsigned> stageOf;
  // A check guards everything after it, so nothing moves to a stage before an earlier effect.
  unsigned earliest = 0;
  for (Operation *op : ops) {
    unsigned stage = earliest;
    op->walk([&](Operation *inner) {
      for (Value operand : inner->getOperands()) {
        auto found = stageOf.find(operand.getDefiningOp());
        if (found == stageOf.end())
          continue;
        bool waits = isTransfer(found->first) || (isDeviceWork(found->first) && !isDeviceWork(op));
        stage = std::max(stage, found->second + waits);
      }
    });
    stageOf[op] = stage;
    if (stage == stages.size())
      stages.emplace_back();
    Stage &into = stages[stage];
    (isTransfer(op) ? into.transfers : isDeviceWork(op) ? into.work : into.host).push_back(op);
    if (!isDeviceWork(op) && !isa<LoadOp>(op) && !isMemoryEffectFree(op))
      earliest = stage;
  }
  return stages;
}

void orderSegment(ArrayRef<Operation *> ops, Operation *end, const SizeAnalysis &sizes) {
  auto place = [&](ArrayRef<Operation *> group) {
    for (Operation *op : group)
      op->moveBefore(end);
  };
  auto placeWork = [&](ArrayRef<Operation *> work) {
    Ops onDemand = orderOnDemand(work);
    place(estimatePeak(onDemand, sizes) < estimatePeak(work, sizes) ? ArrayRef(onDemand) : work);
  };

  for (Stage &stage : assignStages(ops)) {
    // What another device waits for goes first, and the rest overlaps with that device.
    DenseSet<Operation *> urgent;
    for (Operation *transfer : stage.transfers)
      for (Value source : getInputs(transfer))
        urgent.insert(source.getDefiningOp());
    for (Operation *op : llvm::reverse(stage.work))
      if (urgent.contains(op))
        for (Value operand : op->getOperands())
          urgent.insert(operand.getDefiningOp());
    Ops first;
    Ops rest;
    for (Operation *op : stage.work)
      (urgent.contains(op) ? first : rest).push_back(op);
    place(stage.host);
    placeWork(first);
    place(stage.transfers);
    placeWork(rest);
  }
}

struct OrderWorkPass : impl::OrderWorkPassBase<OrderWorkPass> {
  void runOnOperation() override {
    SizeAnalysis sizes(getOperation());
    getOperation()->walk([&](Block *block) {
      Ops segment;
      for (Operation &op : *block) {
        if (!isFixed(&op)) {
          segment.push_back(&op);
          continue;
        }
        orderSegment(segment, &op, sizes);
        segment.clear();
      }
    });
  }
};

} // namespace
} // namespace ingot::stream
