// Attention on matrix instructions.
//
// A workgroup takes a block of rows, and each subgroup whole rows of it. Tiles of keys and values
// stream through workgroup memory. The products of a tile become scores and then weights in the
// registers that they were summed in, and go from there into the product with the values.
#include "dialects/Util/Storage.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "passes/codegen/gpu/GpuAttention.h"
#include "passes/codegen/gpu/Passes.h"
#include "passes/codegen/gpu/SumTile.h"
#include "passes/codegen/gpu/TilePipeline.h"

#include <cmath>
#include <numbers>
#include <numeric>

using namespace mlir;

namespace ingot::codegen {
namespace {

struct FlashPlan {
  MatrixUnit unit;
  /// The edges of a tile of scores. Each subgroup has one block of its rows.
  int64_t rows, keys;
  /// How many workgroups must fit in a compute unit's registers, if that matters.
  int64_t occupancy = 0;
};

/// One tile of keys and values is copied while another is in use.
constexpr int64_t kStages = 2;

/// The three operands, and the sizes of their tiles across the features.
struct Operands {
  Operands(GpuDrafts &drafts, const Attention &attention, const MatrixUnit &unit, Type element)
      : queries(
            drafts, attention.query.value, getShape(attention, attention.rows, attention.depth),
            [&](const Index &at) {
              return attention.place(attention.query.index,
                                     {getBatch(at), at.end()[-2], 0, at.back()});
            },
            element),
        keys(
            drafts, attention.key.value, getShape(attention, attention.keys, attention.depth),
            [&](const Index &at) {
              return attention.place(attention.key.index,
                                     {getBatch(at), 0, at.end()[-2], at.back()});
            },
            element),
        values(
            drafts, attention.value.value, getShape(attention, attention.columns, attention.keys),
            [&](const Index &at) {
              return attention.place(attention.value.index,
                                     {getBatch(at), 0, at.back(), at.end()[-2]});
            },
            element),
        element(element), depth(llvm::alignTo(attention.depth, unit.getDepth(element))),
        columns(llvm::alignTo(attention.columns, kBlockEdge)) {}

  static Shape getShape(const Attention &attention, const Polynomial &positions,
                        const Polynomial &depth) {
    Shape shape = attention.batch;
    shape.append({positions, depth});
    return shape;
  }
  static Index getBatch(const Index &index) { return {index.begin(), index.end() - 2}; }

  int64_t countBytes(const FlashPlan &plan) const {
    return (plan.rows * depth + kStages * plan.keys * (depth + columns)) *
           util::getElementBytes(element);
  }

  TileSource queries, keys, values;
  Type element;
  int64_t depth, columns;
};

class FlashWriter {
public:
  FlashWriter(GpuExport &code, const Attention &attention, const Operands &operands,
              const FlashPlan &plan)
      : code(code), builder(code.builder), attention(attention), terms(code, attention),
        operands(operands), plan(plan), unit(plan.unit),
        products(code, unit, operands.element, plan.rows, plan.keys),
        sums(code, unit, operands.element, plan.rows, operands.columns),
        elements(unit.sums.countElements()) {
    for (int64_t element : llvm::seq(elements))
      if (unit.sums.getColumn(0, element) == 0)
        rowStarts.push_back(element);
    ownRows = products.countBlocksDown() * std::ssize(rowStarts);
  }

  void write() {
    if (plan.occupancy != 0)
      code.function.get()->setAttr(kOccupancyAttr, builder.getI64IntegerAttr(plan.occupancy));
    code.forEachWorkgroup(countBlocks(attention, plan.rows), [&](const Polynomial &block) {
      firstRow = terms.enterBlock(block, plan.rows);
      rows.clear();
      for (int64_t row : llvm::seq(ownRows))
        rows.push_back(code.bound(min(getRow(row), attention.rows - 1), attention.rows));
      terms.skipHiddenKeys(
          [&](const Polynomial &hiddenKeysAlso) { return attend(hiddenKeysAlso); });
    });
  }

private:
  Index getCorner(const Polynomial &position) const {
    Index corner = terms.batch;
    corner.append({position, 0});
    return corner;
  }

  /// One of this thread's rows.
  Polynomial getRow(int64_t row) const {
    int64_t inBlock = std::ssize(rowStarts);
    return firstRow +
           products.getRow(row / inBlock * products.countBlocksAcross(), rowStarts[row % inBlock]);
  }

  /// Which of this thread's rows an element is in.
  int64_t findRow(const SumTile &tile, int64_t block, int64_t element) const {
    const auto *start = llvm::find_if(rowStarts, [&](int64_t first) {
      return unit.sums.getRow(0, first) == unit.sums.getRow(0, element);
    });
    return block / tile.countBlocksAcross() * std::ssize(rowStarts) + (start - rowStarts.begin());
  }

