// Attention.
//
// An item of work is a block of rows of one entry of the batch. For each block of keys, a few rows
// at a time make their products, turn them into weights, and add the weighted values to their sums,
// all in scratch memory. The two schedules differ only in how they multiply.
#include "dialects/Util/Storage.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "passes/codegen/common/AttentionTerms.h"
#include "passes/codegen/cpu/Generators.h"
#include "passes/codegen/cpu/TileLibrary.h"
#include "passes/codegen/cpu/Transposes.h"
#include "passes/codegen/math/Decay.h"
#include "passes/structure/Panels.h"

#include <cmath>
#include <numeric>

using namespace mlir;

namespace ingot::codegen {
namespace {

int64_t roundUp(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }

/// A matrix in scratch memory, cut into panels of `width` columns.
struct Panels {
  Address at(const Polynomial &row, const Polynomial &column) const {
    Polynomial panel = columns > width ? floorDiv(column, width) : 0;
    return {buffer, (panel * rows + row) * width + column - panel * width};
  }

  Value buffer;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t width = 0;
};

/// A run of rows or keys.
struct Span {
  Polynomial first, count;
};

class AttentionWriter {
public:
  virtual ~AttentionWriter() = default;

  void write() {
    queries = allocate(plan.blockRows, attention.depth);
    products = allocate(plan.groupRows, plan.blockKeys, plan.keyPanel);
    // An extra cache line keeps the rows of a tile in different cache sets, and holds new peaks.
    weights = allocate(plan.groupRows, plan.blockKeys + 16);
    sums = allocate(plan.blockRows, attention.columns, plan.valuePanel);
    peaks = code.allocateScratch(f32, plan.blockRows);
    totals = code.allocateScratch(f32, plan.blockRows);

    // Tall blocks pay for packing the keys, but a small batch needs more of them to share out.
    constexpr int64_t kEnoughItems = 8;
    constexpr int64_t kShortestBlock = 64;
    const Polynomial &rows = attention.rows;
    Polynomial batch = product(attention.batch);
    Polynomial blocks = max(ceilDiv(rows, plan.blockRows), min(ceilDiv(kEnoughItems, max(batch, 1)),
                                                               floorDiv(rows, kShortestBlock)));
    Polynomial height = ceilDiv(ceilDiv(rows, blocks), plan.tileRows) * plan.tileRows;
    Polynomial cost = height * (attention.keys + 1) * ((attention.depth + attention.columns) / 4);
    code.forEachItem(batch * blocks, cost, [&](const Polynomial &item, const auto &) {
      terms.batch = delinearize(floorDiv(item, blocks), attention.batch);
      block.first = mod(item, blocks) * height;
      block.count = min(rows - block.first, height);
      builder.when(builder.less(0, block.count), [&] { writeItem(); });
    });
  }

protected:
  /// Each size of rows is a multiple of the next, and a block of keys is whole panels.
  struct Plan {
    int64_t blockRows, groupRows, tileRows;
    int64_t blockKeys, keyPanel, valuePanel;
  };

  AttentionWriter(Export &code, const CpuTraits &cpu, const Attention &attention)
      : code(code), builder(code.builder), cpu(cpu), attention(attention), terms(code, attention),
        f32(builder.getF32Type()) {}

  /// Called before the rows go by a block of keys.
  virtual void prepareKeys(const Span &) {}
  /// Sets `products` for a group of the block's rows.
  virtual void multiplyKeys(const Span &group, const Span &keys) = 0;
  /// Adds `weights` times the values to the group's `sums`.
  virtual void multiplyValues(const Span &group, const Span &keys) = 0;

  /// By default one panel, of whole vectors.
  Panels allocate(int64_t rows, int64_t columns, int64_t width = 0) {
    width = width != 0 ? width : roundUp(columns, cpu.lanes);
    return {code.allocateScratch(f32, rows * roundUp(columns, width)), rows, columns, width};
  }

  /// The lanes of a vector that stays within a panel.
  int64_t getLanes(int64_t width) const {
    return needsScalarCode(code.kernel) ? 1 : std::gcd(width, cpu.getWidth(2));
  }

