#include "dialects/Stream/StreamOps.h"
#include "dialects/Util/UtilOps.h"
#include "passes/stream/Passes.h"
#include "passes/stream/SampledRun.h"
#include "llvm/ADT/BitVector.h"

#include <deque>
#include <map>

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_VERIFYPLANPASS
#include "passes/stream/Passes.h.inc"

namespace {

/// A set of submissions, by number.
class Submissions {
public:
  bool has(unsigned number) const { return number < bits.size() && bits[number]; }
  void add(const Submissions &others) { bits |= others.bits; }
  void add(unsigned number) {
    bits.resize(std::max<size_t>(bits.size(), number + 1));
    bits.set(number);
  }

private:
  llvm::BitVector bits;
};

/// Two submissions stand for the work that comes before a call.
constexpr unsigned kCallersWork = 0, kEarlierCalls = 1, kFirstSubmission = 2;

struct Access {
  Operation *op;
  unsigned submission;
  /// How many of the submission's barriers are before it.
  unsigned wave = 0;
};

/// The memory of one value and of its updates: an allocation, or a view of one.
struct Place {
  bool isWritable = true;
  bool isVariable = false;
  bool needsWrite = false;
  std::optional<Access> write;
  /// Those since the write.
  SmallVector<Access, 1> reads;
  /// The op that began to use these bytes for another value.
  Operation *evictor = nullptr;

  Place *arena = nullptr;
  int64_t offset = 0, size = 0;

  struct Tenancy {
    int64_t end;
    Place *view;
  };
  /// Of an arena: which view last used each range, by its start.
  std::map<int64_t, Tenancy> tenants;
};

LogicalResult reportConflict(Operation *op, const Twine &fault, Operation *other) {
  InFlightDiagnostic error = op->emitOpError(fault);
  error.attachNote(other->getLoc()) << "the other use is here";
  return error;
}

class PlanRun final : public SampledRun {
public:
  using SampledRun::SampledRun;

private:
  LogicalResult visit(Operation *op) override;
  void definePlace(Operation *op);
  LogicalResult runSubmission(SubmitOp submit);
  LogicalResult finish(Operation *op, const Submissions &complete);

  /// `before` is what is complete when the access starts.
  LogicalResult use(Value resource, bool writes, const Access &access, const Submissions &before);
  LogicalResult occupy(Place &view, const Access &access, const Submissions &before);

  Submissions getReached(ValueRange waits) const {
    Submissions all;
    for (Value timepoint : waits)
      all.add(timepoints[get(timepoint)]);
    return all;
  }
  void defineTimepoint(Value value, Submissions reached, std::optional<unsigned> own = {}) {
    if (own)
      reached.add(*own);
    set(value, static_cast<int64_t>(timepoints.size()));
    timepoints.push_back(std::move(reached));
  }