  /// Replaces each element of a tile by `function(element, row, column)`.
  Values map(const SumTile &tile, ValueRange blocks,
             function_ref<Value(Value, int64_t row, const Polynomial &column)> function) {
    Values results;
    for (int64_t block : llvm::seq(static_cast<int64_t>(blocks.size()))) {
      Values parts;
      for (int64_t element : llvm::seq(elements))
        parts.push_back(function(code.getLane(blocks[block], element),
                                 findRow(tile, block, element), tile.getColumn(block, element)));
      results.push_back(code.join(parts));
    }
    return results;
  }

  void loadQueries() {
    TileWalk walk{operands.queries, getCorner(firstRow), plan.rows, operands.depth};
    TilePipeline(code, unit, walk, 1)
        .run(1, {}, [&](const Polynomial &, ArrayRef<SharedTile> tiles, ValueRange) {
          queries = tiles.front();
          return Values();
        });
    // Reading them again for every tile costs bandwidth, so they stay in registers if they are few.
    constexpr int64_t kMostBytes = 128;
    int64_t bytes = operands.depth / unit.getDepth(operands.element) * unit.fragmentBytes;
    if (!unit.has(MatrixUnit::MultipliesInTeams) && bytes <= kMostBytes)
      queryFragments = products.load(queries);
  }

  /// Returns whether a row turned out to be blind, or null if that cannot matter.
  Value attend(const Polynomial &hiddenKeysAlso) {
    TileWalk keys{operands.keys, getCorner(0), plan.keys, operands.depth, TileWalk::AlongPositions};
    TileWalk values{operands.values, getCorner(0), operands.columns, plan.keys};
    Polynomial count =
        max(terms.countSeenKeys(firstRow + plan.rows - 1), attention.keys * hiddenKeysAlso);
    Values state(ownRows, terms.getFirstPeak());
    state.append(ownRows, terms.getNumber(0));
    state.append(sums.getZeros());
    auto takeTile = [&](const Polynomial &step, ArrayRef<SharedTile> tiles, ValueRange before) {
      return takeKeys(step * plan.keys, tiles[0], tiles[1], before);
    };
    state = TilePipeline(code, unit, {keys, values}, kStages)
                .run(ceilDiv(count, plan.keys), state, takeTile, [&] { loadQueries(); });

    Value isBlind = isAnyRowBlind(ValueRange(state).take_front(ownRows));
    Value isDone;
    if (isBlind)
      isDone = arith::OrIOp::create(
          builder, builder.less(0, hiddenKeysAlso),
          arith::XOrIOp::create(builder, isBlind, builder.getBool(true)).getResult());
    builder.when(isDone, [&] {
      store(ValueRange(state).slice(ownRows, ownRows), ValueRange(state).drop_front(2 * ownRows));
    });
    return isBlind;
  }

  /// The state is each row's peak, then this thread's part of each total, then the sums.
  Values takeKeys(const Polynomial &firstKey, const SharedTile &keys, const SharedTile &values,
                  ValueRange before) {
    Values blocks =
        products.wait(queryFragments.empty() ? products.multiply(queries, keys, {})
                                             : products.multiply(queryFragments, keys, {}));
    blocks = score(firstKey, blocks);

    Values peaks(before.take_front(ownRows));
    map(products, blocks, [&](Value score, int64_t row, const Polynomial &) {
      return peaks[row] = terms.raise(peaks[row], score);
    });
    Values factors, totals;
    for (int64_t row : llvm::seq(ownRows)) {
      for (int64_t distance : unit.sums.getRowDistances())
        peaks[row] = terms.raise(peaks[row], code.exchange(peaks[row], distance));
      factors.push_back(terms.getPowerOfTwo(terms.multiply(terms.subtract(before[row], peaks[row]),
                                                           terms.getNumber(getExponentScale()))));
      totals.push_back(terms.multiply(before[ownRows + row], factors[row]));
    }
    blocks = map(products, blocks, [&](Value score, int64_t row, const Polynomial &) {
      Value weight = getWeight(score, peaks[row]);
      totals[row] = terms.add(totals[row], weight);
      return weight;
    });
    for (Value &block : blocks)
      block = arith::TruncFOp::create(builder, VectorType::get(elements, operands.element), block);

    Values shrunk =
        map(sums, before.drop_front(2 * ownRows), [&](Value sum, int64_t row, const Polynomial &) {
          return terms.multiply(sum, factors[row]);
        });
    peaks.append(totals);
    peaks.append(sums.wait(sums.multiplyChained(blocks, values, shrunk)));
    return peaks;
  }

