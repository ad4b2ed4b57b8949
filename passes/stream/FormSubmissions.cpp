#include "dialects/Stream/StreamOps.h"
#include "passes/stream/HostCode.h"
#include "passes/stream/Passes.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_FORMSUBMISSIONSPASS
#include "passes/stream/Passes.h.inc"

namespace {

/// Moves `work` into a new submission in front of `position`, and returns that.
SubmitOp submitBefore(Operation *position, ArrayRef<Operation *> work) {
  DenseSet<Operation *> members(work.begin(), work.end());
  auto isOutside = [&](OpOperand &use) { return !members.contains(use.getOwner()); };
  SmallVector<Value> yielded;
  for (Operation *op : work)
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUses(), isOutside))
        yielded.push_back(result);

  OpBuilder builder(position);
  auto submit = SubmitOp::create(builder, work.back()->getLoc(),
                                 getDevice(work.back()->getResult(0)), yielded);
  Operation *yield = submit.getBody()->getTerminator();
  members.insert(yield);
  for (auto [inner, outer] : llvm::zip(yielded, submit.getOutputs()))
    inner.replaceUsesWithIf(outer, isOutside);
  for (Operation *op : work)
    op->moveBefore(yield);
  return submit;
}

/// Holds back each device's work until something else needs it, which leaves host code above it.
class BlockPartitioner {
public:
  void run(Block &block) {
    for (Operation &op : llvm::make_early_inc_range(block)) {
      if (isTransfer(&op))
        addTransfer(&op);
      else if (isDeviceWork(&op))
        addWork(&op);
      else if (op.hasTrait<OpTrait::IsTerminator>() || involvesDevice(&op))
        for (auto &[device, pending] : devices)
          flush(pending, &op);
    }
  }

private:
  struct Pending {
    SmallVector<Operation *> work;
    /// The latest round of transfers that the work waits for.
    unsigned round = 0;
  };

  static void flush(Pending &pending, Operation *position) {
    if (!pending.work.empty())
      submitBefore(position, pending.work);
    pending.work.clear();
  }

  void addTransfer(Operation *transfer) {
    for (Value source : getInputs(transfer))
      flush(devices[getDevice(source)], transfer);
    if (!std::exchange(isInRound, true))
      ++round;
    for (Value arrived : submitBefore(transfer, transfer).getOutputs())
      arrivals[arrived] = round;
  }

  void addWork(Operation *op) {
    isInRound = false;
    Pending &pending = devices[getDevice(op->getResult(0))];
    unsigned needed = 0;
    for (Value operand : op->getOperands())
      needed = std::max(needed, arrivals.lookup(operand));
    // What is held back can run while that transfer is on its way.
    if (needed > pending.round) {
      flush(pending, op);
      pending.round = needed;
    }
    pending.work.push_back(op);
  }

  llvm::MapVector<Attribute, Pending> devices;
  /// A round is a run of transfers with no other work between them.
  DenseMap<Value, unsigned> arrivals;
  unsigned round = 0;
  bool isInRound = false;
};

struct FormSubmissionsPass : impl::FormSubmissionsPassBase<FormSubmissionsPass> {
  void runOnOperation() override {
    SmallVector<Block *> blocks;
    getOperation()->walk<WalkOrder::PreOrder>([&](Block *block) {
      if (!isa<SubmitOp>(block->getParentOp()))
        blocks.push_back(block);
    });
    for (Block *block : blocks)
      BlockPartitioner().run(*block);
  }
};

} // namespace
} // namespace ingot::stream
