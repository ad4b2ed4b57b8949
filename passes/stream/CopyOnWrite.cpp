#include "dialects/Stream/StreamOps.h"
#include "dialects/Util/UtilOps.h"
#include "passes/stream/Ownership.h"
#include "passes/stream/Passes.h"

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_COPYONWRITEPASS
#include "passes/stream/Passes.h.inc"

namespace {

/// Turns each reuse that is safe into an update, and drops the others.
void settleReuses(DispatchOp dispatch, const Ownership &ownership) {
  if (!dispatch.getReuses())
    return;
  SmallVector<int64_t> updates(dispatch.getNumResults(), -1);
  if (dispatch.getUpdates())
    updates = llvm::to_vector(*dispatch.getUpdates());
  for (auto [index, update] : llvm::enumerate(updates)) {
    OpOperand *input = dispatch.getReusableInput(index);
    if (update < 0 && input && !llvm::is_contained(updates, input->getOperandNumber()) &&
        ownership.canConsume(*input))
      update = input->getOperandNumber();
  }
  dispatch.removeReusesAttr();
  if (llvm::any_of(updates, [](int64_t input) { return input >= 0; }))
    dispatch.setUpdates(updates);
}

void copyFor(OpOperand &use) {
  // Copies go above the function's run of exports and stores, to join its last submission.
  Operation *position = use.getOwner();
  auto isHandOver = [](Operation *op) {
    return isa_and_present<ExportOp, util::GlobalStoreOp>(op);
  };
  while (isHandOver(position) && isHandOver(position->getPrevNode()))
    position = position->getPrevNode();

  OpBuilder builder(position);
  Value value = use.get();
  Location loc = use.getOwner()->getLoc();
  Value size = builder.createOrFold<SizeOp>(loc, value);
  use.set(CloneOp::create(builder, loc, value.getType(), value, size));
}

struct CopyOnWritePass : impl::CopyOnWritePassBase<CopyOnWritePass> {
  void runOnOperation() override {
    Operation *function = getOperation();
    Ownership ownership(function);
    SmallVector<OpOperand *> consuming = ownership.getCarryingUses();
    WalkResult walked = function->walk([&](Operation *op) -> WalkResult {
      if (auto dispatch = dyn_cast<DispatchOp>(op)) {
        size_t first = consuming.size();
        for (unsigned index : llvm::seq(dispatch.getNumResults())) {
          OpOperand *input = dispatch.getUpdatedInput(index);
          if (llvm::is_contained(llvm::drop_begin(consuming, first), input))
            return dispatch.emitOpError("updates input ") << input->getOperandNumber() << " twice";
          if (input)
            consuming.push_back(input);
        }
        settleReuses(dispatch, ownership);
      }
      // The caller may write a result, and a later call a variable. What the initializer stores is
      // only ever read.
      if (isa<ExportOp>(op) || (isa<util::GlobalStoreOp>(op) && isResource(op->getOperand(0)) &&
                                !isa<util::InitializerOp>(function)))
        consuming.push_back(&op->getOpOperand(0));
      return WalkResult::advance();
    });
    if (walked.wasInterrupted())
      return signalPassFailure();

    llvm::erase_if(consuming, [&](OpOperand *use) { return ownership.canConsume(*use); });
    for (OpOperand *use : consuming)
      copyFor(*use);
  }
};

} // namespace
} // namespace ingot::stream
