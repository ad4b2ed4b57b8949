#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/global/Dialects.h"
#include "passes/global/Passes.h"
#include "passes/structure/Affinity.h"
#include "passes/structure/Programs.h"
#include "passes/structure/Slots.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace ingot::global {

#define GEN_PASS_DEF_PLACEPASS
#include "passes/global/Passes.h.inc"

namespace {

/// Any placement is correct, so propagation round loops may stop before it settles.
constexpr int kMostRounds = 4;

/// Why a value is on its device. The strongest reason among an op's operands decides. With none,
/// the value is made from constants and scalars, which every device has.
enum class Reason : uint8_t { None, DerivedFromDefault, Explicit };

struct Placement {
  Device device;
  Reason reason = Reason::None;
};

bool isTensor(Value value) { return isa<RankedTensorType>(value.getType()); }

/// The tensors that a host op takes, or gathers from in its body.
SmallVector<OpOperand *> getTensorUses(Operation *op) {
  SmallVector<OpOperand *> uses;
  op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
    for (OpOperand &use : inner->getOpOperands())
      if (isTensor(use.get()))
        uses.push_back(&use);
    return isControlFlow(op) ? WalkResult::skip() : WalkResult::advance();
  });
  return uses;
}

/// The globals, and a copy of each immutable one for every further device that reads it.
class Globals {
public:
  explicit Globals(ModuleOp module) : symbols(module) {
    for (auto global : module.getOps<util::GlobalOp>())
      declared[global] = global.getAffinityAttr();
  }

  util::GlobalOp lookUp(FlatSymbolRefAttr name) const {
    return symbols.lookup<util::GlobalOp>(name.getAttr());
  }
  Device getDeclaredDevice(FlatSymbolRefAttr name) const { return declared.lookup(lookUp(name)); }

  /// Puts a mutable global on `device`, unless it has one. Returns whether it did.
  bool adopt(FlatSymbolRefAttr name, Device device) {
    util::GlobalOp global = lookUp(name);
    if (!global.getIsMutable() || global.getAffinity() || accessed.contains(name))
      return false;
    global.setAffinityAttr(declared[global] = device);
    return true;
  }

  /// The globals of a function that has been placed can no longer move.
  void pin(Operation *function) {
    function->walk([&](util::GlobalLoadOp load) { accessed.insert(load.getGlobalAttr()); });
    function->walk([&](util::GlobalStoreOp store) { accessed.insert(store.getGlobalAttr()); });
  }

  FlatSymbolRefAttr getReplica(FlatSymbolRefAttr name, Device device) {
    util::GlobalOp global = lookUp(name);
    if (!global.getAffinity())
      global.setAffinityAttr(device);
    if (global.getAffinityAttr() == device)
      return name;
    FlatSymbolRefAttr &replica = replicas[name][device];
    if (!replica) {
      util::GlobalOp copy = global.clone();
      copy.setSymName((name.getValue() + "." + device.getValue()).str());
      copy.setAffinityAttr(device);
      replica = FlatSymbolRefAttr::get(symbols.insert(copy, std::next(global->getIterator())));
    }
    return replica;
  }

  void storeToReplicas(Operation *initializer) {
    initializer->walk([&](util::GlobalStoreOp store) {
      OpBuilder builder(store);
      for (FlatSymbolRefAttr replica : llvm::make_second_range(replicas[store.getGlobalAttr()]))
        util::GlobalStoreOp::create(builder, store.getLoc(), store.getValue(), replica);
    });
  }

private:
  SymbolTable symbols;
  DenseMap<Operation *, Device> declared;
  DenseSet<Attribute> accessed;
  DenseMap<Attribute, llvm::MapVector<Attribute, FlatSymbolRefAttr>> replicas;
};

class Placer {
public:
  Placer(Operation *program, Device defaultDevice, ArrayRef<NodeRule> rules, Globals &globals)
      : program(program), defaultDevice(defaultDevice), rules(rules), globals(globals) {}

