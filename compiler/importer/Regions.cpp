// Branches and loops. A region is built before the op that will hold it, since only its contents
// show which types the op has.
#include "compiler/importer/Builder.h"
#include "compiler/importer/ElementTypes.h"
#include "compiler/importer/ImportError.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "passes/shapes/Slices.h"

#include <array>
#include <vector>

using namespace mlir;

namespace ingot::importer {
namespace {

/// A tensor that crosses a region's edge. The extents along `varying` are read from the value.
struct Crossing {
  Type elementType;
  Shape shape;
  Axes varying;

  explicit Crossing(const Tensor &tensor)
      : elementType(tensor.elementType), shape(tensor.shape), varying(tensor.getRank()) {}

  /// Allows for `other` too, and says whether that changed anything.
  bool admit(const Tensor &other, function_ref<bool(const Dim &, const Dim &)> isSame) {
    if (other.elementType != elementType || other.shape.size() != shape.size())
      refuse("a value is {0} of shape {1} on one path and {2} of shape {3} on another, but its "
             "element type and rank must not vary; decide the path with --shape or --bind",
             elementType, describe(shape), other.elementType, describe(other.shape));
    Axes before = varying;
    for (auto [axis, extent] : llvm::enumerate(shape))
      if (!isSame(extent, other.shape[axis]))
        varying.set(axis);
    return varying != before;
  }

  /// The same on both sides of the edge, whatever checks either has made.
  RankedTensorType getType() const {
    RankedTensorType first = getTensorType(shape, getStorageType(elementType));
    SmallVector<int64_t> extents(first.getShape());
    for (int axis : varying.set_bits())
      extents[axis] = ShapedType::kDynamic;
    return first.clone(extents);
  }

  Tensor receive(Builder &b, Value value) const {
    Tensor tensor{elementType, shape, value};
    for (int axis : varying.set_bits())
      tensor.shape[axis] = b.getExtent(tensor::DimOp::create(b.host, value, axis));
    return tensor;
  }
};

Value castTo(Builder &b, Value value, Type type) {
  return value.getType() == type ? value : tensor::CastOp::create(b.host, type, value).getResult();
}

/// An op that holds a region until its own op exists.
scf::ExecuteRegionOp createHolder(Builder &b) {
  auto holder = scf::ExecuteRegionOp::create(b.host, TypeRange());
  holder.getRegion().emplaceBlock();
  return holder;
}

void adopt(Region &region, scf::ExecuteRegionOp holder) {
  region.takeBody(holder.getRegion());
  holder.erase();
}

/// Removes what was built in case it was needed: unused results, and symbols that no check or
/// shape came to use.
void eraseUnusedOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (isOpTriviallyDead(&op)) {
      op.erase();
      continue;
    }
    for (Region &region : op.getRegions())
      eraseUnusedOps(region.front());
  }
}

/// One attempt at a loop's body, whose arguments are the index, the carried tensors and the stacks.
class LoopBody {
public:
  LoopBody(Builder &b, std::optional<Dim> count, const Dim &starts)
      : b(b), holder(createHolder(b)), count(std::move(count)), starts(starts) {}

  /// Fails if a carried shape turns out to change, which `carried` then records.
  bool build(std::vector<Crossing> &carried, Builder::Iteration iteration) {
    Block &block = holder.getRegion().front();
    Symbols::Scope scope(b, &block);
    Value position = addArgument(b.host.getIndexType());
    Dim index = count && count != 0 ? b.getIndex(position, *count) : b.getExtent(position);
    std::vector<Tensor> arguments;
    arguments.reserve(carried.size());
    for (const Crossing &crossing : carried)
      arguments.push_back(b.refine(crossing.receive(b, addArgument(crossing.getType()))));

    Builder::Step step = iteration(index, arguments);
    bool changed = false;
    for (auto [crossing, next] : llvm::zip_equal(carried, step.carried))
      changed |= crossing.admit(
          next, [&](const Dim &x, const Dim &y) { return b.simplify(x) == b.simplify(y); });
    if (changed)
      return false;

    isCounted = count && starts == 1 && b.simplify(step.proceeds) == 1;
    SmallVector<Value> yielded;
    if (!isCounted)
      yielded = {b.getPredicate(b.simplify(step.proceeds)), b.materialize(index + 1)};
    for (auto [next, crossing] : llvm::zip_equal(step.carried, carried))
      yielded.push_back(castTo(b, b.getValue(next), crossing.getType()));
    for (const Tensor &element : step.stacked)
      yielded.push_back(push(b.refine(element), index, scope));
    scf::YieldOp::create(b.host, yielded);
    return true;
  }

  /// Builds the loop around the body, and gives the carried tensors and the stacks.
  ValueRange finish(SmallVector<Value> initial) {
    for (const Crossing &stack : stacks)
      initial.push_back(
          castTo(b, b.getEmpty(stack.shape, stack.elementType).value, stack.getType()));
    Value zero = b.materialize(0), limit = count ? b.materialize(*count) : Value();
    if (isCounted) {
      auto loop = scf::ForOp::create(b.host, zero, limit, b.materialize(1), initial);
      adopt(loop.getRegion(), holder);
      return loop.getResults();
    }

    initial.insert(initial.begin(), {b.getPredicate(starts), zero});
    auto buildTest = [&](OpBuilder &builder, Location loc, ValueRange state) {
      Value proceeds = state[0];
      if (limit)
        proceeds = arith::AndIOp::create(
            builder, loc, proceeds,
            arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::slt, state[1], limit));
      scf::ConditionOp::create(builder, loc, proceeds, state.drop_front());
    };
    auto loop = scf::WhileOp::create(b.host, TypeRange(holder.getRegion().getArguments()), initial,
                                     buildTest, nullptr);
    adopt(loop.getAfter(), holder);
    return loop.getResults().drop_front();
  }

  Operation *getHolder() const { return holder; }
  /// Their shapes are those that they start with.
  ArrayRef<Crossing> getStacks() const { return stacks; }