  void fillRow(const Panels &matrix, const Polynomial &row, int64_t columns,
               function_ref<Value(const Polynomial &column)> element) {
    code.forEachVector(columns, getLanes(matrix.width), [&](const Polynomial &column) {
      builder.store(matrix.at(row, column), element(column));
    });
  }

  /// `value`, but `otherwise` in the lanes that are past the end.
  Value orElse(Value value, double otherwise) {
    Value mask = builder.getLanes().mask;
    return builder.spread(mask ? builder.choose(mask, value, terms.getNumber(otherwise)) : value);
  }

  Value fill(Value scalar, int64_t lanes) {
    return builder.withLanes(lanes, lanes,
                             [&](const Polynomial &) { return Values{builder.spread(scalar)}; })[0];
  }

  Value addLanes(Value value) {
    if (!isa<VectorType>(value.getType()))
      return value;
    return vector::ReductionOp::create(builder, vector::CombiningKind::ADD, value);
  }

  Export &code;
  KernelBuilder &builder;
  const CpuTraits &cpu;
  const Attention &attention;
  AttentionTerms terms;
  Type f32;
  Plan plan{};
  Panels queries, products, weights, sums;

private:
  void writeItem() {
    builder.loop(0, block.count, [&](const Polynomial &row) {
      fillRow(queries, row, attention.depth, [&](const Polynomial &feature) {
        return terms.multiply(terms.widen(terms.getQuery(block.first + row, feature)),
                              terms.getNumber(attention.scale));
      });
    });
    terms.skipHiddenKeys([&](const Polynomial &hiddenKeysAlso) {
      attend(hiddenKeysAlso);
      return isAnyRowBlind();
    });
    builder.loop(0, block.count, [&](const Polynomial &row) {
      Value normalizer = terms.getNormalizer(builder.load({totals, row}, f32));
      code.forEachVector(attention.columns, getLanes(sums.width), [&](const Polynomial &column) {
        terms.store(block.first + row, column, builder.load(sums.at(row, column), f32), normalizer);
      });
    });
  }

  void attend(const Polynomial &hiddenKeysAlso) {
    builder.loop(0, block.count, [&](const Polynomial &row) {
      builder.store({peaks, row}, terms.getFirstPeak());
      builder.store({totals, row}, terms.getNumber(0));
      fillRow(sums, row, roundUp(attention.columns, sums.width),
              [&](const Polynomial &) { return terms.getNumber(0); });
    });
    auto countKeys = [&](const Polynomial &rows) {
      return max(terms.countSeenKeys(block.first + rows - 1), attention.keys * hiddenKeysAlso);
    };
    forEachSpan(countKeys(block.count), plan.blockKeys, [&](const Span &keys) {
      prepareKeys(keys);
      forEachSpan(block.count, plan.groupRows, [&](const Span &group) {
        Span seen = keys;
        if (terms.horizon)
          seen.count = max(min(countKeys(group.first + group.count) - keys.first, keys.count), 0);
        builder.when(builder.less(0, seen.count), [&] {
          multiplyKeys(group, seen);
          weigh(group, seen);
          multiplyValues(group, seen);
        });
      });
    });
  }

  void forEachSpan(const Polynomial &count, int64_t length, function_ref<void(const Span &)> body) {
    builder.loop(0, ceilDiv(count, length), [&](const Polynomial &number) {
      body({number * length, min(count - number * length, length)});
    });
  }

  Value isAnyRowBlind() {
    return builder.loop(0, block.count, builder.getBool(false),
                        [&](const Polynomial &row, ValueRange any) -> Values {
                          Value isBlind = terms.isBlind(builder.load({peaks, row}, f32));
                          return {isBlind ? arith::OrIOp::create(builder, any[0], isBlind)
                                          : any[0]};
                        })[0];
  }

  /// Turns `products` into `weights`. Each step is a loop of its own over the rows, so that the
  /// next row can start while the lanes of one are being joined.
  void weigh(const Span &group, const Span &keys) {
    int64_t lanes = getLanes(products.width);
    builder.loop(0, group.count, [&](const Polynomial &row) {
      Value peak = score(group.first + row, row, keys, lanes);
      builder.store(weights.at(row, plan.blockKeys), peak);
    });
    builder.loop(0, group.count, [&](const Polynomial &row) {
      Value peak = builder.load(weights.at(row, plan.blockKeys), f32);
      Value total = addLanes(code.forEachVector(
          ceilDiv(keys.count, lanes) * lanes, lanes, Tail::Masked, fill(terms.getNumber(0), lanes),
          [&](const Polynomial &key, ValueRange before) -> Values {
            Value weight = getWeight(builder.load(weights.at(row, key), f32), peak);
            builder.store(weights.at(row, key), weight);
            return {terms.add(before[0], weight)};
          })[0]);
      raisePeak(group.first + row, peak, total, builder.less(0, keys.first));
    });
  }