  void run() {
    placeArguments();
    for (const Slot &slot : collectSlots<RankedTensorType>(program)) {
      for (OpOperand *source : slot.sources)
        destinations[source] = slot.values.front();
      for (Value value : slot.values)
        placements[value] = orDefault(Device());
    }
    auto propagate = [&] {
      for (int round = 0; round < kMostRounds; ++round)
        if (!propagateForward())
          break;
    };
    propagate();
    if (moveStateToWriters())
      propagate();
    globals.pin(program);
    // Going backwards, an op's users are settled before it is.
    SmallVector<Operation *> ops = getHostOps(program);
    for (Operation *op : llvm::reverse(ops)) {
      if (canBeMadeAnywhere(op))
        makeWhereUsed(op);
      else
        settle(op);
    }
    insertTransfers();
    // The operand of each transfer that was asked for is now on the target.
    for (Operation *op : ops)
      if (auto transfer = dyn_cast<flow::TensorTransferOp>(op))
        transfer.replaceAllUsesWith(transfer.getSource());
  }

private:
  Placement orDefault(Device device) const {
    return device ? Placement{device, Reason::Explicit}
                  : Placement{defaultDevice, Reason::DerivedFromDefault};
  }
  Device getDevice(Value value) const { return placements.lookup(value).device; }

  /// An initializer may read a global before it has stored to the copies.
  bool canReadReplica(util::GlobalLoadOp load) const {
    return isa<func::FuncOp>(program) && !globals.lookUp(load.getGlobalAttr()).getIsMutable();
  }

  void placeArguments();
  Placement infer(Operation *op) const;
  bool propagateForward();
  bool moveStateToWriters();
  bool canBeMadeAnywhere(Operation *op) const;
  void makeWhereUsed(Operation *op);
  Device getRequiredDevice(Operation *op, OpOperand *use) const;
  void settle(Operation *op);
  void insertTransfers();

  Operation *program;
  Device defaultDevice;
  ArrayRef<NodeRule> rules;
  Globals &globals;
  /// For the uses through which control flow passes a tensor, a value that it becomes.
  DenseMap<OpOperand *, Value> destinations;
  DenseMap<Value, Placement> placements;
  llvm::MapVector<OpOperand *, Device> required;
};

void Placer::placeArguments() {
  auto function = dyn_cast<func::FuncOp>(program);
  if (!function)
    return;
  for (auto [index, argument] : llvm::enumerate(function.getArguments())) {
    placements[argument] = orDefault(function.getArgAttrOfType<Device>(index, util::kAffinityAttr));
    function.setArgAttr(index, util::kAffinityAttr, getDevice(argument));
  }
}

Placement Placer::infer(Operation *op) const {
  if (auto transfer = dyn_cast<flow::TensorTransferOp>(op))
    return {transfer.getTargetAttr(), Reason::Explicit};
  if (auto collect = dyn_cast<flow::TensorCollectOp>(op))
    return {collect.getTargetAttr(), Reason::Explicit};
  if (auto load = dyn_cast<util::GlobalLoadOp>(op)) {
    if (Device declared = globals.getDeclaredDevice(load.getGlobalAttr()))
      return orDefault(declared);
    if (canReadReplica(load))
      return {};
    Device given = globals.lookUp(load.getGlobalAttr()).getAffinityAttr();
    return {orDefault(given).device, Reason::DerivedFromDefault};
  }
  Placement strongest;
  for (OpOperand *use : getTensorUses(op))
    if (Placement placement = placements.lookup(use->get()); placement.reason > strongest.reason)
      strongest = placement;
  // What states the shape of an argument is no node's work, whatever its location says.
  if (strongest.reason != Reason::None && !isa<flow::TensorReshapeOp>(op))
    for (const NodeRule &rule : llvm::reverse(rules))
      if (rule.matches(op->getLoc()))
        return {rule.device, Reason::Explicit};
  return strongest;
}

/// Returns whether a slot changed after ops that depend on it were visited.
bool Placer::propagateForward() {
  bool changed = false;
  auto updateSlots = [&](Operation *op, bool isLate) {
    for (const Slot &slot : getSlots(op))
      for (OpOperand *source : slot.sources) {
        Placement placement = placements.lookup(source->get());
        if (placement.reason <= placements.lookup(slot.values.front()).reason)
          continue;
        changed |= isLate;
        for (Value value : slot.values)
          placements[value] = placement;
      }
  };
  program->walk([&](Operation *op, const WalkStage &stage) {
    if (isControlFlow(op))
      updateSlots(op, !stage.isBeforeAllRegions());
    else if (stage.isBeforeAllRegions())
      for (Value result : llvm::make_filter_range(op->getResults(), isTensor))
        placements[result] = infer(op);
  });
  return changed;
}

/// State that has no device of its own stays where it is computed. Returns whether any moved.
bool Placer::moveStateToWriters() {
  bool moved = false;
  if (isa<func::FuncOp>(program))
    program->walk([&](util::GlobalStoreOp store) {
      if (Placement value = placements.lookup(store.getValue()); value.reason == Reason::Explicit)
        moved |= globals.adopt(store.getGlobalAttr(), value.device);
    });
  return moved;
}

