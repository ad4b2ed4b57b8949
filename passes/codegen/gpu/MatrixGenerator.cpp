// Matrix products and convolutions on a matrix unit.
//
// A workgroup computes one tile of the result. It walks the depth through a pipeline of tiles of
// both operands, whose copies unroll a convolution's window. Where there are too few tiles to fill
// the GPU, several workgroups share the depth of each, and their sums are added in a fixed order.
#include "passes/codegen/gpu/Generators.h"
#include "passes/codegen/gpu/MatrixSchedule.h"
#include "passes/codegen/gpu/Passes.h"
#include "passes/codegen/gpu/Probes.h"
#include "passes/codegen/gpu/RegisterTile.h"
#include "passes/codegen/gpu/TileEpilogue.h"
#include "passes/codegen/gpu/TilePipeline.h"
#include "runtime/format/GpuScratch.h"

using namespace mlir;

namespace ingot::codegen {
namespace {

class MatrixWriter {
public:
  MatrixWriter(GpuDrafts &drafts, const Product &product)
      : drafts(drafts), product(product), lhs(product.getSource(drafts, /*isLeft=*/true)),
        rhs(product.getSource(drafts, /*isLeft=*/false)), plan(drafts, product) {}

  /// `guess` stands for the rows and for the batches, where they are dynamic.
  MatrixSchedule choose(const MatrixUnit &unit, int64_t guess, int64_t mostSplits) const {
    constexpr int64_t kTypicalWidth = 1024;
    auto getWidth = [&](const Polynomial &size) {
      return size.getConstant().value_or(kTypicalWidth);
    };
    int64_t rows =
        product.rows.getConstant().value_or(std::max(guess, guessExtent(product.rows, 1)));
    int64_t batches = product.batches.getConstant().value_or(
        product.rows.getConstant() ? llvm::divideCeilSigned(guess, rows) : 1);
    return chooseMatrixSchedule(drafts.gpu, unit,
                                {lhs, rhs, batches, rows, getWidth(product.columns),
                                 getWidth(product.depth), mostSplits, restartsSums(unit)});
  }

  GpuExport &write(const MatrixUnit &unit, const MatrixSchedule &schedule) {
    GpuExport &code =
        drafts.write(schedule.getName(), schedule.countSubgroups() * drafts.gpu.subgroupSize);
    KernelBuilder &builder = code.builder;
    int64_t clusterSize = unit.has(MatrixUnit::FormsClusters) ? schedule.splits : 1;
    code.clusterSize = clusterSize;
    if (unit.has(MatrixUnit::CopiesAsync))
      code.function.get()->setAttr(kOccupancyAttr, builder.getI64IntegerAttr(schedule.occupancy));

    Shape grid = {product.batches, ceilDiv(product.rows, schedule.rows),
                  ceilDiv(product.columns, schedule.columns)};
    Polynomial tiles = ingot::product(grid);
    code.forEachWorkgroup(tiles * schedule.splits, [&](const Polynomial &item) {
      Index work = code.split(item, {tiles, schedule.splits});
      Index corner = placeTile(code, work[0], grid);
      corner[1] *= schedule.rows;
      corner[2] *= schedule.columns;

      SumTile tile(code, unit, product.getFactorType(), schedule.rows, schedule.columns,
                   schedule.subgroupsAcross);
      TileEpilogue epilogue(code, product, plan, tile,
                            code.gpu.workgroupMemoryBytes / schedule.occupancy, clusterSize);
      auto [sums, memory] = multiply(code, tile, schedule, corner, work[1], epilogue.countBytes());
      if (clusterSize == schedule.splits)
        epilogue.write(sums, memory, corner, clusterSize > 1 ? work[1] : 0);
      else
        joinInScratch(code, sums, work, {tiles, schedule.splits},
                      [&](ValueRange totals) { epilogue.write(totals, memory, corner, 0); });
      if (!isAtMost(tiles * schedule.splits, code.gpu.mostWorkgroups))
        code.barrier();
    });
    return code;
  }

private:
  /// NVIDIA's units keep only about 14 bits of a sum of eight-bit floats. So each step starts from
  /// zero, and is added to the totals in f32.
  bool restartsSums(const MatrixUnit &unit) const {
    return product.getFactorType().isFloat(8) && unit.has(MatrixUnit::LoadsFragments);
  }

  /// Workgroups that run together should share operands in the cache, so wide results are walked
  /// down bands of a few tiles.
  static Index placeTile(GpuExport &code, const Polynomial &number, const Shape &grid) {
    constexpr int64_t kBand = 8;
    if (isAtMost(grid[2], 2 * kBand) || isAtMost(grid[1], 1))
      return code.split(number, grid);
    Index place = code.split(number, {grid[0], grid[1] * grid[2]});
    Polynomial top = floorDiv(place[1], grid[2] * kBand) * kBand;
    Polynomial height = code.bound(min(grid[1] - top, kBand), kBand + 1);
    Index inBand =
        code.split(code.bound(place[1] - top * grid[2], grid[2] * kBand), {grid[2], height});
    return {place[0], code.bound(top + inBand[1], grid[1]), inBand[0]};
  }