  /// Puts the scores of a row where its weights go, up to a whole vector. Returns its new peak.
  Value score(const Polynomial &row, const Polynomial &rowInGroup, const Span &keys,
              int64_t lanes) {
    Values peak = {fill(builder.load({peaks, row}, f32), lanes)};
    auto scoreKeys = [&](const Polynomial &first, const Polynomial &count, bool areSeen) {
      peak = code.forEachVector(
          count, lanes, Tail::Masked, peak, [&](const Polynomial &step, ValueRange before) {
            Polynomial key = first + step;
            Value product = builder.load(products.at(rowInGroup, key), f32);
            Value score = orElse(
                terms.getScore(block.first + row, keys.first + key, product, areSeen), -INFINITY);
            Polynomial start = lanes == 1 ? key : key - Polynomial(*builder.getLanes().atom);
            builder.withLanes(lanes, lanes, [&](const Polynomial &lane) {
              builder.store(weights.at(rowInGroup, start + lane), score);
              return Values();
            });
            return Values{terms.raise(before[0], score)};
          });
    };
    Polynomial seen;
    if (terms.horizon) {
      Polynomial before = max(terms.countSeenKeys(block.first + row) - keys.first, 0);
      seen = floorDiv(min(before, keys.count), lanes) * lanes;
      scoreKeys(0, seen, /*areSeen=*/true);
    }
    scoreKeys(seen, keys.count - seen, /*areSeen=*/false);
    return findPeak(peak[0]);
  }

  /// `exp(score - peak) / 2^shift`. VMVX does not expand math ops, so it takes no shift.
  Value getDecay(Value score, Value peak, int shift = 0) {
    auto decay = math::ExpOp::create(builder, terms.subtract(score, peak));
    decay->setAttr(kDecayAttr, builder.getI32IntegerAttr(shift));
    return decay;
  }

  Value getWeight(Value score, Value peak) {
    return cpu.interpreted ? terms.scaleWeight(getDecay(score, peak))
                           : getDecay(score, peak, kWeightShift);
  }

  /// The lanes hold no NaN, so halving them with comparisons is quicker than a reduction.
  Value findPeak(Value lanes) {
    auto type = dyn_cast<VectorType>(lanes.getType());
    if (!type)
      return lanes;
    if (cpu.interpreted)
      return vector::ReductionOp::create(builder, vector::CombiningKind::MAXNUMF, lanes);
    for (int64_t half = type.getNumElements() / 2; half > 0; half /= 2) {
      auto take = [&](int64_t first) {
        return vector::ShuffleOp::create(builder, lanes, lanes,
                                         llvm::to_vector(llvm::seq(first, first + half)));
      };
      Value low = take(0);
      Value high = take(half);
      lanes = arith::SelectOp::create(
          builder, arith::CmpFOp::create(builder, arith::CmpFPredicate::OGT, low, high), low, high);
    }
    return vector::ExtractOp::create(builder, lanes, 0);
  }

  /// Shrinks what the row has from earlier keys, and adds `total` to its own.
  void raisePeak(const Polynomial &row, Value peak, Value total, Value hasEarlierKeys) {
    total = builder.when(hasEarlierKeys, total, [&]() -> Values {
      Value factor = getDecay(builder.load({peaks, row}, f32), peak);
      fillRow(sums, row, roundUp(attention.columns, sums.width), [&](const Polynomial &column) {
        return terms.multiply(builder.load(sums.at(row, column), f32), factor);
      });
      return {terms.add(terms.multiply(builder.load({totals, row}, f32), factor), total)};
    })[0];
    builder.store({peaks, row}, peak);
    builder.store({totals, row}, total);
  }

