#include "dialects/Stream/StreamOps.h"
#include "dialects/Util/UtilOps.h"
#include "passes/stream/Passes.h"
#include "passes/stream/SampledRun.h"

#include <vector>

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_VERIFYUPDATESPASS
#include "passes/stream/Passes.h.inc"

namespace {

class UpdateRun final : public SampledRun {
public:
  using SampledRun::SampledRun;

private:
  /// What a resource value stands for, under whichever names control flow gives it.
  struct Contents {
    bool isWritable;
    /// The op that wrote over it, or gave its memory away.
    Operation *taker = nullptr;
  };

  LogicalResult take(Operation *op, Value value) {
    Contents &taken = contents[get(value)];
    if (!taken.isWritable)
      return op->emitOpError("takes the memory of a constant, a global or a caller's argument");
    taken.taker = op;
    return success();
  }

  LogicalResult read(Operation *op, Value value) {
    Operation *taker = contents[get(value)].taker;
    if (!taker)
      return success();
    InFlightDiagnostic error = op->emitOpError("reads a value whose memory has been taken");
    error.attachNote(taker->getLoc()) << "by this op";
    return error;
  }

  LogicalResult visit(Operation *op) override {
    SmallVector<OpOperand *> taken;
    if (auto dispatch = dyn_cast<DispatchOp>(op))
      for (unsigned index : llvm::seq(dispatch.getNumResults()))
        if (OpOperand *input = dispatch.getUpdatedInput(index))
          taken.push_back(input);
    if (isa<ExportOp>(op) || (isa<util::GlobalStoreOp>(op) && !isInInitializer()))
      if (isResource(op->getOperand(0)))
        taken.push_back(&op->getOpOperand(0));

    // A kernel reads its other inputs while it writes, so they come second.
    for (OpOperand *use : taken)
      if (failed(read(op, use->get())) || failed(take(op, use->get())))
        return failure();
    if (!isa<SizeOp>(op) && !op->hasTrait<OpTrait::IsTerminator>())
      for (OpOperand &use : op->getOpOperands())
        if (isResource(use.get()) && !llvm::is_contained(taken, &use) &&
            failed(read(op, use.get())))
          return failure();

    for (Value result : llvm::make_filter_range(op->getResults(), isResource)) {
      set(result, static_cast<int64_t>(contents.size()));
      contents.push_back({givesWritableMemory(op)});
    }
    return success();
  }

  std::vector<Contents> contents;
};

struct VerifyUpdatesPass : impl::VerifyUpdatesPassBase<VerifyUpdatesPass> {
  void runOnOperation() override {
    if (failed(SampledRun::tryAll<UpdateRun>(getOperation())))
      return signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace ingot::stream