  /// Scores that are only scaled stay products, and their scale joins the change of base.
  double getExponentScale() const {
    return std::numbers::log2e *
           (attention.scoreScale ? attention.scale * *attention.scoreScale : 1);
  }

  /// A mask may be so low that it overflows unless the peak is subtracted first.
  Value getWeight(Value score, Value peak) {
    // Sums of f16 values cannot overflow, and f16 weights would underflow if they were scaled.
    auto shift = [&](Value exponent) {
      return operands.element.isF16() ? exponent
                                      : terms.add(exponent, terms.getNumber(-kWeightShift));
    };
    double scale = getExponentScale();
    if (!attention.scoreScale)
      return terms.getPowerOfTwo(
          shift(terms.multiply(terms.subtract(score, peak), terms.getNumber(scale))));
    return terms.getPowerOfTwo(terms.add(terms.multiply(score, terms.getNumber(scale)),
                                         shift(terms.multiply(peak, terms.getNumber(-scale)))));
  }

  Values score(const Polynomial &firstKey, ValueRange blocks) {
    auto getScore = [&](Value product, int64_t row, const Polynomial &key, bool isSeen) {
      if (attention.scoreScale)
        return product;
      return terms.getScore(rows[row], key,
                            terms.multiply(product, terms.getNumber(attention.scale)), isSeen);
    };
    // Most tiles have only keys that exist, and that no causal mask hides.
    Value isInner = builder.less(firstKey + plan.keys - 1, terms.countSeenKeys(firstRow));
    Values scores = builder.when(isInner, blocks, [&] {
      return map(products, blocks, [&](Value product, int64_t row, const Polynomial &column) {
        return getScore(product, row, firstKey + column, /*isSeen=*/true);
      });
    });
    if (!isInner)
      return scores;
    Value isEdge = builder.createOrFold<arith::XOrIOp>(isInner, builder.getBool(true));
    return builder.when(isEdge, scores, [&] {
      return map(products, scores, [&](Value product, int64_t row, const Polynomial &column) {
        Polynomial key = firstKey + column;
        Value score = getScore(product, row, min(key, attention.keys - 1), /*isSeen=*/false);
        Value exists = builder.less(key, attention.keys);
        return exists ? builder.choose(exists, score, terms.getNumber(-INFINITY)) : score;
      });
    });
  }

  Value isAnyRowBlind(ValueRange peaks) {
    Value lowest = peaks.front();
    if (!terms.isBlind(lowest))
      return {};
    auto lower = [&](Value other) { lowest = arith::MinNumFOp::create(builder, lowest, other); };
    llvm::for_each(peaks.drop_front(), lower);
    int64_t subgroupSize = code.gpu.subgroupSize;
    for (int64_t distance = 1; distance < subgroupSize; distance *= 2)
      lower(code.exchange(lowest, distance));
    int64_t subgroups = code.gpu.workgroupSize / subgroupSize;
    Value slots = code.allocateWorkgroupMemory(builder.getF32Type(), subgroups);
    builder.when(builder.less(mod(code.thread, subgroupSize), 1),
                 [&] { builder.store({slots, floorDiv(code.thread, subgroupSize)}, lowest); });
    code.barrier();
    for (int64_t subgroup : llvm::seq(subgroups))
      lower(builder.load({slots, subgroup}, builder.getF32Type()));
    code.barrier();
    return terms.isBlind(lowest);
  }

  void store(ValueRange totals, ValueRange blocks) {
    int64_t run = std::gcd(unit.sums.getRunLength(), attention.columns);
    for (int64_t row : llvm::seq(ownRows)) {
      Value total = totals[row];
      for (int64_t distance : unit.sums.getRowDistances())
        total = terms.add(total, code.exchange(total, distance));
      Value normalizer = terms.getNormalizer(total);
      builder.when(builder.less(getRow(row), attention.rows), [&] {
        for (int64_t block : llvm::seq(static_cast<int64_t>(blocks.size())))
          for (int64_t element = 0; element < elements; element += run)
            if (findRow(sums, block, element) == row)
              storeRun(rows[row], sums.getColumn(block, element), run,
                       run == 1 ? code.getLane(blocks[block], element)
                                : code.slice(blocks[block], element, run),
                       normalizer);
      });
    }
  }

  void storeRun(const Polynomial &row, const Polynomial &firstColumn, int64_t length, Value run,
                Value normalizer) {
    builder.when(builder.less(firstColumn, attention.columns), [&] {
      builder.withLanes(length, length, [&](const Polynomial &lane) {
        terms.store(row, firstColumn + lane, run, normalizer);
        return Values();
      });
    });
  }

