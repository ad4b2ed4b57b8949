#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "passes/global/Constants.h"
#include "passes/global/Dialects.h"
#include "passes/global/Passes.h"
#include "passes/structure/Affinity.h"
#include "passes/structure/Generics.h"
#include "passes/structure/Programs.h"
#include "passes/structure/Sequential.h"
#include "passes/structure/Views.h"

using namespace mlir;

namespace ingot::global {

#define GEN_PASS_DEF_HOISTCONSTANTSPASS
#include "passes/global/Passes.h.inc"

namespace {

/// Enough for f16 weights that the model widens.
constexpr int64_t kMostGrowth = 2;

/// Calls `visit` on each value that `op`, or an op inside it, uses.
void forEachInput(Operation *op, function_ref<void(Value)> visit) {
  op->walk([&](Operation *inner) { llvm::for_each(inner->getOperands(), visit); });
}

/// Whether `tensor` is a fill, or repeats a list such as a bias, and so reads as well in any order.
bool repeatsAList(Value tensor) {
  auto op = tensor.getDefiningOp<linalg::GenericOp>();
  return op && isView(op) && llvm::all_of(getReads(op), [&](OpOperand *read) {
           return read->getOwner() == op && op.getRank(read) <= 1;
         });
}

bool isWorthHoisting(Value value, const Constants &constants) {
  Operation *op = value.getDefiningOp();
  if (!(isa<linalg::GenericOp, tensor::InsertSliceOp>(op) || isSequential(op)) ||
      !constants.contains(value))
    return false;
  // An attention can skip the keys that a mask hides only if it sees how the mask is computed.
  if (auto generic = dyn_cast<linalg::GenericOp>(op);
      generic && getElementTypeOrSelf(value).isInteger(1) && constants.isComputed(value) &&
      !isReduction(generic) && !isExpensive(generic) && !isPacking(op))
    return false;
  // Other views are free to read through, but a transpose would be a gather in every call.
  std::optional<Transpose> transpose = matchTranspose(value);
  bool costs = !isView(op) || (transpose && !repeatsAList(transpose->source));
  return isPacking(op) || (costs && constants.isWorthStoring(value, kMostGrowth));
}

/// Builds one initializer for all functions. Those that pack the same weight, such as a prefill and
/// a decode, then get one copy of it.
class Hoister {
public:
  explicit Hoister(ModuleOp module) : symbols(module), builder(module.getContext()) {
    // It comes last, after any initializer whose globals it reads.
    builder.setInsertionPointToEnd(module.getBody());
    initializer = util::InitializerOp::create(builder, module.getLoc());
    builder.createBlock(&initializer.getBody());
  }

  void hoist(func::FuncOp function);
  void finish();

private:
  void copyToInitializer(Operation *op, IRMapping &mapping);

  SymbolTable symbols;
  OpBuilder builder;
  util::InitializerOp initializer;
  /// By global. CSE would not merge loads across the stores.
  DenseMap<Attribute, Value> loaded;
  /// The two ends of each global that holds a hoisted value.
  SmallVector<std::pair<util::GlobalStoreOp, util::GlobalLoadOp>> handovers;
};

void Hoister::copyToInitializer(Operation *op, IRMapping &mapping) {
  auto load = dyn_cast<util::GlobalLoadOp>(op);
  if (!load) {
    builder.clone(*op, mapping);
    return;
  }
  Value &copy = loaded[load.getGlobalAttr()];
  if (!copy)
    copy = builder.clone(*op)->getResult(0);
  mapping.map(load.getResult(), copy);
}

void Hoister::hoist(func::FuncOp function) {
  Constants constants(function, symbols);
  SmallVector<Operation *> ops = getHostOps(function);

  // Going backwards finds the last constant of each chain: the one that a call really needs.
  DenseSet<Value> neededByCalls;
  DenseSet<Value> neededAtLoad;
  llvm::SetVector<Value> hoisted;
  for (Operation *op : llvm::reverse(ops)) {
    bool runsInCalls = op->getNumResults() == 0;
    for (Value result : op->getResults()) {
      if (!constants.contains(result) || !isWorthHoisting(result, constants))
        runsInCalls |= neededByCalls.contains(result) || !constants.contains(result);
      else if (neededByCalls.contains(result) && hoisted.insert(result))
        neededAtLoad.insert(result);
    }
    if (runsInCalls && isa<scf::SCFDialect>(op->getDialect()))
      neededByCalls.insert_range(op->getOperands());
    else if (runsInCalls)
      forEachInput(op, [&](Value input) { neededByCalls.insert(input); });
    if (llvm::any_of(op->getResults(), [&](Value result) { return neededAtLoad.contains(result); }))
      forEachInput(op, [&](Value input) { neededAtLoad.insert(input); });
  }

  IRMapping mapping;
  for (Operation *op : ops)
    if (llvm::any_of(op->getResults(), [&](Value result) { return neededAtLoad.contains(result); }))
      copyToInitializer(op, mapping);
  for (auto [number, value] : llvm::enumerate(llvm::reverse(hoisted))) {
    OpBuilder outside(function);
    std::string name = (function.getName() + "_constant_" + Twine(number)).str();
    auto global = util::GlobalOp::create(outside, value.getLoc(), name, value.getType(),
                                         /*isMutable=*/false);
    global.setAffinityAttr(getAffinity(value.getDefiningOp()));
    StringAttr symbol = symbols.insert(global);
    auto store =
        util::GlobalStoreOp::create(builder, value.getLoc(), mapping.lookup(value), symbol);
    outside.setInsertionPointAfterValue(value);
    auto load = util::GlobalLoadOp::create(outside, value.getLoc(), value.getType(), symbol);
    Value(value).replaceAllUsesWith(load);
    handovers.emplace_back(store, load);
  }
}

void Hoister::finish() {
  if (handovers.empty())
    return initializer.erase();
  util::ReturnOp::create(builder, initializer.getLoc());
  IRRewriter rewriter(initializer);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, initializer);
  DenseMap<Value, FlatSymbolRefAttr> homes;
  for (auto [store, load] : handovers) {
    auto [home, isFirst] = homes.try_emplace(store.getValue(), store.getGlobalAttr());
    if (isFirst)
      continue;
    load.setGlobalAttr(home->second);
    symbols.erase(symbols.lookup(store.getGlobal()));
    store.erase();
  }
}

struct HoistConstantsPass : impl::HoistConstantsPassBase<HoistConstantsPass> {
  void runOnOperation() override {
    Hoister hoister(getOperation());
    for (func::FuncOp function : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      hoister.hoist(function);
    hoister.finish();
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace ingot::global
