// Rows and columns in vector lanes.
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "passes/codegen/common/Rows.h"
#include "passes/codegen/cpu/Generators.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::codegen {
namespace {

struct Schedule {
  /// Whether lanes hold neighbouring columns of one row, not one column of neighbouring rows.
  bool lanesOnColumns;
  /// How many innermost dimensions the lanes run through as one.
  size_t joinedDims;
  int64_t width;
};

class LoopWriter final : public RowWriter {
public:
  LoopWriter(Export &code, const Domain &domain, Schedule schedule)
      : RowWriter(code, domain), code(code), schedule(schedule) {}

  void write() {
    Polynomial rowCost = max(product(domain.columns), 1) * estimateElementCost();
    // An item is a run along the innermost rows, so that its index is divided up only once.
    constexpr int64_t kRunCost = 8192;
    size_t innerDims = schedule.lanesOnColumns ? countInnermost(domain.rows) : schedule.joinedDims;
    ArrayRef<Polynomial> outer = ArrayRef(domain.rows).drop_back(innerDims);
    ArrayRef<Polynomial> inner = ArrayRef(domain.rows).take_back(innerDims);
    int64_t width = schedule.lanesOnColumns ? 1 : schedule.width;
    int64_t vectorCost = width * rowCost.getConstant().value_or(kRunCost);
    int64_t run = width * std::max<int64_t>(kRunCost / vectorCost, 1);
    Polynomial length = product(inner);
    Polynomial runs = ceilDiv(length, run);
    auto writeItem = [&](const Polynomial &item, const Polynomial &) {
      Index index = delinearize(floorDiv(item, runs), outer);
      Polynomial start = mod(item, runs) * run;
      auto writeRun = [&](const Polynomial &count) {
        code.forEachVector(count, width, [&](const Polynomial &offset) {
          writeRow(join(index, delinearize(start + offset, inner)));
        });
      };
      // Only the last run can end in part of a vector, and its length may well be a constant.
      Polynomial partial = mod(length, width);
      if (runs == 1 || !partial.getConstant()) {
        writeRun(min(length - start, run));
        return;
      }
      writeRun(min(floorDiv(length - start, width), run / width) * width);
      builder.when(builder.equal(mod(item, runs), runs - 1), [&] {
        start = length - partial;
        writeRun(partial);
      });
    };
    code.forEachItem(product(outer) * runs, min(length, run) * rowCost, writeItem);
  }

private:
  /// The last dimension that is not 1, and those after it.
  static size_t countInnermost(ArrayRef<Polynomial> extents) {
    size_t count = 0;
    while (count < extents.size() && product(extents.take_back(count)) == 1)
      ++count;
    return count;
  }

  static Index join(Index outer, const Index &inner) {
    outer.append(inner);
    return outer;
  }

  int64_t estimateElementCost() {
    constexpr int64_t kExpensive = 8;
    int64_t cost = 1;
    for (GenericOp op : code.kernel.getOps<GenericOp>())
      cost += isExpensive(op) ? kExpensive : static_cast<int64_t>(isReduction(op));
    return cost;
  }

  void writeRow(const Index &index) {
    stash.reset();
    enterRow(index);
    storeRow();
    if (hasSpanningResults())
      forEachColumn(Tail::Narrow, {}, [&](const Index &column, ValueRange) {
        storeColumn(column);
        return Values();
      });
  }

