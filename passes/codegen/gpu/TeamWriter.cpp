#include "passes/codegen/gpu/TeamWriter.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "passes/structure/Generics.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::codegen {
namespace {

/// The loads that a thread has in flight in a loop over a long row.
constexpr int64_t kUnroll = 4;
/// With no more elements than this, there are registers to load scales and biases early.
constexpr int64_t kFewElements = 16;

class TeamWriter final : public RowWriter {
public:
  TeamWriter(GpuExport &code, const Domain &domain, const Team &team)
      : RowWriter(code, domain), code(code), team(team), rowWidth(team.across > 1 ? team.width : 1),
        columnWidth(team.width / rowWidth), vectors(floorDiv(product(domain.columns), columnWidth)),
        lane(columnWidth == 1 ? 0 : code.shapes.getPool().getIndex(Value(), columnWidth)),
        seat(mod(code.thread, team.across)),
        member(mod(floorDiv(code.thread, team.across), team.size)),
        band(floorDiv(code.thread, team.across * team.size)) {}

  void write() {
    Polynomial rows = floorDiv(product(domain.rows), rowWidth);
    int64_t teams = code.gpu.workgroupSize / team.size;
    code.forEachWorkgroup(ceilDiv(rows, teams), [&](const Polynomial &workgroup) {
      // A team with no row left repeats the last, so that every thread reaches every exchange.
      Polynomial wanted = workgroup * teams + band * team.across + seat;
      code.inVector(code.bound(min(wanted, rows - 1), rows), rowWidth, [&](const Polynomial &row) {
        holdColumns();
        enterRow(delinearize(row, domain.rows));
        builder.when(builder.less(wanted, rows), [&] { storeResults(); });
        return Values();
      });
      // The next row's totals go to the same place, and no other barrier comes in between.
      if (barriers == 1 && !isAtMost(ceilDiv(rows, teams), code.gpu.mostWorkgroups))
        code.barrier();
    });
  }

private:
  /// One vector of columns that this thread does, if `isOwn` holds or is null.
  struct Step {
    Polynomial vector;
    Value isOwn;
  };
  using StepsBody = function_ref<Values(ArrayRef<Step>, ValueRange carried)>;

  /// A short row is straight-line code, in which later passes find the values of earlier ones. A
  /// step past its end reads the last vector again, so that no load waits for a branch.
  void holdColumns() {
    std::optional<int64_t> steps = ceilDiv(vectors, team.size).getConstant();
    if (!steps || *steps * team.width > kMostHeldElements)
      return;
    for (int64_t step : llvm::seq(*steps)) {
      Polynomial vector = member + step * team.size;
      held.push_back(
          {code.bound(min(vector, vectors - 1), vectors), builder.less(vector, vectors)});
    }
  }

  Values forOwnColumns(ValueRange carried, StepsBody body) {
    if (!held.empty())
      return body(held, carried);
    int64_t stride = team.size * kUnroll;
    Polynomial rounds = floorDiv(vectors, stride);
    Values values =
        builder.loop(0, rounds, carried, [&](const Polynomial &round, ValueRange before) {
          SmallVector<Step> steps;
          for (int64_t step : llvm::seq(kUnroll))
            steps.push_back({code.bound(round * stride + step * team.size + member, vectors)});
          return body(steps, before);
        });
    return code.forEveryNth(vectors - rounds * stride, member, team.size, values,
                            [&](const Polynomial &rest, ValueRange before) {
                              return body(Step{code.bound(rounds * stride + rest, vectors)},
                                          before);
                            });
  }

  void atStep(const Step &step, function_ref<void(const Index &column)> body) {
    Lanes lanes = team.across > 1 ? builder.getLanes() : Lanes{columnWidth, lane.getAtom()};
    builder.withLanes(lanes,
                      [&] { body(delinearize(step.vector * columnWidth + lane, domain.columns)); });
  }

  /// Starts the loads that only the last pass needs, so that a row waits for memory just once.
  void loadAhead() {
    for (GenericOp op : domain.steps)
      for (OpOperand *input : op.getDpsInputOperands())
        if (!domain.positions->contains(input->get()) && op.payloadUsesValueFromOperand(input))
          for (const Step &step : held)
            atStep(step, [&](const Index &column) {
              evaluator.evaluateOperand(input, place(domain.positions->getLoops(op), column));
            });
  }

  /// All loads come before the first store, which the back end would not move them past.
  void storeResults() {
    if (hasSpanningResults())
      forOwnColumns({}, [&](ArrayRef<Step> steps, ValueRange) {
        for (const Step &step : steps)
          atStep(step, [&](const Index &column) {
            for (Value result : draft.kernel.getReturned())
              evaluator.evaluate(result, place(domain.positions->get(result), column));
          });
        for (const Step &step : steps)
          builder.when(step.isOwn,
                       [&] { atStep(step, [&](const Index &at) { storeColumn(at); }); });
        return Values();
      });
    builder.when(builder.less(member, 1), [&] { storeRow(); });
  }

