#include "passes/stream/SampledRun.h"

#include "dialects/Stream/StreamOps.h"
#include "dialects/Util/StateAttrs.h"
#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "passes/structure/Slots.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/CheckedArithmetic.h"

#include <array>

using namespace mlir;

namespace ingot::stream {

SampledRun::SampledRun(Operation *function, unsigned sample)
    : sample(sample), random(sample + 1), isInitializer(isa<util::InitializerOp>(function)) {
  function->walk([&](util::GlobalStoreOp store) { storedGlobals.insert(store.getGlobalAttr()); });
}

bool SampledRun::givesWritableMemory(Operation *op) const {
  if (auto load = dyn_cast<util::GlobalLoadOp>(op))
    return !isInitializer && storedGlobals.contains(load.getGlobalAttr());
  if (auto import = dyn_cast<ImportOp>(op)) {
    auto argument = dyn_cast<BlockArgument>(import.getTensor());
    auto function = op->getParentOfType<func::FuncOp>();
    return argument && function && function.getArgAttr(argument.getArgNumber(), util::kDonatedAttr);
  }
  return !isa<ConstantOp, PoolOp, ParameterOp>(op);
}

/// Typical extents, tiny ones, two mixtures, and huge ones.
int64_t SampledRun::drawExtent() {
  static constexpr std::array<std::array<int64_t, 4>, kSampleCount> extents = {
      {{128, 128, 128, 128}, {3, 4, 5, 7}, {0, 1, 2, 70}, {1, 3, 17, 500}, {999, 999, 4097, 4097}}};
  if (sample >= kSampleCount)
    return int64_t{256} << sample;
  return extents[sample][random() % extents[sample].size()];
}

/// A second iteration meets what the first left. Deep loops get one, so that the cost stays linear.
unsigned SampledRun::drawTripCount() {
  constexpr unsigned deepestRepeated = 3;
  unsigned count = sample < 2 ? 2 : random() % 3;
  return depth < deepestRepeated ? count : std::min(count, 1U);
}

/// Knows the ops that sizes and offsets are made of. Any other may give any extent.
void SampledRun::evaluate(Operation *op) {
  for (Value result : op->getResults()) {
    if (!result.getType().isIndex())
      continue;
    int64_t a = op->getNumOperands() == 2 ? get(op->getOperand(0)) : 0;
    int64_t b = op->getNumOperands() == 2 ? get(op->getOperand(1)) : 0;
    auto number = TypeSwitch<Operation *, std::optional<int64_t>>(op)
                      .Case([&](arith::ConstantOp) { return getConstantIntValue(result); })
                      .Case([&](arith::AddIOp) { return llvm::checkedAdd(a, b); })
                      .Case([&](arith::SubIOp) { return llvm::checkedSub(a, b); })
                      .Case([&](arith::MulIOp) { return llvm::checkedMul(a, b); })
                      .Case([&](arith::AndIOp) { return a & b; })
                      .Case([&](arith::MaxSIOp) { return std::max(a, b); })
                      .Case([&](arith::MinSIOp) { return std::min(a, b); })
                      .Default([&](Operation *) { return drawExtent(); });
    hasPossibleSizes &= number.has_value();
    set(result, number.value_or(0));
  }
}

LogicalResult SampledRun::runRegion(Block &block, SmallVector<int64_t> &state) {
  for (auto [argument, number] : llvm::zip(block.getArguments(), state))
    set(argument, number);
  ++depth;
  LogicalResult result = runBlock(block);
  --depth;
  Operation *end = block.getTerminator();
  state = llvm::map_to_vector(end->getOperands().drop_front(isa<scf::ConditionOp>(end) ? 1 : 0),
                              [&](Value value) { return get(value); });
  return result;
}

LogicalResult SampledRun::runControlFlow(Operation *op) {
  auto getAll = [&](ValueRange range) {
    return llvm::map_to_vector(range, [&](Value value) { return get(value); });
  };
  SmallVector<int64_t> state;
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    state = getAll(loop.getInitArgs());
    for (unsigned left = drawTripCount(); left > 0; --left) {
      state.insert(state.begin(), drawExtent());
      if (failed(runRegion(*loop.getBody(), state)))
        return failure();
    }
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    state = getAll(loop.getInits());
    // The test runs once more than the body.
    for (unsigned step = 0, steps = 2 * drawTripCount() + 1; step < steps; ++step)
      if (failed(runRegion(loop.getRegion(step % 2).front(), state)))
        return failure();
  } else if (Region &arm = op->getRegion(sample < 2 ? sample : random() % 2); !arm.empty()) {
    if (failed(runRegion(arm.front(), state)))
      return failure();
  }
  for (auto [result, number] : llvm::zip_equal(op->getResults(), state))
    set(result, number);
  return success();
}

LogicalResult SampledRun::runBlock(Block &block) {
  if (depth == 0)
    for (BlockArgument argument : block.getArguments())
      set(argument, drawExtent());
  for (Operation &op : block) {
    if (!isControlFlow(&op))
      evaluate(&op);
    if (failed(isControlFlow(&op) ? runControlFlow(&op) : visit(&op)))
      return failure();
  }
  return success();
}

} // namespace ingot::stream