  Value peaks, totals;
  /// The rows of the current item.
  Span block;
};

/// Packs each block of keys and values into panels for the shared register tiles.
class PanelWriter : public AttentionWriter {
public:
  PanelWriter(Export &code, const CpuTraits &cpu, const Attention &attention, TileLibrary &tiles)
      : AttentionWriter(code, cpu, attention), tiles(tiles) {
    plan.keyPanel = getPanelWidth(cpu.target, f32, attention.keys);
    plan.valuePanel = getPanelWidth(cpu.target, f32, attention.columns);
    plan.tileRows = tiles.getTileRows(f32, plan.keyPanel);
    plan.groupRows = roundUp(24, plan.tileRows);
    // A block of rows and a block of keys share L2, with room for what they are made from.
    int64_t fitting = cpu.l2Bytes / 3 / (4 * (attention.depth + attention.columns));
    plan.blockRows = roundUp(std::clamp<int64_t>(fitting, 96, 264), plan.groupRows);
    plan.blockKeys = roundUp(std::clamp<int64_t>(fitting, 64, 256), plan.keyPanel);

    staging = allocate(cpu.lanes, attention.depth);
    keyPanels = allocate(staging.width, plan.blockKeys, plan.keyPanel);
    valuePanels = allocate(plan.blockKeys, attention.columns, plan.valuePanel);
  }

private:
  void prepareKeys(const Span &keys) override {
    // Padding repeats the last key. Stale numbers would be ignored too, but subnormal ones are
    // slow.
    int64_t edge = std::min(cpu.lanes, plan.keyPanel);
    Polynomial squares = ceilDiv(keys.count, plan.keyPanel) * (plan.keyPanel / edge);
    builder.loop(0, squares, [&](const Polynomial &square) {
      builder.loop(0, edge, [&](const Polynomial &row) {
        Polynomial key = keys.first + min(square * edge + row, keys.count - 1);
        fillRow(staging, row, attention.depth,
                [&](const Polynomial &feature) { return terms.widen(terms.getKey(key, feature)); });
      });
      transpose(square * edge, edge);
    });

    builder.loop(0, keys.count, [&](const Polynomial &key) {
      if (int64_t left = attention.columns % plan.valuePanel)
        code.forEachVector(plan.valuePanel, getLanes(plan.valuePanel), [&](const Polynomial &step) {
          builder.store(valuePanels.at(key, attention.columns - left + step), terms.getNumber(0));
        });
      fillRow(valuePanels, key, attention.columns, [&](const Polynomial &column) {
        return terms.widen(terms.getValue(keys.first + key, column));
      });
    });
  }

  /// Moves the `edge` keys in `staging` into columns of the panels.
  void transpose(const Polynomial &firstKey, int64_t edge) {
    builder.withLanes(edge, edge, [&](const Polynomial &lane) {
      if (cpu.interpreted) {
        builder.loop(0, attention.depth, [&](const Polynomial &feature) {
          builder.store(keyPanels.at(feature, firstKey + lane),
                        builder.load(staging.at(lane, feature), f32));
        });
        return Values();
      }
      builder.loop(0, ceilDiv(attention.depth, edge), [&](const Polynomial &square) {
        Values rows;
        for (int64_t row : llvm::seq(edge))
          rows.push_back(builder.load(staging.at(row, square * edge + lane), f32));
        transposeSquare(builder, rows);
        for (int64_t row : llvm::seq(edge))
          builder.store(keyPanels.at(square * edge + row, firstKey + lane), rows[row]);
      });
      return Values();
    });
  }

  void multiplyKeys(const Span &group, const Span &keys) override {
    multiply(queries, group.first, keyPanels, products, 0, group.count, keys.count, attention.depth,
             /*accumulate=*/false);
  }

  void multiplyValues(const Span &group, const Span &keys) override {
    multiply(weights, 0, valuePanels, sums, group.first, group.count, attention.columns, keys.count,
             /*accumulate=*/true);
  }

  void multiply(const Panels &a, const Polynomial &aRow, const Panels &b, const Panels &c,
                const Polynomial &cRow, const Polynomial &rows, const Polynomial &columns,
                const Polynomial &depth, bool accumulate) {
    builder.loop(0, ceilDiv(columns, b.width), [&](const Polynomial &panel) {
      tiles.call(builder, {.a = a.at(aRow, 0),
                           .aRowStride = a.width,
                           .b = b.at(0, panel * b.width),
                           .c = c.at(cRow, panel * b.width),
                           .rows = rows,
                           .depth = depth,
                           .width = b.width,
                           .accumulate = builder.getBool(accumulate)});
    });
  }