  /// If `isSum`, `body` adds floats to the one value that is carried.
  Values forEachColumn(Tail tail, ValueRange carried, KernelBuilder::NestBody body,
                       bool isSum = false) {
    auto visit = [&](const Index &column, ValueRange values) {
      if (stash)
        evaluator.pin(stash->value, builder.load(getStashAddress(*stash, column),
                                                 getElementTypeOrSelf(stash->value)));
      return body(column, values);
    };
    constexpr int64_t kLongestRunningSum = 65536;
    if (isSum && !isAtMost(product(domain.columns), kLongestRunningSum))
      return sumInBlocks({}, carried.front(), visit);
    // A small window is unrolled: its loops would cost as much as its arithmetic.
    constexpr int64_t kLargestUnrolled = 9;
    if (!schedule.lanesOnColumns)
      return code.forEachUnrolled(domain.columns, kLargestUnrolled, carried, visit);
    ArrayRef<Polynomial> outer = ArrayRef(domain.columns).drop_back(schedule.joinedDims);
    ArrayRef<Polynomial> inner = ArrayRef(domain.columns).take_back(schedule.joinedDims);
    return builder.loopNest(outer, carried, [&](const Index &index, ValueRange values) {
      return code.forEachVector(product(inner), schedule.width, tail, values,
                                [&](const Polynomial &offset, ValueRange partial) {
                                  return visit(join(index, delinearize(offset, inner)), partial);
                                });
    });
  }

  /// A running sum stops growing once its terms are far smaller than it is. So each loop of the
  /// columns after `outer` goes by blocks, which start from zero.
  Values sumInBlocks(const Index &outer, Value total, KernelBuilder::NestBody body) {
    ArrayRef<Polynomial> rest = ArrayRef(domain.columns).drop_front(outer.size());
    if (rest.empty())
      return body(outer, total);
    bool isVectors = schedule.lanesOnColumns && rest.size() == schedule.joinedDims;
    Polynomial extent = isVectors ? product(rest) : rest.front();
    constexpr int64_t kSteps = 4096;
    int64_t length = kSteps * (isVectors ? schedule.width : 1);
    bool isOneBlock = isAtMost(extent, length);
    auto sumBlock = [&](const Polynomial &block, ValueRange before) {
      Polynomial first = block * length;
      Polynomial count = isOneBlock ? extent : min(extent - first, length);
      Value zero = builder.getZero(total.getType());
      auto step = [&](const Polynomial &offset, ValueRange sum) {
        if (isVectors)
          return body(join(outer, delinearize(first + offset, rest)), sum);
        return sumInBlocks(join(outer, {first + offset}), sum.front(), body);
      };
      Values sum = isVectors ? code.forEachVector(count, schedule.width, Tail::Masked, zero, step)
                             : builder.loop(0, count, zero, step);
      return Values{arith::AddFOp::create(builder, before.front(), sum.front())};
    };
    return builder.loop(0, isOneBlock ? 1 : ceilDiv(extent, length), total, sumBlock);
  }

  /// A costly value that later passes need again is parked where a result will go.
  struct Stash {
    Value value;
    unsigned result;
  };

  std::optional<Stash> findStash(GenericOp reduction) {
    for (Value input : reduction.getDpsInputs()) {
      auto producer = input.getDefiningOp<GenericOp>();
      if (stash || !llvm::is_contained(domain.steps, producer) || !isExpensive(producer) ||
          !domain.positions->spansColumns(input) || input.hasOneUse())
        continue;
      for (auto [number, result] : llvm::enumerate(code.kernel.getReturned()))
        if (domain.positions->spansColumns(result) &&
            getElementTypeOrSelf(result) == getElementTypeOrSelf(input))
          return Stash{input, static_cast<unsigned>(number)};
    }
    return std::nullopt;
  }

  Address getStashAddress(const Stash &where, const Index &column) {
    Value result = code.kernel.getReturned()[where.result];
    return evaluator.getResultAddress(where.result, place(domain.positions->get(result), column));
  }

  Values reduce(GenericOp op, const Values &start) override {
    // Lanes on columns start from the identity, and join the initial value at the end.
    bool splits = schedule.lanesOnColumns && schedule.width > 1;
    Operation *combiner = getCombiner(op);
    Values accumulators = start;
    if (splits) {
      Value identity = arith::ConstantOp::create(builder, *arith::getNeutralElement(combiner));
      accumulators = {vector::BroadcastOp::create(
          builder, VectorType::get(schedule.width, identity.getType()), identity)};
    }

    std::optional<Stash> parked = findStash(op);
    auto step = [&](const Index &column, ValueRange before) {
      Values after = accumulate(op, column, before);
      if (Value mask = builder.getLanes().mask; mask && splits)
        after[0] = builder.choose(mask, after[0], before[0]);
      if (parked)
        builder.store(
            getStashAddress(*parked, column),
            evaluator.evaluate(parked->value, place(domain.positions->get(parked->value), column)));
      return after;
    };
    Values totals =
        forEachColumn(Tail::Masked, accumulators, step, isa_and_present<arith::AddFOp>(combiner));
    if (parked)
      stash = parked;

    if (splits) {
      Value total =
          vector::ReductionOp::create(builder, *linalg::getCombinerOpKind(combiner), totals[0]);
      totals = builder.apply(combiner, {start[0], total});
    }
    return totals;
  }