  /// Returns the sums over one split's range of the depth, and `leastBytes` of idle memory.
  std::pair<Values, Value> multiply(GpuExport &code, SumTile &tile, const MatrixSchedule &schedule,
                                    const Index &corner, const Polynomial &split,
                                    int64_t leastBytes) const {
    Polynomial steps = ceilDiv(product.depth, schedule.depth * schedule.splits);
    Index batch = product.getBatchIndex(code, corner[0]);
    auto walk = [&](const TileSource &source, const Polynomial &first, int64_t count) {
      Index origin = batch;
      origin.append({first, split * steps * schedule.depth});
      return TileWalk{source, origin, count, schedule.depth};
    };
    int64_t lag = tile.unit.has(MatrixUnit::MultipliesInTeams) ? 1 : 0;
    int64_t stages = std::min(schedule.stages, steps.getConstant().value_or(schedule.stages));
    // Bulk copies take longer to start, and small tiles spend their time waiting for starts.
    constexpr int64_t kSmallTile = int64_t{64} * 64;
    MatrixUnit unit = tile.rows * tile.columns <= kSmallTile
                          ? tile.unit.without(MatrixUnit::CopiesInBulk)
                          : tile.unit;
    TilePipeline pipeline(code, unit,
                          {walk(lhs, corner[1], tile.rows), walk(rhs, corner[2], tile.columns)},
                          stages, lag, leastBytes);
    auto addStep = [&](const Polynomial &, ArrayRef<SharedTile> operands, ValueRange before) {
      if (restartsSums(unit)) {
        Values totals = tile.wait(tile.multiply(operands[0], operands[1], {}));
        for (auto [total, earlier] : llvm::zip_equal(totals, before))
          total = add(code.builder, earlier, total);
        return totals;
      }
      Values after = tile.multiply(operands[0], operands[1], before);
      tile.wait({}, lag);
      return after;
    };
    Values sums = tile.wait(pipeline.run(steps, tile.getZeros(), addStep));
    if (lag != 0)
      code.barrier();
    return {sums, pipeline.memory};
  }

  /// Each workgroup leaves its sums in the scratch memory. The last of a tile's to do so adds them
  /// all in order and calls `use`, so the result does not depend on which that is.
  void joinInScratch(GpuExport &code, ValueRange sums, const Index &work, const Shape &counts,
                     function_ref<void(ValueRange)> use) const {
    KernelBuilder &builder = code.builder;
    int64_t length = cast<VectorType>(sums.front().getType()).getNumElements();
    Shape shape = {counts[0], counts[1], static_cast<int64_t>(sums.size()), code.gpu.workgroupSize,
                   length};
    constexpr int64_t kFirst = format::kGpuCounters;
    code.require(kFirst - counts[0]);
    Value scratch = code.getScratch((kFirst + ingot::product(shape)) * 4);
    Value partials = code.view(scratch, product.type);
    auto getAddress = [&](const Polynomial &split, size_t block) -> Address {
      return {partials,
              kFirst +
                  linearize({work[0], split, static_cast<int64_t>(block), code.thread, 0}, shape)};
    };
    for (auto [block, sum] : llvm::enumerate(sums))
      code.storeVector(getAddress(work[1], block), sum);
    builder.when(code.arrivesLast(scratch, work[0], counts[1].getConstant().value_or(1)), [&] {
      Values zeros(sums.size(), builder.getZero(sums.front().getType()));
      use(builder.loop(0, counts[1], zeros, [&](const Polynomial &split, ValueRange totals) {
        Values next;
        for (auto [block, total] : llvm::enumerate(totals))
          next.push_back(add(builder, total, code.loadVector(getAddress(split, block), length)));
        return next;
      }));
    });
  }

  GpuDrafts &drafts;
  const Product &product;
  TileSource lhs, rhs;
  StorePlan plan;
};

} // namespace

GpuSchedules generateMatrixTiles(GpuDrafts &drafts, const Product &product) {
  constexpr int64_t kMostSplits = 8;
  constexpr int64_t kFewRows = 128;
  constexpr int64_t kManyRows = 8192;
  const MatrixUnit *found = product.findUnit(drafts.gpu);
  if (!found)
    return {};
  const MatrixUnit &unit = *found;
  MatrixWriter writer(drafts, product);
  bool isStatic = (product.batches * product.rows * product.columns).getConstant().has_value();
  MatrixSchedule large = writer.choose(unit, kManyRows, isStatic ? kMostSplits : 1);
  GpuSchedules schedules{.fast = &writer.write(unit, large)};
  if (!isStatic) {
    // Small tiles serve until large ones would keep half of the GPU busy.
    if (MatrixSchedule small = writer.choose(unit, kFewRows, kMostSplits);
        small.getName() != large.getName()) {
      GpuExport &code = writer.write(unit, small);
      code.require(drafts.gpu.target.getInteger("compute_units") / 2 -
                   product.batches * ceilDiv(product.rows, large.rows) *
                       ceilDiv(product.columns, large.columns));
      schedules.special.push_back(&code);
    }
  }
  // The last resort but one takes any size, so it does without bulk copies.
  MatrixUnit modest = unit.without(MatrixUnit::CopiesInBulk);
  schedules.modest = &writer.write(modest, writer.choose(modest, kFewRows, 1));
  return schedules;
}

} // namespace ingot::codegen
