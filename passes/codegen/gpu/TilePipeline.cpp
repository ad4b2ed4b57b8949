#include "passes/codegen/gpu/TilePipeline.h"

#include "dialects/SIMT/SIMTOps.h"
#include "dialects/Util/Storage.h"

using namespace mlir;

namespace ingot::codegen {

using enum TileCopy::Means;

TilePipeline::TilePipeline(GpuExport &code, const MatrixUnit &unit, ArrayRef<TileWalk> walks,
                           int64_t stages, int64_t lag, int64_t leastBytes)
    : code(code), builder(code.builder), unit(unit), stages(stages), lag(lag), byteOffsets{0} {
  for (const TileWalk &walk : walks)
    byteOffsets.push_back(static_cast<int64_t>(
        llvm::alignTo(byteOffsets.back() + walk.countBytes(), SharedTile::kAlignment)));
  memory = code.allocateWorkgroupMemory(
      builder.getI8Type(), std::max(stages * byteOffsets.back(), leastBytes),
      unit.has(MatrixUnit::MultipliesInTeams) ? SharedTile::kAlignment : kChunkBytes);
  for (const TileWalk &walk : walks)
    copies.emplace_back(code, unit, walk, code.view(memory, walk.source.getElementType()));
  if (uses(Bulk))
    signals = code.allocateWorkgroupMemory(builder.getI64Type(), stages);
}

bool TilePipeline::uses(TileCopy::Means means) const {
  return llvm::any_of(copies, [&](const TileCopy &copy) { return copy.means == means; });
}

SharedTile TilePipeline::getTile(size_t walk, const Polynomial &step) const {
  int64_t bytes = util::getElementBytes(copies[walk].walk.source.getElementType());
  return copies[walk].getTile(mod(step, stages) * (byteOffsets.back() / bytes) +
                              byteOffsets[walk] / bytes);
}

void TilePipeline::forEachSignal(function_ref<void(Value)> body) {
  builder.when(builder.less(code.thread, stages), [&] { body(builder.get(code.thread)); });
}

void TilePipeline::start(const Polynomial &step, const Polynomial &steps) {
  auto startBulkCopies = [&] {
    Address signal{signals, mod(step, stages)};
    int64_t bytes = 0;
    for (const TileCopy &copy : copies)
      bytes += copy.means == Bulk ? copy.walk.countBytes() : 0;
    simt::SignalArriveOp::create(builder, signals, builder.get(signal.offset), bytes);
    for (auto [walk, copy] : llvm::enumerate(copies))
      if (copy.means == Bulk)
        copy.startInBulk(step, getTile(walk, step), signal);
  };
  builder.when(builder.less(step, steps), [&] {
    if (uses(Bulk))
      builder.when(builder.less(code.thread, 1), startBulkCopies);
    for (auto [walk, copy] : llvm::enumerate(copies))
      if (copy.means == Chunks)
        copy.start(step, getTile(walk, step));
  });
  if (uses(Chunks))
    simt::CopyCommitOp::create(builder);
}

SmallVector<Values> TilePipeline::fetch(const Polynomial &step) {
  SmallVector<Values> fetched;
  for (TileCopy &copy : copies)
    fetched.push_back(copy.means == Registers ? copy.fetch(step) : Values());
  return fetched;
}

void TilePipeline::deposit(const Polynomial &step, ArrayRef<Values> fetched) {
  for (auto [walk, values] : llvm::enumerate(fetched))
    if (!values.empty())
      copies[walk].deposit(values, getTile(walk, step));
}

void TilePipeline::publish(int64_t pending) {
  if (uses(Chunks))
    simt::CopyWaitOp::create(builder, std::max<int64_t>(pending, 0));
  if (unit.has(MatrixUnit::MultipliesInTeams) && (uses(Chunks) || uses(Registers)))
    simt::PublishOp::create(builder);
  code.barrier();
}

Values TilePipeline::run(const Polynomial &steps, ValueRange carried, Body body,
                         function_ref<void()> meanwhile) {
  bool reusesStages = !isAtMost(steps, stages);
  int64_t ahead = reusesStages ? stages - lag : stages;
  if (uses(Bulk)) {
    forEachSignal([&](Value index) { simt::SignalInitOp::create(builder, signals, index, 1); });
    simt::PublishOp::create(builder);
    code.barrier();
  }
  if (uses(Bulk) || uses(Chunks))
    builder.loop(0, ahead, [&](const Polynomial &step) { start(step, steps); });
  if (meanwhile)
    meanwhile();
  if (uses(Chunks) || uses(Registers)) {
    deposit(0, fetch(0));
    publish(ahead - 1);
  }

  Values results = builder.loop(0, steps, carried, [&](const Polynomial &step, ValueRange before) {
    // The last step fetches a tile that nobody reads, which saves a branch around the loads.
    SmallVector<Values> fetched;
    if (!isAtMost(steps, 1))
      fetched = fetch(step + 1);
    if (uses(Bulk)) {
      Value stage = builder.get(mod(step, stages));
      simt::SignalWaitOp::create(builder, signals, stage,
                                 builder.get(mod(floorDiv(step, stages), 2)));
    }
    SmallVector<SharedTile> tiles;
    for (size_t walk : llvm::seq(copies.size()))
      tiles.push_back(getTile(walk, step));
    Values after = body(step, tiles, before);
    if (stages >= lag + 2)
      deposit(step + 1, fetched);
    else
      builder.when(builder.less(step + 1, steps), [&] { deposit(step + 1, fetched); });
    publish(ahead - 2);
    start(step + ahead, steps);
    return after;
  });
  if (uses(Bulk))
    forEachSignal([&](Value index) { simt::SignalDropOp::create(builder, signals, index); });
  return results;
}

} // namespace ingot::codegen