  Export &code;
  Schedule schedule;
  std::optional<Stash> stash;
};

/// The numbers of innermost dimensions that are worth joining: one, and more while the lanes would
/// often run out.
SmallVector<size_t> getJoinings(ArrayRef<Polynomial> extents, int64_t width) {
  constexpr int64_t kLongEnough = 8;
  SmallVector<size_t> counts;
  for (size_t count = 1; count <= extents.size(); ++count) {
    if (extents[extents.size() - count] == 1)
      continue;
    counts.push_back(count);
    if (isAtMost(kLongEnough * width, product(extents.take_back(count))))
      break;
  }
  return counts;
}

SmallVector<Schedule> getSchedules(const Domain &domain, const CpuTraits &cpu, bool scalar) {
  SmallVector<Schedule> schedules;
  // Several registers to a vector give the pipeline independent work, which a reduction's one
  // accumulator needs most.
  int64_t width = cpu.getWidth(domain.positions ? 4 : 2);
  auto add = [&](bool onColumns, ArrayRef<Polynomial> extents) {
    for (size_t count : getJoinings(extents, width)) {
      Polynomial length = product(extents.take_back(count));
      int64_t fitted = length.getConstant() ? width : cpu.getWidth(2);
      while (fitted > 4 && isAtMost(length, fitted / 2))
        fitted /= 2;
      schedules.push_back({onColumns, count, fitted});
    }
  };
  auto splits = [](GenericOp op) { return !isReduction(op) || getCombiner(op); };
  if (!scalar && llvm::all_of(domain.steps, splits))
    add(true, domain.columns);
  if (!scalar)
    add(false, domain.rows);
  if (schedules.empty())
    schedules.push_back({true, 0, 1});
  return schedules;
}

/// The time of a schedule for each element, in arbitrary units.
double estimateTime(const Domain &domain, const Schedule &schedule, const CpuTraits &cpu,
                    int scatteredAccesses) {
  constexpr int64_t kTypicalExtent = 48;
  ArrayRef<Polynomial> extents = schedule.lanesOnColumns ? domain.columns : domain.rows;
  double length = 1;
  for (const Polynomial &extent : extents.take_back(schedule.joinedDims))
    length *= static_cast<double>(extent.getConstant().value_or(kTypicalExtent));
  double loopOverhead = schedule.lanesOnColumns ? 6 : 3;
  double vectors = std::ceil(length / static_cast<double>(cpu.lanes));
  return ((vectors + loopOverhead) / std::max(length, 1.0)) + (0.5 * scatteredAccesses);
}

} // namespace

Export &generateLoops(Drafts &drafts, const CpuTraits &cpu, GenericOp root) {
  Domain domain(drafts.kernel, drafts.shapes, root);
  Export *best = nullptr;
  double bestTime = 0;
  for (const Schedule &schedule : getSchedules(domain, cpu, needsScalarCode(drafts.kernel))) {
    Export &code = drafts.start();
    LoopWriter(code, domain, schedule).write();
    double time = estimateTime(domain, schedule, cpu, code.builder.getScatteredAccesses());
    if (!best || time < bestTime) {
      best = &code;
      bestTime = time;
    }
  }
  if (!root && best->builder.getScatteredAccesses() != 0)
    if (Export *transpose = generateTranspose(drafts, cpu))
      return *transpose;
  return *best;
}

} // namespace ingot::codegen
