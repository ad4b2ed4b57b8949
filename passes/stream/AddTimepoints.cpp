#include "dialects/Stream/StreamOps.h"
#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/stream/ControlFlow.h"
#include "passes/stream/HostCode.h"
#include "passes/stream/Passes.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_ADDTIMEPOINTSPASS
#include "passes/stream/Passes.h.inc"

namespace {

using Timepoints = llvm::SmallSetVector<Value, 2>;
/// For each device, what its next submission waits for.
using Queues = llvm::MapVector<Attribute, Timepoints>;

Value join(OpBuilder &builder, Location loc, const Timepoints &timepoints) {
  return builder.createOrFold<JoinOp>(loc, timepoints.getArrayRef());
}

llvm::SetVector<Attribute> findDevices(Operation *root) {
  llvm::SetVector<Attribute> devices;
  root->walk([&](Operation *op) {
    if (isCommand(op) || isa<LoadOp>(op))
      for (Value resource : llvm::make_filter_range(op->getOperands(), isResource))
        devices.insert(getDevice(resource));
  });
  return devices;
}

/// Whether `submit` is a transfer that no later call can race with.
bool movesOnlyTransients(SubmitOp submit) {
  Operation *command = &submit.getBody()->front();
  return isTransfer(command) && llvm::all_of(command->getOperands(), [](Value operand) {
           auto alloc = operand.getDefiningOp<AllocOp>();
           return !isResource(operand) || (alloc && alloc.getLifetime() == Lifetime::Transient);
         });
}

/// Orders the ops of one block. Transfers are tracked by resource, so that unrelated work overlaps
/// with them, until control flow renames the resources; then they join their devices' queues.
class BlockScheduler {
public:
  /// If `progress` is set, that global always covers all that may touch a variable.
  BlockScheduler(Queues queues, FlatSymbolRefAttr progress)
      : queues(std::move(queues)), progress(progress) {}

  void run(Block &block) {
    for (Operation &op : llvm::make_early_inc_range(block)) {
      if (auto submit = dyn_cast<SubmitOp>(op))
        visitSubmit(submit);
      else if (auto load = dyn_cast<LoadOp>(op))
        visitLoad(load);
      else if (isControlFlow(&op))
        visitControlFlow(&op);
    }
    settleTransfers();
  }

  /// What must be reached for all work so far to be complete, less what the rest implies.
  Timepoints getFrontier(Block &block) const {
    Timepoints all;
    for (const Timepoints &queue : llvm::make_second_range(queues))
      all.set_union(queue);
    all.set_union(unawaited);
    all.remove_if([&](Value timepoint) {
      return llvm::any_of(timepoint.getUsers(), [&](Operation *user) {
        return isa<SubmitOp>(user) && user->getBlock() == &block;
      });
    });
    return all;
  }

private:
  Timepoints getReadWaits(Value resource) {
    Timepoints waits = queues[getDevice(resource)];
    if (Value arrival = arrivals.lookup(resource))
      waits.insert(arrival);
    return waits;
  }

  void visitSubmit(SubmitOp submit) {
    if (Operation *first = &submit.getBody()->front(); isTransfer(first)) {
      Timepoints waits;
      for (Value source : getInputs(first)) {
        waits.set_union(getReadWaits(source));
        departures[source].insert(submit.getDone());
      }
      submit.getWaitsMutable().assign(waits.getArrayRef());
      arrivals[first->getOperands().back()] = submit.getDone();
      unawaited.insert(submit.getDone());
    } else {
      Timepoints &queue = queues[submit.getDeviceAttr()];
      for (Operation &command : *submit.getBody())
        addTransferWaits(&command, queue);
      submit.getWaitsMutable().assign(queue.takeVector());
      queue.insert(submit.getDone());
    }
    unawaited.set_subtract(submit.getWaits());

    // The call may fail at any later point, and the next one must still wait for this work.
    if (progress && !movesOnlyTransients(submit)) {
      OpBuilder builder(submit->getNextNode());
      Value all = join(builder, submit.getLoc(), getFrontier(*submit->getBlock()));
      util::GlobalStoreOp::create(builder, submit.getLoc(), all, progress);
    }
  }

  void addTransferWaits(Operation *command, Timepoints &waits) {
    for (Value operand : command->getOperands())
      if (Value arrival = arrivals.lookup(operand))
        waits.insert(arrival);
    if (auto dispatch = dyn_cast<CommandDispatchOp>(command))
      for (Value written : dispatch.getOutputs())
        waits.set_union(departures.lookup(written));
  }

