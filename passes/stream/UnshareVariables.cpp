#include "dialects/Stream/StreamOps.h"
#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/stream/HostCode.h"
#include "passes/stream/Passes.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_UNSHAREVARIABLESPASS
#include "passes/stream/Passes.h.inc"

namespace {

void storeFlag(Operation *position, bool value, FlatSymbolRefAttr flag) {
  OpBuilder builder(position);
  Location loc = position->getLoc();
  util::GlobalStoreOp::create(builder, loc, arith::ConstantIntOp::create(builder, loc, value, 1),
                              flag);
}

void unshare(ValueRange shared, FlatSymbolRefAttr flag) {
  OpBuilder builder(shared.front().getContext());
  builder.setInsertionPointAfterValue(shared.front());
  Location loc = shared.front().getLoc();
  Value isOwn = util::GlobalLoadOp::create(builder, loc, builder.getI1Type(), flag);
  auto branch = scf::IfOp::create(builder, loc, shared.getTypes(), isOwn,
                                  /*withElseRegion=*/true);
  for (auto [value, own] : llvm::zip_equal(shared, branch.getResults())) {
    value.getDefiningOp()->moveBefore(isOwn.getDefiningOp());
    value.replaceAllUsesWith(own);
  }

  builder.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(builder, loc, shared);
  builder.setInsertionPointToStart(branch.elseBlock());
  SmallVector<Value> copies;
  for (Value value : shared)
    copies.push_back(
        CloneOp::create(builder, loc, value.getType(), value, SizeOp::create(builder, loc, value)));
  scf::YieldOp::create(builder, loc, copies);
}

/// Variables that the same functions store become a context's own together. A flag and a branch for
/// each of a model's hundreds of caches would make the liveness of the bytecode quadratic.
DenseMap<Attribute, FlatSymbolRefAttr> addFlags(ModuleOp module) {
  llvm::MapVector<Attribute, SmallVector<Operation *>> writers;
  for (auto function : module.getOps<func::FuncOp>())
    for (auto store : function.getOps<util::GlobalStoreOp>())
      if (isResource(store.getValue()))
        writers[store.getGlobalAttr()].push_back(function);

  SymbolTable symbols(module);
  DenseMap<ArrayRef<Operation *>, FlatSymbolRefAttr> byWriters;
  DenseMap<Attribute, FlatSymbolRefAttr> flags;
  for (auto &[variable, functions] : writers) {
    FlatSymbolRefAttr &flag = byWriters[functions];
    if (!flag) {
      StringRef name = cast<FlatSymbolRefAttr>(variable).getValue();
      flag = addGlobal(symbols, module.getLoc(), name + ".is_own",
                       IntegerType::get(module.getContext(), 1), /*isMutable=*/true);
      storeFlag(&getBody(getOrCreateInitializer(module)).front(), false, flag);
    }
    flags[variable] = flag;
  }
  return flags;
}

struct UnshareVariablesPass : impl::UnshareVariablesPassBase<UnshareVariablesPass> {
  void runOnOperation() override {
    DenseMap<Attribute, FlatSymbolRefAttr> flags = addFlags(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      llvm::MapVector<Attribute, SmallVector<Value>> loads;
      for (auto store : function.getOps<util::GlobalStoreOp>())
        if (FlatSymbolRefAttr flag = flags.lookup(store.getGlobalAttr()))
          loads.try_emplace(flag);
      for (auto load : function.getOps<util::GlobalLoadOp>())
        if (auto *group = loads.find(flags.lookup(load.getGlobalAttr())); group != loads.end())
          group->second.push_back(load);

      for (auto &[name, group] : loads) {
        auto flag = cast<FlatSymbolRefAttr>(name);
        // Nothing between the stores and here can fail, so the flag changes with the values.
        storeFlag(getBody(function).getTerminator(), true, flag);
        if (!group.empty())
          unshare(group, flag);
      }
    }
  }
};

} // namespace
} // namespace ingot::stream