  GpuExport &code;
  KernelBuilder &builder;
  const Attention &attention;
  GpuAttentionTerms terms;
  const Operands &operands;
  const FlashPlan &plan;
  const MatrixUnit &unit;
  SumTile products, sums;
  /// How many sums of a block a thread holds, and the first of them in each of its rows.
  int64_t elements;
  SmallVector<int64_t> rowStarts;
  int64_t ownRows;

  Polynomial firstRow;
  /// This thread's rows, with the last in place of those past the end.
  Index rows;
  SharedTile queries;
  Values queryFragments;
};

/// The nearest plan to `plan` whose tiles fit in workgroup memory.
std::optional<FlashPlan> fit(FlashPlan plan, const Operands &operands, const GpuTraits &gpu) {
  // Signals, alignment, and the vote on blind rows.
  constexpr int64_t kSpareBytes = 2048;
  auto fits = [&] { return operands.countBytes(plan) + kSpareBytes <= gpu.workgroupMemoryBytes; };
  int64_t wantedRows = plan.rows;
  for (int64_t fewestKeys : {int64_t(32), plan.unit.getDepth(operands.element)}) {
    plan.rows = wantedRows;
    while (!fits() && plan.keys > fewestKeys)
      plan.keys /= 2;
    while (!fits() && plan.rows > plan.unit.getTeamSize() * kBlockEdge)
      plan.rows /= 2;
    if (fits())
      return plan;
  }
  return std::nullopt;
}

} // namespace

SmallVector<GpuExport *> writeFlashAttention(GpuDrafts &drafts, const Attention &attention) {
  const GpuTraits &gpu = drafts.gpu;
  Type element = attention.findOperandType();
  const MatrixUnit *unit = element ? MatrixUnit::find(gpu.target, element) : nullptr;
  if (!unit || needsScalarCode(drafts.kernel) || attention.rows == 0)
    return {};
  Operands operands(drafts, attention, *unit, element);

  SmallVector<GpuExport *> exports;
  // Returns whether it wrote an export that always applies.
  auto write = [&](const FlashPlan &wanted, ArrayRef<Polynomial> slacks) {
    std::optional<FlashPlan> plan = fit(wanted, operands, gpu);
    if (!plan || llvm::any_of(slacks, [](const Polynomial &slack) { return isLess(slack, 0); }))
      return false;
    GpuExport &code = drafts.write("flash" + Twine(plan->rows) + "x" + Twine(plan->keys),
                                   plan->rows / kBlockEdge * gpu.subgroupSize);
    for (const Polynomial &slack : slacks)
      code.require(slack);
    FlashWriter(code, attention, operands, *plan).write();
    exports.push_back(&code);
    return llvm::all_of(slacks, isNonNegative);
  };

  // Tall blocks read the keys less often, which matters once they are many and fill the GPU.
  constexpr int64_t kManyKeys = 512;
  FlashPlan tall{*unit, 128, 64};
  FlashPlan low{*unit, 64, 64};
  if (unit->has(MatrixUnit::MultipliesInTeams) && operands.columns <= 128) {
    // Two workgroups hide each other's softmax. Where masks leave too few registers for that, a
    // wider tile at least waits less often.
    if (attention.scoreScale || operands.columns <= 64)
      tall.occupancy = 2;
    else
      tall.keys = 128;
  }
  // Where each lane holds a block's whole depth, wide heads leave few registers for the scores.
  if (unit->fragmentBytes == unit->depthBytes && std::max(operands.depth, operands.columns) > 64)
    tall.keys = low.keys = kBlockEdge;
  // Teams and bulk copies take longer to start than a few tiles repay.
  if (!isAtMost(kManyKeys, attention.keys))
    low.unit = unit->without(MatrixUnit::MultipliesInTeams).without(MatrixUnit::CopiesInBulk);

  Polynomial spareBlocks =
      countBlocks(attention, tall.rows) - gpu.target.getInteger("compute_units");
  bool isTaller = fit(tall, operands, gpu).value_or(low).rows > low.rows;
  bool isSettled = isTaller && write(tall, {attention.keys - kManyKeys, spareBlocks});
  // Tiles that are copied through registers may crowd the sums out. The back end then takes the
  // next export, and fewer keys need fewer registers.
  bool maySpill = !unit->has(MatrixUnit::CopiesAsync);
  if (isSettled && !maySpill)
    return exports;
  for (std::optional<FlashPlan> plan = fit(low, operands, gpu); plan; plan->keys /= 2) {
    write(*plan, {});
    if (!maySpill || plan->keys <= unit->getDepth(element))
      break;
  }
  return exports;
}

} // namespace ingot::codegen
