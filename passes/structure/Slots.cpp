#include "passes/structure/Slots.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace ingot {

bool isControlFlow(Operation *op) { return isa<scf::ForOp, scf::WhileOp, scf::IfOp>(op); }

SmallVector<Slot> getSlots(Operation *op) {
  SmallVector<Slot> slots;
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    Operation *yield = loop.getBody()->getTerminator();
    for (auto [i, init] : llvm::enumerate(loop.getInitArgsMutable()))
      slots.push_back(
          {{&init, &yield->getOpOperand(i)}, {loop.getRegionIterArg(i), loop.getResult(i)}});
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    for (auto [i, init] : llvm::enumerate(loop.getInitsMutable()))
      slots.push_back(
          {{&init, &loop.getYieldOp()->getOpOperand(i)}, {loop.getBeforeArguments()[i]}});
    for (auto [i, forwarded] : llvm::enumerate(loop.getConditionOp().getArgsMutable()))
      slots.push_back({{&forwarded}, {loop.getAfterArguments()[i], loop.getResult(i)}});
  } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
    for (auto [i, result] : llvm::enumerate(branch.getResults()))
      slots.push_back(
          {{&branch.thenYield()->getOpOperand(i), &branch.elseYield()->getOpOperand(i)}, {result}});
  }
  return slots;
}

} // namespace ingot
