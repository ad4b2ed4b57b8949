#pragma once

#include "passes/codegen/gpu/TileCopy.h"

namespace ingot::codegen {

/// A loop over the tiles of some walks, which copies later tiles while it works on earlier ones.
/// Each *stage* of workgroup memory holds one tile of every walk. A step costs one barrier.
class TilePipeline {
public:
  /// With a `lag` of 1, a step may leave a product running that still reads its tiles. There must
  /// be `lag + 2` stages, unless there is one for every step. The memory has at least `leastBytes`.
  TilePipeline(GpuExport &code, const MatrixUnit &unit, llvm::ArrayRef<TileWalk> walks,
               int64_t stages, int64_t lag = 0, int64_t leastBytes = 0);

  using Body = llvm::function_ref<Values(const Polynomial &step, llvm::ArrayRef<SharedTile> tiles,
                                         mlir::ValueRange carried)>;
  /// All threads of the workgroup run the loop together. It ends in a barrier. `meanwhile` is
  /// for work that can overlap the first copies.
  Values run(const Polynomial &steps, mlir::ValueRange carried, Body body,
             llvm::function_ref<void()> meanwhile = nullptr);
  SharedTile getTile(size_t walk, const Polynomial &step) const;

  /// Bytes that are free for other uses once every thread's last product is over. A barrier must
  /// come between those uses and the next run.
  mlir::Value memory;

private:
  bool uses(TileCopy::Means means) const;
  void forEachSignal(llvm::function_ref<void(mlir::Value index)> body);
  void start(const Polynomial &step, const Polynomial &steps);
  llvm::SmallVector<Values> fetch(const Polynomial &step);
  void deposit(const Polynomial &step, llvm::ArrayRef<Values> fetched);
  /// Shows all threads what was deposited, and the chunks of all but the last `pending` steps.
  void publish(int64_t pending);

  GpuExport &code;
  KernelBuilder &builder;
  MatrixUnit unit;
  int64_t stages, lag;
  std::vector<TileCopy> copies;
  /// Where each walk's tile is in a stage, and then where the next stage is.
  llvm::SmallVector<int64_t> byteOffsets;
  mlir::Value signals;
};

} // namespace ingot::codegen