  Values reduce(GenericOp op, const Values &start) override {
    if (op == domain.steps.front() && std::ssize(held) * team.width <= kFewElements)
      loadAhead();
    Values neutral;
    for (unsigned result : llvm::seq(op.getNumResults())) {
      Value one =
          arith::ConstantOp::create(builder, *arith::getNeutralElement(getCombiner(op, result)));
      neutral.push_back(team.width == 1
                            ? one
                            : vector::BroadcastOp::create(
                                  builder, VectorType::get(team.width, one.getType()), one));
    }
    Values totals = forOwnColumns(neutral, [&](ArrayRef<Step> steps, ValueRange before) {
      Values values(before);
      for (const Step &step : steps)
        atStep(step, [&](const Index &column) {
          for (auto [value, after] : llvm::zip_equal(values, accumulate(op, column, values)))
            value = step.isOwn ? builder.choose(step.isOwn, after, value) : after;
        });
      return values;
    });

    for (auto [result, total] : llvm::enumerate(totals))
      total = combineSubgroup(getCombiner(op, result), total);
    SmallVector<Values> parts = gatherSubgroups(totals);
    for (auto [result, total] : llvm::enumerate(totals)) {
      parts[result].insert(parts[result].begin(), start[result]);
      total = combine(getCombiner(op, result), parts[result]);
    }
    return totals;
  }

  /// As a tree, which has the shortest wait and the least rounding.
  Value combine(Operation *combiner, ValueRange parts) {
    if (parts.size() == 1)
      return parts.front();
    Value first = combine(combiner, parts.take_front(parts.size() / 2));
    return builder.apply(combiner,
                         {first, combine(combiner, parts.drop_front(parts.size() / 2))})[0];
  }

  Value combineSubgroup(Operation *combiner, Value own) {
    Values totals;
    for (int64_t position : llvm::seq(team.width))
      totals.push_back(code.getLane(own, position));
    if (rowWidth == 1)
      totals = {combine(combiner, totals)};
    int64_t end = std::min(team.across * team.size, code.gpu.subgroupSize);
    for (int64_t distance = team.across; distance < end; distance *= 2)
      for (Value &total : totals)
        total = builder.apply(combiner, {total, code.exchange(total, distance)})[0];
    return rowWidth == 1 ? totals.front() : code.join(totals);
  }

  /// Gives every thread of a team each of the totals of each of its subgroups.
  SmallVector<Values> gatherSubgroups(const Values &totals) {
    int64_t subgroupSize = code.gpu.subgroupSize;
    int64_t subgroups = team.across * team.size / subgroupSize;
    if (subgroups <= 1)
      return llvm::map_to_vector(totals, [](Value total) { return Values{total}; });
    const Atom *rowLane = builder.getLanes().atom;
    auto getSlot = [&](const Polynomial &subgroup) {
      return (subgroup * team.across + seat) * rowWidth + (rowLane ? Polynomial(*rowLane) : 0);
    };
    int64_t slots = code.gpu.workgroupSize / subgroupSize * team.across * rowWidth;
    Values buffers;
    for (Value total : totals)
      buffers.push_back(code.allocateWorkgroupMemory(getElementTypeOrSelf(total), slots));
    builder.when(builder.less(mod(code.thread, subgroupSize), team.across), [&] {
      for (auto [buffer, total] : llvm::zip_equal(buffers, totals))
        builder.store({buffer, getSlot(floorDiv(code.thread, subgroupSize))}, total);
    });
    code.barrier();
    ++barriers;
    SmallVector<Values> parts(totals.size());
    for (auto [buffer, total, loaded] : llvm::zip_equal(buffers, totals, parts))
      for (int64_t subgroup : llvm::seq(subgroups))
        loaded.push_back(builder.load({buffer, getSlot(band * subgroups + subgroup)},
                                      getElementTypeOrSelf(total)));
    return parts;
  }

  GpuExport &code;
  Team team;
  int64_t rowWidth;
  int64_t columnWidth;
  /// How many vectors of columns a row has.
  Polynomial vectors;
  /// The lane among columns. All passes use this one, so that their indices compare equal.
  Polynomial lane;
  /// A thread is a `member` of the team that has this `seat` in a `band` of alternating teams.
  Polynomial seat, member, band;
  SmallVector<Step> held;
  int barriers = 0;
};

} // namespace

bool canShareRows(const Domain &domain) {
  return domain.positions && llvm::all_of(domain.steps, [](GenericOp op) {
           return !isReduction(op) || llvm::all_of(op.getResults(), [&](OpResult result) {
             return getCombiner(op, result.getResultNumber()) &&
                    !getElementTypeOrSelf(result).isIndex();
           });
         });
}

void writeTeams(GpuExport &code, const Domain &domain, const Team &team) {
  TeamWriter(code, domain, team).write();
}

} // namespace ingot::codegen
