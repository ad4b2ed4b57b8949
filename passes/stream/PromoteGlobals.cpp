#include "dialects/Flow/FlowOps.h"
#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/stream/ControlFlow.h"
#include "passes/stream/HostCode.h"
#include "passes/stream/Passes.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_PROMOTEGLOBALSPASS
#include "passes/stream/Passes.h.inc"

namespace {

using Globals =
    llvm::SetVector<FlatSymbolRefAttr, SmallVector<FlatSymbolRefAttr>, DenseSet<Attribute>>;

template <typename Access>
Globals findAccessed(Operation *root) {
  Globals globals;
  root->walk([&](Access access) { globals.insert(access.getGlobalAttr()); });
  return globals;
}

/// Replaces the loads and stores of some globals in one function by the values that they move.
class Promoter {
public:
  /// Starts promoting `global`, which holds `value` on entry.
  void add(FlatSymbolRefAttr global, Value value) { current[global] = value; }
  Value getCurrent(FlatSymbolRefAttr global) const { return current.lookup(global); }

  void run(Block &block) {
    for (Operation &op : llvm::make_early_inc_range(block)) {
      if (auto load = dyn_cast<util::GlobalLoadOp>(op)) {
        if (Value value = getCurrent(load.getGlobalAttr())) {
          load.replaceAllUsesWith(value);
          load.erase();
        }
      } else if (auto store = dyn_cast<util::GlobalStoreOp>(op)) {
        if (current.contains(store.getGlobalAttr())) {
          current[store.getGlobalAttr()] = store.getValue();
          store.erase();
        }
      } else if (isControlFlow(&op)) {
        runThrough(&op);
      }
    }
  }

private:
  void runThrough(Operation *op) {
    Globals changed = findAccessed<util::GlobalStoreOp>(op);
    changed.remove_if([&](FlatSymbolRefAttr global) { return !current.contains(global); });
    auto read = [&] {
      return llvm::map_to_vector(changed, [&](FlatSymbolRefAttr name) { return current[name]; });
    };
    auto write = [&](ArrayRef<Value> values) {
      for (auto [global, value] : llvm::zip(changed, values))
        current[global] = value;
    };
    if (changed.empty()) {
      for (Region &region : op->getRegions())
        for (Block &block : region)
          run(block);
      return;
    }
    write(carryThrough(op, read(), [&](Block &block, MutableArrayRef<Value> state) {
      write(state);
      run(block);
      llvm::copy(read(), state.begin());
    }));
  }

  DenseMap<Attribute, Value> current;
};

void promoteInFunction(func::FuncOp function, const SymbolTable &symbols) {
  Globals stored = findAccessed<util::GlobalStoreOp>(function);
  Globals accessed = findAccessed<util::GlobalLoadOp>(function);
  accessed.set_union(stored);

  Promoter promoter;
  Block &body = getBody(function);
  OpBuilder builder(function.getContext());
  SmallVector<Operation *> loads;
  for (FlatSymbolRefAttr name : accessed) {
    auto global = symbols.lookup<util::GlobalOp>(name.getAttr());
    if (!global.getIsMutable())
      continue;
    // Detached for now, or it would be promoted like any other load.
    loads.push_back(util::GlobalLoadOp::create(builder, global.getLoc(), global.getType(), name));
    promoter.add(name, loads.back()->getResult(0));
  }
  promoter.run(body);

  builder.setInsertionPointToStart(&body);
  for (Operation *load : loads)
    builder.insert(load);
  builder.setInsertionPoint(body.getTerminator());
  // The call can fail until its first store of a tensor, and a tensor's extents must change with
  // it.
  for (bool storesTensors : {true, false})
    for (FlatSymbolRefAttr name : stored)
      if (Value value = promoter.getCurrent(name);
          value && isa<RankedTensorType>(value.getType()) == storesTensors)
        util::GlobalStoreOp::create(builder, value.getLoc(), value, name);
  eraseDeadCode(function);
}

/// Replaces a placeholder for the value of a global that has not been set.
LogicalResult resolveUnset(util::GlobalLoadOp placeholder, Block &body, FlatSymbolRefAttr device) {
  if (!placeholder.use_empty()) {
    auto type = cast<RankedTensorType>(placeholder.getType());
    if (!type.hasStaticShape() || type.getEncoding() ||
        !type.getElementType().isIntOrIndexOrFloat())
      return emitError(placeholder.getLoc()) << "global " << placeholder.getGlobalAttr()
                                             << " may be read before it is set; give it a value";
    auto builder = OpBuilder::atBlockBegin(&body);
    placeholder.replaceAllUsesWith(flow::TensorConstantOp::create(builder, placeholder.getLoc(),
                                                                  type, builder.getZeroAttr(type),
                                                                  device)
                                       .getResult());
  }
  placeholder.erase();
  return success();
}

/// `needed` are the globals that functions access. Other tensor globals are erased.
LogicalResult promoteInInitializer(ModuleOp module, const Globals &needed) {
  util::InitializerOp initializer = getOrCreateInitializer(module);
  Block &body = getBody(initializer);
  Promoter promoter;
  OpBuilder builder(module.getContext());
  SmallVector<std::pair<util::GlobalOp, util::GlobalLoadOp>> placeholders;
  for (auto global : module.getOps<util::GlobalOp>()) {
    if (!isa<RankedTensorType>(global.getType()))
      continue;
    auto name = FlatSymbolRefAttr::get(global.getSymNameAttr());
    auto unset = util::GlobalLoadOp::create(builder, global.getLoc(), global.getType(), name);
    placeholders.emplace_back(global, unset);
    promoter.add(name, unset);
  }
  promoter.run(body);

  SmallVector<std::pair<util::GlobalLoadOp, FlatSymbolRefAttr>> devices;
  for (auto [global, unset] : placeholders) {
    FlatSymbolRefAttr name = unset.getGlobalAttr();
    devices.emplace_back(unset, global.getAffinityAttr());
    builder.setInsertionPoint(body.getTerminator());
    if (needed.contains(name))
      util::GlobalStoreOp::create(builder, global.getLoc(), promoter.getCurrent(name), name);
    else
      global.erase();
  }
  for (util::GlobalLoadOp unset : llvm::make_second_range(placeholders))
    body.push_front(unset);
  for (auto [unset, device] : devices)
    if (failed(resolveUnset(unset, body, device)))
      return failure();
  eraseDeadCode(initializer);
  return success();
}

struct PromoteGlobalsPass : impl::PromoteGlobalsPassBase<PromoteGlobalsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    Globals needed;
    for (Operation *host : getHostFunctions(module)) {
      if (auto function = dyn_cast<func::FuncOp>(host)) {
        promoteInFunction(function, symbols);
        needed.set_union(findAccessed<util::GlobalLoadOp>(function));
        needed.set_union(findAccessed<util::GlobalStoreOp>(function));
      }
    }
    if (failed(promoteInInitializer(module, needed)))
      signalPassFailure();
  }
};

} // namespace
} // namespace ingot::stream
