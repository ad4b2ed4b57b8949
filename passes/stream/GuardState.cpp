#include "dialects/Stream/StreamOps.h"
#include "dialects/Util/StateAttrs.h"
#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/stream/HostCode.h"
#include "passes/stream/Passes.h"
#include "passes/structure/Slots.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_GUARDSTATEPASS
#include "passes/stream/Passes.h.inc"

namespace {

util::GlobalOp findMutableGlobal(util::GlobalLoadOp load, const SymbolTable &symbols) {
  auto global = symbols.lookup<util::GlobalOp>(load.getGlobalAttr().getAttr());
  return global.getIsMutable() ? global : nullptr;
}

/// The resources in `function` that may be the memory of a global which is not only appended to.
llvm::SetVector<Value> findStateAliases(func::FuncOp function, const SymbolTable &symbols) {
  llvm::SetVector<Value> aliases;
  for (auto load : function.getOps<util::GlobalLoadOp>())
    if (util::GlobalOp global = findMutableGlobal(load, symbols);
        global && isResource(load) &&
        (!global->hasAttr(util::kAppendAxisAttr) || function->hasAttr(util::kOverwrittenAttr)))
      aliases.insert(load);

  DenseMap<Value, SmallVector<Value, 2>> successors;
  for (const Slot &slot : collectSlots<ResourceType>(function))
    for (OpOperand *source : slot.sources)
      successors[source->get()].append(slot.values);
  for (size_t index = 0; index < aliases.size(); ++index)
    aliases.insert_range(successors.lookup(aliases[index]));
  return aliases;
}

/// Whether the host may run an op that can fail between `submit` and the end of the call.
bool canFailAfter(SubmitOp submit) {
  if (!isa<func::FuncOp>(submit->getParentOp()))
    return true;
  return !std::all_of(
      std::next(submit->getIterator()), submit->getBlock()->end(),
      [](Operation &op) { return isPure(&op) || isa<ExportOp, util::GlobalStoreOp>(op); });
}

SmallVector<SubmitOp> findEarlyUpdates(func::FuncOp function, const SymbolTable &symbols) {
  llvm::SetVector<Value> aliases = findStateAliases(function, symbols);
  auto updatesState = [&](CommandDispatchOp dispatch) {
    return llvm::any_of(dispatch.getOutputs(),
                        [&](Value output) { return aliases.contains(output); });
  };
  SmallVector<SubmitOp> updates;
  function.walk([&](SubmitOp submit) {
    if (llvm::any_of(submit.getBody()->getOps<CommandDispatchOp>(), updatesState) &&
        canFailAfter(submit))
      updates.push_back(submit);
  });
  return updates;
}

struct GuardStatePass : impl::GuardStatePassBase<GuardStatePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    SmallVector<SubmitOp> updates;
    SmallVector<func::FuncOp> statefulFunctions;
    for (auto function : module.getOps<func::FuncOp>()) {
      llvm::append_range(updates, findEarlyUpdates(function, symbols));
      function->removeAttr(util::kOverwrittenAttr);
      if (llvm::any_of(function.getOps<util::GlobalLoadOp>(),
                       [&](auto load) { return findMutableGlobal(load, symbols); }))
        statefulFunctions.push_back(function);
    }
    if (updates.empty())
      return;

    ImplicitLocOpBuilder builder(module.getLoc(), &getContext());
    FlatSymbolRefAttr flag = addGlobal(symbols, module.getLoc(), "state.is_consistent",
                                       builder.getI1Type(), /*isMutable=*/true);
    auto storeBefore = [&](Operation *position, bool isConsistent) {
      builder.setInsertionPoint(position);
      util::GlobalStoreOp::create(builder, arith::ConstantIntOp::create(builder, isConsistent, 1),
                                  flag);
    };
    storeBefore(getBody(getOrCreateInitializer(module)).getTerminator(), true);
    for (SubmitOp submit : updates)
      storeBefore(submit->getNextNode(), false);
    for (func::FuncOp function : statefulFunctions) {
      builder.setInsertionPointToStart(&getBody(function));
      util::CheckOp::create(builder, util::GlobalLoadOp::create(builder, builder.getI1Type(), flag),
                            "an earlier call failed after it had updated part of the state; reset "
                            "the context",
                            ValueRange());
      storeBefore(getBody(function).getTerminator(), true);
    }
  }
};

} // namespace
} // namespace ingot::stream