private:
  Value addArgument(Type type) { return holder.getRegion().addArgument(type, b.host.getLoc()); }

  /// Writes in place if the stack's final shape is known beforehand, and otherwise grows it.
  Value push(const Tensor &element, const Dim &index, const Symbols::Scope &scope) {
    Tensor row = b.insertAxis(element, 0);
    Crossing &stack = stacks.emplace_back(row);
    for (auto [axis, extent] : llvm::enumerate(row.shape))
      stack.varying[axis] = !scope.isOuter(extent);
    stack.varying[0] = !isCounted || stack.varying.any();
    stack.shape[0] = count.value_or(0);
    for (int axis : stack.varying.set_bits())
      stack.shape[axis] = 0;

    Value argument = addArgument(stack.getType());
    if (!stack.varying[0]) {
      Shape offsets(row.getRank(), 0);
      offsets[0] = index;
      Value source = b.getValue(row);
      return createInsertion(b.host, b.host.getLoc(), source, argument, b.getMixed(offsets),
                             b.getMixed(row.shape));
    }
    Tensor earlier = stack.receive(b, argument);
    for (auto [before, now] : llvm::drop_begin(llvm::zip_equal(earlier.shape, row.shape)))
      b.require(max(b.equal(before, now), b.equal(index, 0)),
                "a scan output has an extent of {0} in one iteration and {1} in the next",
                {before, now});
    Shape shape = row.shape;
    shape[0] = earlier.shape[0];
    return castTo(b, b.getValue(b.concat({b.reshape(earlier, shape), row}, 0)), argument.getType());
  }

  Builder &b;
  scf::ExecuteRegionOp holder;
  std::optional<Dim> count;
  Dim starts;
  bool isCounted = false;
  std::vector<Crossing> stacks;
};

} // namespace

Results Builder::branch(const Dim &condition, function_ref<Results(bool)> buildBranch) {
  Dim known = simplify(condition);
  if (known.getConstant())
    return buildBranch(known != 0);

  struct Branch {
    scf::ExecuteRegionOp holder;
    Results results;
  };
  std::array<Branch, 2> branches;
  for (auto [position, branch] : llvm::enumerate(branches)) {
    branch.holder = createHolder(*this);
    Scope scope(*this, &branch.holder.getRegion().front());
    for (const Tensor &result : buildBranch(position == 0))
      branch.results.push_back({result.elementType, simplify(result.shape), getValue(result)});
  }
  if (branches[0].results.size() != branches[1].results.size())
    refuse("its branches have {0} and {1} outputs", branches[0].results.size(),
           branches[1].results.size());

  // The branches share only outer symbols, so an extent that has one form in both is outer too.
  std::vector<Crossing> crossings;
  SmallVector<Type> types;
  for (auto [first, second] : llvm::zip_equal(branches[0].results, branches[1].results)) {
    crossings.emplace_back(first).admit(second, std::equal_to());
    types.push_back(crossings.back().getType());
  }
  auto op = scf::IfOp::create(host, types, getPredicate(known), /*addThenBlock=*/false,
                              /*addElseBlock=*/false);
  for (auto [branch, region] : llvm::zip_equal(branches, op->getRegions())) {
    adopt(region, branch.holder);
    OpBuilder::InsertionGuard guard(host);
    host.setInsertionPointToEnd(&region.front());
    SmallVector<Value> yielded;
    for (auto [result, type] : llvm::zip_equal(branch.results, types))
      yielded.push_back(castTo(*this, result.value, type));
    scf::YieldOp::create(host, yielded);
  }
  Results results;
  for (auto [crossing, value] : llvm::zip_equal(crossings, op.getResults()))
    results.push_back(crossing.receive(*this, value));
  return results;
}

Results Builder::repeat(const std::optional<Dim> &count, const Dim &starts,
                        ArrayRef<Tensor> initial, Iteration iteration) {
  // Shapes are taken to stay as they start. Each attempt that disproves it frees more extents.
  std::vector<Crossing> carried(initial.begin(), initial.end());
  while (true) {
    LoopBody body(*this, count ? std::optional(simplify(*count)) : std::nullopt, simplify(starts));
    if (!body.build(carried, iteration)) {
      abandoned.push_back(body.getHolder());
      continue;
    }
    SmallVector<Value> values;
    for (auto [tensor, crossing] : llvm::zip_equal(initial, carried))
      values.push_back(castTo(*this, getValue(tensor), crossing.getType()));
    ValueRange finals = body.finish(values);
    llvm::append_range(carried, body.getStacks());
    Results results;
    for (auto [crossing, value] : llvm::zip_equal(carried, finals))
      results.push_back(crossing.receive(*this, value));
    return results;
  }
}

void Builder::finish() {
  for (Operation *op : std::exchange(abandoned, {}))
    op->erase();
  eraseUnusedOps(*host.getInsertionBlock());
}

} // namespace ingot::importer