  TileLibrary &tiles;
  Panels staging, keyPanels, valuePanels;
};

/// For a few rows, packing would cost more than the products. They share one read of each key and
/// value, straight from memory.
class DirectWriter : public AttentionWriter {
public:
  DirectWriter(Export &code, const CpuTraits &cpu, const Attention &attention, int64_t rows)
      : AttentionWriter(code, cpu, attention), rows(rows) {
    // The values of a block stay in L1 while their columns are taken a few vectors at a time.
    constexpr int64_t kBlockKeys = 64;
    plan = {rows, rows, rows, kBlockKeys, kBlockKeys, roundUp(attention.columns, cpu.lanes)};
  }

private:
  /// Enough lanes that all rows together have several sums in flight.
  int64_t getLanesOf(int64_t length) const {
    int64_t registers = llvm::bit_floor<uint64_t>(cpu.vectorRegisters / 2 / rows);
    return needsScalarCode(code.kernel) ? 1
                                        : std::gcd(roundUp(length, cpu.lanes),
                                                   cpu.getWidth(std::max<int64_t>(registers, 1)));
  }

  void multiplyKeys(const Span &, const Span &keys) override {
    int64_t lanes = std::min(getLanesOf(attention.depth), cpu.getWidth(rows > 1 ? 1 : 2));
    builder.loop(0, keys.count, [&](const Polynomial &key) {
      prefetchValue(keys.first + key);
      Values parts = code.forEachVector(
          attention.depth, lanes, Tail::Masked, Values(rows, fill(terms.getNumber(0), lanes)),
          [&](const Polynomial &feature, ValueRange before) {
            Value element = orElse(terms.widen(terms.getKey(keys.first + key, feature)), 0);
            return addProducts(before, element,
                               [&](int64_t row) { return queries.at(row, feature); });
          });
      for (int64_t row : llvm::seq(rows))
        builder.store(products.at(row, key), addLanes(parts[row]));
    });
  }

  /// Values are read down their columns, which no hardware prefetcher foresees.
  void prefetchValue(const Polynomial &key) {
    constexpr int64_t kCacheLineBytes = 64;
    int64_t step =
        kCacheLineBytes / util::getElementBytes(getElementTypeOrSelf(attention.value.value));
    for (int64_t column = 0; column < attention.columns && !cpu.interpreted; column += step)
      if (std::optional<Address> address = terms.findValue(key, column))
        builder.prefetch(*address);
  }

  void multiplyValues(const Span &, const Span &keys) override {
    code.forEachVector(attention.columns, getLanesOf(attention.columns), [&](const auto &column) {
      Values totals;
      for (int64_t row : llvm::seq(rows))
        totals.push_back(builder.load(sums.at(row, column), f32));
      totals = builder.loop(0, keys.count, totals, [&](const Polynomial &key, ValueRange before) {
        Value element = terms.widen(terms.getValue(keys.first + key, column));
        return addProducts(before, element, [&](int64_t row) { return weights.at(row, key); });
      });
      for (int64_t row : llvm::seq(rows))
        builder.store(sums.at(row, column), totals[row]);
    });
  }

  Values addProducts(ValueRange before, Value element, function_ref<Address(int64_t)> getFactor) {
    Values after;
    for (int64_t row : llvm::seq(rows))
      after.push_back(
          terms.add(before[row], terms.multiply(builder.load(getFactor(row), f32), element)));
    return after;
  }

  int64_t rows;
};

} // namespace

Export &generateAttention(Drafts &drafts, const CpuTraits &cpu, const Attention &attention,
                          TileLibrary &tiles) {
  Export &code = drafts.start();
  PanelWriter(code, cpu, attention, tiles).write();
  return code;
}

Export &generateDirectAttention(Drafts &drafts, const CpuTraits &cpu, const Attention &attention,
                                int64_t rows) {
  Export &code = drafts.start();
  DirectWriter(code, cpu, attention, rows).write();
  code.guard(min(attention.rows - rows, rows - attention.rows));
  return code;
}

} // namespace ingot::codegen
