// Attention without matrix instructions: for f32, for decoding, and as the plain schedule.
//
// A *team* of neighbouring threads shares out the features of a few rows, which stay in registers
// while the keys stream past from memory. Teams may also split the keys, each with a peak, a total
// and sums of its own, which meet in workgroup memory at the end. So may workgroups, in global
// memory.
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "passes/codegen/gpu/GpuAttention.h"
#include "runtime/format/GpuScratch.h"

#include <cmath>

using namespace mlir;

namespace ingot::codegen {

namespace {

class StreamWriter {
public:
  StreamWriter(GpuExport &code, const Attention &attention, const StreamPlan &plan)
      : code(code), builder(code.builder), attention(attention), terms(code, attention), plan(plan),
        teamsDown(code.gpu.workgroupSize / plan.teamSize / plan.keySplits),
        member(mod(code.thread, plan.teamSize)),
        down(mod(floorDiv(code.thread, plan.teamSize), teamsDown)),
        split(floorDiv(code.thread, plan.teamSize * teamsDown)),
        height(teamsDown * plan.rowsInTeam), shares(countShares(attention.columns)) {}

  void write() {
    Polynomial blocks = countBlocks(attention, height);
    code.forEachWorkgroup(blocks * plan.workgroups, [&](const Polynomial &item) {
      block = code.bound(floorDiv(item, plan.workgroups), blocks);
      part = mod(item, plan.workgroups);
      firstRow = terms.enterBlock(block, height);
      Values state;
      queries.clear();
      for (int64_t row : llvm::seq(plan.rowsInTeam)) {
        queries.push_back(read(attention.depth, {}, [&](const Polynomial &feature) {
          return terms.multiply(terms.widen(terms.getQuery(getRow(row), feature)),
                                terms.getNumber(attention.scale));
        }));
        state.append({terms.getFirstPeak(), terms.getNumber(0)});
        state.append(shares, builder.getZero(getVectorType()));
      }

      // Splits do not see each other's peaks, and so cannot tell that a finite penalty hides a key.
      bool skips = terms.horizon && std::isinf(terms.horizon->penalty);
      Polynomial keys = skips ? terms.countSeenKeys(firstRow + height - 1) : attention.keys;
      int64_t stride = plan.keySplits * plan.keysInStep;
      state =
          builder.loop(0, ceilDiv(keys, stride * plan.workgroups), state,
                       [&](const Polynomial &step, ValueRange before) {
                         return takeKeys((step * plan.workgroups + part) * stride + split, before);
                       });
      if (plan.keySplits == 1)
        store(state);
      else
        mergeAndStore(state);
    });
  }

private:
  /// One row's part of the loop's state.
  struct RowState {
    Value peak, total;
    ValueRange sums;
  };

  RowState getState(ValueRange state, int64_t row) const {
    ValueRange own = state.slice(row * (shares + 2), shares + 2);
    return {own[0], own[1], own.drop_front(2)};
  }

  int64_t countShares(int64_t features) const {
    return llvm::divideCeilSigned(features, plan.teamSize * plan.width);
  }

  Type getVectorType() {
    Type f32 = builder.getF32Type();
    return plan.width == 1 ? f32 : VectorType::get(plan.width, f32);
  }

  /// Rows past the end repeat the last, so that all threads can take part in shuffles.
  Polynomial getRow(int64_t row) {
    return code.bound(min(firstRow + down * plan.rowsInTeam + row, attention.rows - 1),
                      attention.rows);
  }

  /// Emits `body` for each vector of features that this thread has, if `condition` holds.
  Values forEachShare(int64_t features, Value condition, ValueRange otherwise,
                      function_ref<Values(int64_t share, const Polynomial &feature)> body) {
    Values results;
    int64_t vectors = features / plan.width;
    for (int64_t share : llvm::seq(countShares(features))) {
      Polynomial vector = member + share * plan.teamSize;
      results.append(
          builder.when(builder.both(condition, builder.less(vector, vectors)), otherwise, [&] {
            return code.inVector(code.bound(vector, vectors), plan.width,
                                 [&](const Polynomial &feature) { return body(share, feature); });
          }));
    }
    return results;
  }

