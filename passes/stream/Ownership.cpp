#include "passes/stream/Ownership.h"

#include "dialects/Stream/StreamOps.h"
#include "dialects/Util/StateAttrs.h"
#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace ingot::stream {

/// Whether `other` cannot happen after `use`, within one run of the block that defines their value.
static bool cannotFollow(OpOperand &other, OpOperand &use) {
  Operation *user = use.getOwner();
  // A kernel reads all its inputs while it writes. Other ops take their operands in order.
  if (other.getOwner() == user)
    return !isa<DispatchOp>(user) && other.getOperandNumber() < use.getOperandNumber();
  for (Operation *op = user;; op = op->getParentOp())
    if (Operation *sibling = op->getBlock()->findAncestorOpInBlock(*other.getOwner()))
      // Sharing an ancestor means the other branch of an scf.if, or the body of the user itself.
      return sibling == op ? op != user : sibling->isBeforeInBlock(op);
}

static bool isLastUse(OpOperand &use) {
  // A loop between the definition and the use would come back to it.
  Block *home = use.get().getParentBlock();
  for (Operation *op = use.getOwner(); op->getBlock() != home; op = op->getParentOp())
    if (!isa<scf::IfOp>(op->getParentOp()))
      return false;
  return llvm::all_of(use.get().getUses(),
                      [&](OpOperand &other) { return &other == &use || cannotFollow(other, use); });
}

static bool isDonated(Value tensor) {
  auto argument = dyn_cast<BlockArgument>(tensor);
  auto function = argument ? dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp()) : nullptr;
  return function && function.getArgAttr(argument.getArgNumber(), util::kDonatedAttr);
}

Ownership::Ownership(Operation *function)
    : isInitializer(isa<util::InitializerOp>(function)),
      slots(collectSlots<ResourceType>(function)), isSlotOwned(slots.size(), true) {
  function->walk([&](util::GlobalStoreOp store) { storedGlobals.insert(store.getGlobalAttr()); });
  for (auto [index, slot] : llvm::enumerate(slots))
    for (Value value : slot.values)
      slotOfValue[value] = index;

  SmallVector<bool> isDemanded = findDemandedSlots();
  for (bool changed = true; changed;) {
    changed = false;
    for (auto [slot, owned, demanded] : llvm::zip(slots, isSlotOwned, isDemanded)) {
      if (!owned || demanded ||
          llvm::all_of(slot.sources, [&](OpOperand *source) { return canConsume(*source); }))
        continue;
      owned = false;
      changed = true;
      for (OpOperand *source : slot.sources)
        lent.insert(source->get());
    }
  }
}

bool Ownership::isWrittenOver(OpOperand &use) const {
  if (auto dispatch = dyn_cast<DispatchOp>(use.getOwner()))
    return llvm::is_contained(dispatch.getUpdates().value_or(ArrayRef<int64_t>()),
                              use.getOperandNumber());
  return isa<util::GlobalStoreOp>(use.getOwner()) && !isInitializer;
}

/// A slot that is updated stays owned even if that takes a copy on the way in: one copy before a
/// loop is better than one in each iteration.
SmallVector<bool> Ownership::findDemandedSlots() const {
  SmallVector<bool> isDemanded(slots.size());
  SmallVector<Value> worklist;
  for (const Slot &slot : slots)
    for (Value value : slot.values)
      if (llvm::any_of(value.getUses(),
                       [&](OpOperand &use) { return isWrittenOver(use) && isLastUse(use); }))
        worklist.push_back(value);
  while (!worklist.empty()) {
    auto found = slotOfValue.find(worklist.pop_back_val());
    if (found == slotOfValue.end() || std::exchange(isDemanded[found->second], true))
      continue;
    for (OpOperand *source : slots[found->second].sources)
      if (isLastUse(*source))
        worklist.push_back(source->get());
  }
  return isDemanded;
}

bool Ownership::isOwned(Value value) const {
  if (lent.contains(value))
    return false;
  if (auto found = slotOfValue.find(value); found != slotOfValue.end())
    return isSlotOwned[found->second];
  // After promotion a function loads a global once, so a store leaves that load the only reference.
  if (auto load = value.getDefiningOp<util::GlobalLoadOp>())
    return !isInitializer && storedGlobals.contains(load.getGlobalAttr());
  if (auto import = value.getDefiningOp<ImportOp>())
    return isDonated(import.getTensor());
  Operation *producer = value.getDefiningOp();
  return producer && isDeviceWork(producer);
}

bool Ownership::canConsume(OpOperand &use) const { return isOwned(use.get()) && isLastUse(use); }

SmallVector<OpOperand *> Ownership::getCarryingUses() const {
  SmallVector<OpOperand *> uses;
  for (auto [slot, owned] : llvm::zip(slots, isSlotOwned))
    if (owned)
      uses.append(slot.sources);
  return uses;
}

} // namespace ingot::stream
