#include "dialects/Stream/StreamOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "passes/stream/ArenaLayout.h"
#include "passes/stream/Passes.h"
#include "passes/stream/SizeAnalysis.h"
#include "passes/structure/Checks.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_PLANMEMORYPASS
#include "passes/stream/Passes.h.inc"

namespace {

/// From this size on a dispatch keeps a device busy by itself, so reusing memory is worth more than
/// running beside its neighbour.
constexpr double reuseThreshold = 64 * 1024;

/// The memory behind a value and every in-place update of it. A wave is the commands between two
/// barriers. Lifetimes are counted in waves, so reusing memory needs no barrier of its own.
struct Storage {
  /// Null for memory that exists before the submission.
  Value size;
  Value memory;
  bool escapes = false;
  Operation *lastUser = nullptr;
  int firstWave = -1;
  int lastWave = -1;
  int lastWriteWave = -1;

  bool isInArena() const { return size && !escapes; }
};

class SubmissionPlanner {
public:
  SubmissionPlanner(SubmitOp submit, SizeAnalysis &sizes)
      : submit(submit), sizes(sizes), builder(submit) {}

  void run() {
    findStorage();
    formWaves();
    allocate();
    emitCommands();
  }

private:
  void findStorage();
  void formWaves();
  void allocate();
  void emitCommands();

  Storage &getStorage(Value value) { return storages[roots.lookup_or(value, value)]; }
  static SmallVector<Value> getBindings(Operation *op) {
    SmallVector<Value> bindings(getInputs(op));
    llvm::append_range(bindings, op->getResults());
    return bindings;
  }

  SubmitOp submit;
  SizeAnalysis &sizes;
  OpBuilder builder;
  SmallVector<Operation *> commands;
  DenseSet<Operation *> startsWave;
  DenseMap<Value, Value> roots;
  llvm::MapVector<Value, Storage> storages;
};

void SubmissionPlanner::findStorage() {
  for (Operation &op : submit.getBody()->without_terminator()) {
    auto dispatch = dyn_cast<DispatchOp>(op);
    for (OpResult result : op.getResults()) {
      if (OpOperand *input =
              dispatch ? dispatch.getUpdatedInput(result.getResultNumber()) : nullptr) {
        Value root = roots.lookup_or(input->get(), input->get());
        roots[result] = root;
      } else {
        storages[result].size = getStatedSize(result);
      }
    }
    if (isa<EmptyOp>(op))
      continue;
    commands.push_back(&op);
    for (Value binding : getBindings(&op))
      getStorage(binding).lastUser = &op;
  }
  for (Value yielded : submit.getBody()->getTerminator()->getOperands())
    getStorage(yielded).escapes = true;
}

void SubmissionPlanner::formWaves() {
  int wave = 0;
  double freedInWave = 0;
  for (Operation *op : commands) {
    SmallVector<Value> bindings = getBindings(op);
    bool depends =
        llvm::any_of(getInputs(op), [&](Value v) { return getStorage(v).lastWriteWave == wave; }) ||
        llvm::any_of(op->getResults(), [&](Value v) { return getStorage(v).lastWave == wave; });
    bool reuses = freedInWave >= reuseThreshold && llvm::any_of(bindings, [&](Value binding) {
                    const Storage &storage = getStorage(binding);
                    return storage.isInArena() && storage.firstWave < 0 &&
                           sizes.estimate(storage.size) >= reuseThreshold;
                  });
    if (depends || reuses) {
      startsWave.insert(op);
      ++wave;
      freedInWave = 0;
    }

    for (Value binding : bindings) {
      Storage &storage = getStorage(binding);
      storage.lastWave = wave;
      if (storage.firstWave < 0)
        storage.firstWave = wave;
      if (storage.isInArena() && storage.lastUser == op)
        freedInWave += sizes.estimate(storage.size);
    }
    for (Value result : op->getResults())
      getStorage(result).lastWriteWave = wave;
  }
}

void SubmissionPlanner::allocate() {
  auto type = ResourceType::get(submit.getDeviceAttr());
  SmallVector<Transient> transients;
  SmallVector<Storage *> packed;
  for (auto &[root, storage] : storages) {
    if (!storage.size) {
      storage.memory = root;
    } else if (storage.escapes) {
      storage.memory =
          AllocOp::create(builder, root.getLoc(), type, Lifetime::Transient, storage.size);
    } else if (storage.lastUser) {
      transients.push_back({storage.size, static_cast<unsigned>(storage.firstWave),
                            static_cast<unsigned>(storage.lastWave)});
      packed.push_back(&storage);
    }
  }
  if (!transients.empty()) {
    Location loc = submit.getLoc();
    ArenaLayout layout = layOutArena(builder, loc, sizes, transients);
    Value arena = AllocOp::create(builder, loc, type, Lifetime::Transient, layout.size);
    for (auto [storage, offset] : llvm::zip(packed, layout.offsets))
      storage->memory = ViewOp::create(builder, loc, arena, offset, storage->size);
  }
  for (EmptyOp empty : submit.getBody()->getOps<EmptyOp>())
    if (Value memory = getStorage(empty).memory)
      memory.getDefiningOp()->setAttr(kUndefinedAttr, builder.getUnitAttr());
}

void SubmissionPlanner::emitCommands() {
  auto getMemory = [&](ValueRange values) {
    return llvm::map_to_vector(values, [&](Value value) { return getStorage(value).memory; });
  };
  if (!commands.empty()) {
    auto planned = SubmitOp::create(builder, submit.getLoc(), submit.getDeviceAttr());
    builder.setInsertionPointToStart(planned.getBody());
  }
  for (Operation *op : commands) {
    if (startsWave.contains(op))
      CommandBarrierOp::create(builder, op->getLoc());
    SmallVector<Value> inputs = getMemory(getInputs(op));
    SmallVector<Value> outputs = getMemory(op->getResults());
    if (auto dispatch = dyn_cast<DispatchOp>(op))
      setCheckMessages(CommandDispatchOp::create(builder, op->getLoc(), dispatch.getKernelAttr(),
                                                 inputs, dispatch.getScalars(), outputs),
                       getCheckMessages(dispatch));
    else if (auto collect = dyn_cast<CollectOp>(op))
      CommandCollectOp::create(builder, op->getLoc(), inputs, collect.getOffset(),
                               collect.getLength(), outputs.front());
    else
      CommandCopyOp::create(builder, op->getLoc(), inputs.front(), outputs.front());
  }
  submit.getOutputs().replaceAllUsesWith(
      getMemory(submit.getBody()->getTerminator()->getOperands()));
  submit.erase();
}

struct PlanMemoryPass : impl::PlanMemoryPassBase<PlanMemoryPass> {
  void runOnOperation() override {
    SizeAnalysis sizes(getOperation());
    SmallVector<SubmitOp> submissions;
    getOperation()->walk([&](SubmitOp submit) {
      if (isDeviceWork(&submit.getBody()->front()))
        submissions.push_back(submit);
    });
    for (SubmitOp submit : submissions)
      SubmissionPlanner(submit, sizes).run();
  }
};

} // namespace
} // namespace ingot::stream