  /// This thread's vectors, or zeros. They leave their branch before anything needs them, so that
  /// many loads are under way at once.
  Values read(int64_t features, Value condition, function_ref<Value(const Polynomial &)> element,
              Type type = {}) {
    Type vectorType = type ? type : builder.getF32Type();
    if (plan.width > 1)
      vectorType = VectorType::get(plan.width, vectorType);
    return forEachShare(features, condition, builder.getZero(vectorType),
                        [&](int64_t, const Polynomial &feature) {
                          return Values{builder.spread(element(feature))};
                        });
  }

  Value getProduct(ValueRange query, ValueRange key) {
    Value sum;
    for (auto [a, b] : llvm::zip_equal(query, key)) {
      Value wide = terms.widen(b);
      for (int64_t lane : llvm::seq(plan.width)) {
        Value term = terms.multiply(code.getLane(a, lane), code.getLane(wide, lane));
        sum = sum ? terms.add(sum, term) : term;
      }
    }
    for (int64_t distance = 1; distance < plan.teamSize; distance *= 2)
      sum = terms.add(sum, code.exchange(sum, distance));
    return sum;
  }

  Value scale(Value vector, Value factor) {
    if (plan.width > 1)
      factor = vector::BroadcastOp::create(builder, getVectorType(), factor);
    return terms.multiply(vector, factor);
  }

  Values takeKeys(const Polynomial &firstKey, ValueRange before) {
    struct Key {
      Polynomial position;
      Value exists;
      Values features, values;
    };
    std::vector<Key> keys;
    for (int64_t number : llvm::seq(plan.keysInStep)) {
      Polynomial position = firstKey + number * plan.keySplits;
      Key key{code.bound(min(position, attention.keys - 1), attention.keys),
              builder.less(position, attention.keys)};
      key.features = read(
          attention.depth, {},
          [&](const Polynomial &feature) { return terms.getKey(key.position, feature); },
          getElementTypeOrSelf(attention.key.value));
      key.values = read(
          attention.columns, key.exists,
          [&](const Polynomial &column) { return terms.getValue(key.position, column); },
          getElementTypeOrSelf(attention.value.value));
      keys.push_back(std::move(key));
    }

    Values after;
    for (int64_t row : llvm::seq(plan.rowsInTeam)) {
      RowState old = getState(before, row);
      Value peak = old.peak;
      Values scores;
      for (const Key &key : keys) {
        Value score =
            terms.getScore(getRow(row), key.position, getProduct(queries[row], key.features));
        scores.push_back(key.exists ? builder.choose(key.exists, score, terms.getNumber(-INFINITY))
                                    : score);
        peak = terms.raise(peak, scores.back());
      }
      Value factor = terms.getWeight(old.peak, peak);
      Value total = terms.multiply(old.total, factor);
      Values sums = llvm::map_to_vector<2>(old.sums, [&](Value sum) { return scale(sum, factor); });
      for (auto [key, score] : llvm::zip_equal(keys, scores)) {
        Value weight = terms.scaleWeight(terms.getWeight(score, peak));
        total = terms.add(total, weight);
        for (auto [sum, value] : llvm::zip_equal(sums, key.values))
          sum = terms.add(sum, scale(terms.widen(value), weight));
      }
      after.append({peak, total});
      after.append(sums);
    }
    return after;
  }

  void store(ValueRange state) {
    for (int64_t row : llvm::seq(plan.rowsInTeam)) {
      RowState own = getState(state, row);
      Value normalizer = terms.getNormalizer(own.total);
      Value exists = builder.less(firstRow + down * plan.rowsInTeam + row, attention.rows);
      forEachShare(attention.columns, exists, {}, [&](int64_t share, const Polynomial &column) {
        terms.store(getRow(row), column, own.sums[share], normalizer);
        return Values();
      });
    }
  }

  /// What each split has for each row of a block: its sums, then its peak and its total.
  struct Records {
    Address at(const Polynomial &split, const Polynomial &row, const Polynomial &field) const {
      return {start.buffer, start.offset + (split * height + row) * length + field};
    }

    Address start;
    int64_t splits, height, length;
  };

  using Merged = function_ref<void(const Polynomial &row, const Polynomial &column, Value sum,
                                   Value peak, Value total)>;