  void visitLoad(LoadOp load) {
    OpBuilder builder(load);
    for (Value timepoint : getReadWaits(load.getSource()))
      if (awaited.insert(timepoint).second)
        AwaitOp::create(builder, load.getLoc(), timepoint);
  }

  void settleTransfers() {
    for (auto &[resource, done] : arrivals)
      queues[getDevice(resource)].insert(done);
    for (auto &[resource, done] : departures)
      queues[getDevice(resource)].set_union(done);
    arrivals.clear();
    unawaited.clear();
    departures.clear();
  }

  void visitControlFlow(Operation *op) {
    if (involvesDevice(op) || llvm::any_of(op->getResults(), isResource))
      settleTransfers();
    llvm::SetVector<Attribute> devices = findDevices(op);
    if (devices.empty())
      return;

    auto gather = [&](Queues &from, Operation *position) {
      OpBuilder builder(position);
      return llvm::map_to_vector(devices, [&](Attribute device) {
        return join(builder, position->getLoc(), from[device]);
      });
    };
    auto scatter = [&](ArrayRef<Value> timepoints, Queues &to) {
      for (auto [device, timepoint] : llvm::zip(devices, timepoints)) {
        to[device].clear();
        to[device].insert(timepoint);
      }
    };
    auto visit = [&](Block &block, MutableArrayRef<Value> state) {
      BlockScheduler inner(queues, progress);
      scatter(state, inner.queues);
      inner.run(block);
      llvm::copy(gather(inner.queues, block.getTerminator()), state.begin());
    };
    scatter(carryThrough(op, gather(queues, op), visit), queues);
  }

  Queues queues;
  FlatSymbolRefAttr progress;
  llvm::MapVector<Value, Value> arrivals;
  llvm::MapVector<Value, Timepoints> departures;
  /// The arrivals that no submission waits for yet.
  Timepoints unawaited;
  DenseSet<Value> awaited;
};

bool touchesVariables(func::FuncOp function, const SymbolTable &symbols) {
  auto isVariable = [&](auto access) {
    auto global = symbols.lookup<util::GlobalOp>(access.getGlobalAttr().getAttr());
    return global.getIsMutable() && isa<ResourceType>(global.getType());
  };
  return llvm::any_of(function.getOps<util::GlobalLoadOp>(), isVariable) ||
         llvm::any_of(function.getOps<util::GlobalStoreOp>(), isVariable);
}

FlatSymbolRefAttr addProgressGlobal(ModuleOp module, SymbolTable &symbols) {
  auto builder = OpBuilder::atBlockBegin(&getBody(getOrCreateInitializer(module)));
  Location loc = module.getLoc();
  Value reached = join(builder, loc, {});
  FlatSymbolRefAttr global =
      addGlobal(symbols, loc, "variables.ready", reached.getType(), /*isMutable=*/true);
  util::GlobalStoreOp::create(builder, loc, reached, global);
  return global;
}

struct AddTimepointsPass : impl::AddTimepointsPassBase<AddTimepointsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    FlatSymbolRefAttr progress;
    for (Operation *host : getHostFunctions(module)) {
      Block &body = getBody(host);
      Location loc = host->getLoc();
      auto builder = OpBuilder::atBlockBegin(&body);
      auto function = dyn_cast<func::FuncOp>(host);
      bool isStateful = function && touchesVariables(function, symbols);

      Timepoints start;
      if (function)
        start.insert(EntryOp::create(builder, loc));
      if (isStateful) {
        if (!progress)
          progress = addProgressGlobal(module, symbols);
        start.insert(
            util::GlobalLoadOp::create(builder, loc, builder.getType<TimepointType>(), progress));
      }
      Queues queues;
      for (Attribute device : findDevices(host))
        queues[device] = start;
      bool isIdle = queues.empty();

      BlockScheduler scheduler(std::move(queues), isStateful ? progress : FlatSymbolRefAttr());
      scheduler.run(body);
      Timepoints end = isIdle ? start : scheduler.getFrontier(body);
      builder.setInsertionPoint(body.getTerminator());
      if (function)
        ExitOp::create(builder, loc, end.getArrayRef());
      else
        for (Value timepoint : end)
          AwaitOp::create(builder, loc, timepoint);
    }
  }
};

} // namespace
} // namespace ingot::stream