  std::deque<Place> places;
  std::deque<Submissions> timepoints;
  SmallVector<Operation *> submissions;
  /// What the host has waited for, and what it has told the next call to wait for.
  Submissions awaited, handedOn;
};

/// A use of `place` that may still be under way when `access` starts, or null.
const Access *findRace(const Place &place, bool writes, const Access &access,
                       const Submissions &before) {
  auto races = [&](const Access &earlier) {
    return earlier.submission == access.submission ? earlier.wave == access.wave
                                                   : !before.has(earlier.submission);
  };
  if (place.write && races(*place.write))
    return &*place.write;
  const Access *read = writes ? llvm::find_if(place.reads, races) : place.reads.end();
  return read == place.reads.end() ? nullptr : read;
}

LogicalResult PlanRun::occupy(Place &view, const Access &access, const Submissions &before) {
  if (!hasPossibleSizes)
    return success();
  int64_t begin = view.offset, end = begin + view.size;
  if (begin < 0 || end > view.arena->size)
    return access.op->emitOpError("uses bytes ")
           << begin << " to " << end << " of an arena of " << view.arena->size;
  if (begin == end)
    return success();

  auto &tenants = view.arena->tenants;
  auto next = tenants.upper_bound(begin);
  if (next != tenants.begin() && std::prev(next)->second.end > begin)
    --next;
  while (next != tenants.end() && next->first < end) {
    auto [start, tenancy] = *next;
    if (const Access *race = findRace(*tenancy.view, /*writes=*/true, access, before))
      return reportConflict(access.op, "uses bytes that another value is still using", race->op);
    tenancy.view->evictor = access.op;
    next = tenants.erase(next);
    if (start < begin)
      tenants[start] = {begin, tenancy.view};
    if (tenancy.end > end)
      tenants[end] = tenancy;
  }
  tenants[begin] = {end, &view};
  return success();
}

LogicalResult PlanRun::use(Value resource, bool writes, const Access &access,
                           const Submissions &before) {
  Place &place = places[get(resource)];
  if (writes && !place.isWritable)
    return access.op->emitOpError("writes over a constant, a global or a caller's argument");
  if (place.evictor)
    return reportConflict(access.op, "uses a value whose bytes went to another", place.evictor);
  if (place.arena && !place.write && place.reads.empty() && failed(occupy(place, access, before)))
    return failure();
  if (const Access *race = findRace(place, writes, access, before))
    return reportConflict(access.op,
                          writes ? "writes memory that may still be in use"
                                 : "reads memory that may not be written yet",
                          race->op);
  if (writes) {
    place.write = access;
    place.reads.clear();
  } else {
    place.reads.push_back(access);
  }
  return success();
}

LogicalResult PlanRun::runSubmission(SubmitOp submit) {
  Submissions before = getReached(submit.getWaits());
  before.add(awaited);
  Access access{nullptr, static_cast<unsigned>(kFirstSubmission + submissions.size())};
  submissions.push_back(submit);
  for (Operation &command : submit.getBody()->without_terminator()) {
    access.op = &command;
    access.wave += isa<CommandBarrierOp>(command);
    auto resources = llvm::filter_to_vector(command.getOperands(), isResource);
    ArrayRef<Value> outputs = ArrayRef(resources).drop_front(getInputs(&command).size());
    for (Value input : getInputs(&command)) {
      if (const Place &place = places[get(input)]; place.needsWrite && !place.write)
        return command.emitOpError("reads memory that nothing has written");
      if (!llvm::is_contained(outputs, input) && failed(use(input, false, access, before)))
        return failure();
    }
    for (Value output : outputs) {
      // Only an empty tensor is read with no write, and only an update writes it later.
      const Place &place = places[get(output)];
      if (!place.write && !place.reads.empty() && !llvm::is_contained(getInputs(&command), output))
        return reportConflict(&command, "writes a value after it was read", place.reads[0].op);
      if (failed(use(output, true, access, before)))
        return failure();
    }
  }
  defineTimepoint(submit.getDone(), std::move(before), access.submission);
  return success();
}

void PlanRun::definePlace(Operation *op) {
  set(op->getResult(0), static_cast<int64_t>(places.size()));
  Place &place = places.emplace_back();
  place.isWritable = givesWritableMemory(op);
  if (auto alloc = dyn_cast<AllocOp>(op)) {
    place.size = get(alloc.getSize());
  } else if (auto view = dyn_cast<ViewOp>(op)) {
    place.arena = &places[get(view.getSource())];
    place.offset = get(view.getOffset());
    place.size = get(view.getSize());
  } else if (isa<ImportOp>(op)) {
    place.write = {op, kCallersWork};
  } else if (isa<util::GlobalLoadOp>(op) && place.isWritable) {
    place.write = {op, kEarlierCalls};
    place.isVariable = true;
  }
  hasPossibleSizes &= place.size >= 0;
  place.needsWrite = isa<AllocOp, ViewOp>(op) && !op->hasAttr(kUndefinedAttr);
}

LogicalResult PlanRun::finish(Operation *op, const Submissions &complete) {
  for (auto [index, submit] : llvm::enumerate(submissions))
    if (!complete.has(kFirstSubmission + index))
      return reportConflict(op, "does not wait for all the work before it", submit);

  handedOn.add(kCallersWork);
  handedOn.add(kEarlierCalls);
  handedOn.add(awaited);
  Access nextCall{op, static_cast<unsigned>(kFirstSubmission + submissions.size())};
  for (const Place &place : places)
    if (const Access *race = place.isVariable ? findRace(place, true, nextCall, handedOn) : nullptr)
      return reportConflict(op, "lets the next call start while a variable is in use", race->op);
  return success();
}

LogicalResult PlanRun::visit(Operation *op) {
  if (op->getNumResults() == 1 && isResource(op->getResult(0))) {
    definePlace(op);
  } else if (auto submit = dyn_cast<SubmitOp>(op)) {
    return runSubmission(submit);
  } else if (auto load = dyn_cast<LoadOp>(op)) {
    Access now{op, static_cast<unsigned>(kFirstSubmission + submissions.size())};
    if (const Access *race = findRace(places[get(load.getSource())], false, now, awaited))
      return reportConflict(op, "reads memory that may not be written yet", race->op);
  } else if (isa<AwaitOp>(op)) {
    awaited.add(getReached(op->getOperands()));
  } else if (isa<JoinOp>(op)) {
    defineTimepoint(op->getResult(0), getReached(op->getOperands()));
  } else if (isa<EntryOp, util::GlobalLoadOp>(op) &&
             isa<TimepointType>(op->getResult(0).getType())) {
    defineTimepoint(op->getResult(0), {}, isa<EntryOp>(op) ? kCallersWork : kEarlierCalls);
  } else if (auto store = dyn_cast<util::GlobalStoreOp>(op)) {
    if (isa<TimepointType>(store.getValue().getType()))
      handedOn = getReached(store.getValue());
    else if (isResource(store.getValue()))
      places[get(store.getValue())].isVariable = !isInInitializer();
  } else if (isa<ExitOp, util::ReturnOp>(op)) {
    Submissions complete = getReached(op->getOperands());
    complete.add(awaited);
    return finish(op, complete);
  }
  return success();
}

struct VerifyPlanPass : impl::VerifyPlanPassBase<VerifyPlanPass> {
  void runOnOperation() override {
    if (failed(SampledRun::tryAll<PlanRun>(getOperation())))
      return signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace ingot::stream