bool Placer::canBeMadeAnywhere(Operation *op) const {
  if (op->getNumResults() == 0 || !isTensor(op->getResult(0)))
    return false;
  if (auto load = dyn_cast<util::GlobalLoadOp>(op))
    return canReadReplica(load);
  return placements.lookup(op->getResult(0)).reason == Reason::None;
}

/// Leaves a copy of `op` on each device that needs its results.
void Placer::makeWhereUsed(Operation *op) {
  llvm::MapVector<Attribute, SmallVector<OpOperand *>> uses;
  for (OpOperand &use : op->getUses())
    if (Device device = required.lookup(&use))
      uses[device].push_back(&use);
  if (uses.empty())
    uses.try_emplace(orDefault(getDevice(op->getResult(0))).device);

  OpBuilder builder(op);
  for (auto &[device, usesThere] : uses) {
    // Settling changes an op, so the original goes last.
    Operation *copy = device == uses.back().first ? op : builder.clone(*op);
    for (OpOperand *use : usesThere)
      use->set(copy->getResult(cast<OpResult>(use->get()).getResultNumber()));
    for (Value result : copy->getResults())
      placements[result].device = cast<Device>(device);
    if (auto load = dyn_cast<util::GlobalLoadOp>(copy))
      load.setGlobalAttr(globals.getReplica(load.getGlobalAttr(), cast<Device>(device)));
    settle(copy);
  }
}

/// Null if `op` takes the tensor on any device.
Device Placer::getRequiredDevice(Operation *op, OpOperand *use) const {
  if (Value destination = destinations.lookup(use))
    return getDevice(destination);
  if (isa<flow::TensorCollectOp>(op))
    return orDefault(getDevice(use->get())).device;
  if (auto store = dyn_cast<util::GlobalStoreOp>(op))
    return orDefault(globals.lookUp(store.getGlobalAttr()).getAffinityAttr()).device;
  if (auto exit = dyn_cast<func::ReturnOp>(op)) {
    auto stated = exit.getParentOp().getResultAttrOfType<Device>(use->getOperandNumber(),
                                                                 util::kAffinityAttr);
    return orDefault(stated ? stated : getDevice(use->get())).device;
  }
  return op->getNumResults() != 0 ? getDevice(op->getResult(0)) : Device();
}

/// Records the device of `op` on it, and what that requires of its operands.
void Placer::settle(Operation *op) {
  for (OpOperand *use : getTensorUses(op)) {
    Device device = getRequiredDevice(op, use);
    if (device)
      required[use] = device;
    if (auto exit = dyn_cast<func::ReturnOp>(op))
      exit.getParentOp().setResultAttr(use->getOperandNumber(), util::kAffinityAttr, device);
  }
  if (op->getNumResults() != 0 && !isControlFlow(op) &&
      !isa<flow::TensorReshapeOp, flow::TensorTransferOp, flow::TensorCollectOp,
           util::GlobalLoadOp>(op))
    setAffinity(op, getDevice(op->getResult(0)));
}

/// A transfer stands next to the definition, so a loop never repeats one that it need not.
void Placer::insertTransfers() {
  DenseMap<std::pair<Value, Attribute>, Value> copies;
  OpBuilder builder(program->getContext());
  for (auto [use, device] : required) {
    Value value = use->get();
    if (getDevice(value) == device)
      continue;
    Value &copy = copies[{value, device}];
    builder.setInsertionPointAfterValue(value);
    if (!copy)
      copy =
          flow::TensorTransferOp::create(builder, value.getLoc(), value.getType(), value, device);
    use->set(copy);
  }
}

void placeAll(ModuleOp module, Device defaultDevice, ArrayRef<NodeRule> rules) {
  Globals globals(module);
  // Functions go first, because their uses tell the initializers where to leave each global.
  for (auto function : module.getOps<func::FuncOp>())
    Placer(function, defaultDevice, rules, globals).run();
  for (auto initializer : module.getOps<util::InitializerOp>()) {
    globals.storeToReplicas(initializer);
    Placer(initializer, defaultDevice, rules, globals).run();
  }
}

struct PlacePass : impl::PlacePassBase<PlacePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<SmallVector<NodeRule>> rules = getNodeRules(module);
    if (failed(rules))
      return signalPassFailure();
    module->removeAttr(kNodeRulesAttr);
    if (SmallVector<Device> devices = getDevices(module); devices.size() > 1)
      placeAll(module, devices.front(), *rules);
    else
      module.walk([](flow::TensorTransferOp op) { op.replaceAllUsesWith(op.getSource()); });
    eraseDeadOps(module);
  }
};

} // namespace
} // namespace ingot::global