  void merge(const Records &records, Merged use) {
    int64_t columns = attention.columns;
    auto mergeColumn = [&](const Polynomial &item, ValueRange) {
      Polynomial row = floorDiv(item, columns);
      Polynomial column = mod(item, columns);
      auto load = [&](int64_t number, const Polynomial &field) {
        return builder.load(records.at(number, row, field), builder.getF32Type());
      };
      Values peaks;
      Value peak = terms.getFirstPeak();
      for (int64_t number : llvm::seq(records.splits))
        peak = terms.raise(peak, peaks.emplace_back(load(number, columns)));
      Value sum = terms.getNumber(0);
      Value total = sum;
      for (int64_t number : llvm::seq(records.splits)) {
        Value factor = terms.getWeight(peaks[number], peak);
        sum = terms.add(sum, terms.multiply(load(number, column), factor));
        total = terms.add(total, terms.multiply(load(number, columns + 1), factor));
      }
      use(row, column, sum, peak, total);
      return Values();
    };
    code.forEveryNth(min(attention.rows - firstRow, height) * columns, code.thread,
                     code.gpu.workgroupSize, {}, mergeColumn);
  }

  void mergeAndStore(ValueRange state) {
    int64_t columns = attention.columns;
    auto length = static_cast<int64_t>(llvm::alignTo(columns + 2, 4));
    Type f32 = builder.getF32Type();
    Records local{{code.allocateWorkgroupMemory(f32, plan.keySplits * height * length), 0},
                  plan.keySplits,
                  height,
                  length};
    for (int64_t row : llvm::seq(plan.rowsInTeam)) {
      RowState own = getState(state, row);
      Polynomial place = down * plan.rowsInTeam + row;
      forEachShare(columns, {}, {}, [&](int64_t share, const Polynomial &column) {
        builder.store(local.at(split, place, column), own.sums[share]);
        return Values();
      });
      builder.when(builder.less(member, 1), [&] {
        builder.store(local.at(split, place, columns), own.peak);
        builder.store(local.at(split, place, columns + 1), own.total);
      });
    }
    code.barrier();

    auto finish = [&](const Polynomial &row, const Polynomial &column, Value sum, Value,
                      Value total) {
      terms.store(code.bound(firstRow + row, attention.rows), column, sum,
                  terms.getNormalizer(total));
    };
    if (plan.workgroups == 1)
      merge(local, finish);
    else
      mergeAcrossWorkgroups(local, finish);
    code.barrier();
  }

  /// The last workgroup to leave its records in scratch memory merges them all.
  void mergeAcrossWorkgroups(const Records &local, Merged finish) {
    Polynomial blocks = countBlocks(attention, height);
    int64_t size = plan.workgroups * height * local.length;
    code.require(format::kGpuCounters - blocks);
    Value scratch = code.getScratch((format::kGpuCounters + blocks * size) * 4);
    Records global{{code.view(scratch, builder.getF32Type()), format::kGpuCounters + block * size},
                   plan.workgroups,
                   height,
                   local.length};
    merge(local,
          [&](const Polynomial &row, const Polynomial &column, Value sum, Value peak, Value total) {
            builder.store(global.at(part, row, column), sum);
            builder.when(builder.less(column, 1), [&] {
              builder.store(global.at(part, row, attention.columns), peak);
              builder.store(global.at(part, row, attention.columns + 1), total);
            });
          });
    builder.when(code.arrivesLast(scratch, block, plan.workgroups), [&] { merge(global, finish); });
  }

  GpuExport &code;
  KernelBuilder &builder;
  const Attention &attention;
  GpuAttentionTerms terms;
  StreamPlan plan;
  int64_t teamsDown;
  /// This thread's place in its team, and the team's among the rows and among the keys.
  Polynomial member, down, split;
  /// The rows of a workgroup.
  int64_t height;
  /// The vectors of sums that a thread has for each row.
  int64_t shares;

  Polynomial block, part, firstRow;
  std::vector<Values> queries;
};

} // namespace

void writeStreamingAttention(GpuExport &code, const Attention &attention, const StreamPlan &plan) {
  StreamWriter(code, attention, plan).write();
}

} // namespace ingot::codegen
