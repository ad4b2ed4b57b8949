#include "dialects/Stream/StreamOps.h"
#include "dialects/Util/UtilOps.h"
#include "passes/stream/ControlFlow.h"
#include "passes/stream/HostCode.h"
#include "passes/stream/Passes.h"

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_ASSIGNLIFETIMESPASS
#include "passes/stream/Passes.h.inc"

namespace {

void assignLifetimes(Operation *function, const SymbolTable &symbols) {
  SmallVector<Slot> slots = collectSlots<ResourceType>(function);
  DenseMap<Value, const Slot *> slotOf;
  for (const Slot &slot : slots)
    for (Value value : slot.values)
      slotOf[value] = &slot;

  SmallVector<std::pair<Value, Lifetime>> worklist;
  function->walk([&](Operation *op) {
    if (auto exported = dyn_cast<ExportOp>(op))
      worklist.emplace_back(exported.getSource(), Lifetime::External);
    if (auto store = dyn_cast<util::GlobalStoreOp>(op)) {
      auto global = symbols.lookup<util::GlobalOp>(store.getGlobalAttr().getAttr());
      worklist.emplace_back(store.getValue(),
                            global.getIsMutable() ? Lifetime::Variable : Lifetime::Constant);
    }
  });

  // Lifetimes are listed from short to long, and memory takes the longest that it may need.
  DenseMap<Value, Lifetime> reached;
  while (!worklist.empty()) {
    auto [value, lifetime] = worklist.pop_back_val();
    if (Lifetime &known = reached[value]; known < lifetime)
      known = lifetime;
    else
      continue;
    if (auto alloc = value.getDefiningOp<AllocOp>())
      alloc.setLifetime(lifetime);
    else if (const Slot *slot = slotOf.lookup(value))
      for (OpOperand *source : slot->sources)
        worklist.emplace_back(source->get(), lifetime);
  }
}

struct AssignLifetimesPass : impl::AssignLifetimesPassBase<AssignLifetimesPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (Operation *function : getHostFunctions(getOperation()))
      assignLifetimes(function, symbols);
  }
};

} // namespace
} // namespace ingot::stream
