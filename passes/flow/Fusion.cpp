#include "passes/flow/Fusion.h"

#include "dialects/NN/NNOps.h"
#include "dialects/Util/Storage.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "passes/structure/AttentionMasks.h"
#include "passes/structure/Contraction.h"
#include "passes/structure/Positions.h"
#include "passes/structure/Sequential.h"
#include "passes/structure/Views.h"
#include "llvm/ADT/SetOperations.h"

#include <deque>

using namespace mlir;
using linalg::GenericOp;

namespace ingot::flow {
namespace {

// A generator evaluates a kernel's ops recursively, once for each index at which they are read.
// These limits bound its depth and the code that it emits.
constexpr size_t kMostOps = 48;
constexpr int kMostViewsInRead = 10;
constexpr size_t kMostCopies = 4;
/// A GPU launch carries 128 tensors and scalars. An op with a few inputs must fit whatever it
/// reads.
constexpr size_t kMostArguments = 120;
constexpr size_t kMostArgumentsInRead = 32;
/// Splitting or joining extents that are multiples of this leaves every vector in one piece.
constexpr int64_t kWidestVector = 16;

/// The values that a kernel may have to be passed because of some ops.
using Arguments = llvm::SmallDenseSet<Value, 4>;

struct Group {
  llvm::SetVector<Operation *> members;
  Arguments arguments;
  /// Set while consumers may still join: until an op outside the group needs one of its values.
  std::optional<Positions> positions;
};

/// One way in which a value is read, past any views.
struct Reader {
  Group *group;
  /// Reads with the same path are at the same index, and so share one evaluation.
  int path;
  /// Whether an element is read many times, through a broadcast, window or gather.
  bool repeats;
  bool operator==(const Reader &) const = default;
};

class Planner {
public:
  Planner(Block &block, ShapeAnalysis &shapes, ArrayRef<Attention> attentions)
      : block(block), shapes(shapes) {
    for (const Attention &attention : attentions) {
      for (Operation *op : attention.ops)
        attentionOf[op] = &attention;
      attentionOf[attention.mix.op] = &attention;
      recomputed.insert_range(attention.skipped);
      recomputed.insert_range(findComputedMasks(attention, shapes));
    }
  }

  SmallVector<FusionGroup> plan() {
    for (Operation &op : block) {
      if (const Attention *attention = attentionOf.lookup(&op))
        joinAttention(&op, *attention);
      else
        joinProducers(&op);
    }
    for (Operation &op : llvm::reverse(block))
      joinConsumers(&op);
    for (Group &group : groups)
      addViews(group);
    SmallVector<FusionGroup> result;
    for (Group &group : groups)
      if (FusionGroup finished = finish(group); !finished.results.empty())
        result.push_back(std::move(finished));
    return result;
  }

private:
  static bool isFusable(Operation *op) {
    return isa<GenericOp, tensor::InsertSliceOp>(op) || isSequential(op) || isView(op);
  }

  /// Whether `op` only widens a tensor, so that its readers had better read the narrow one.
  static bool isWidening(Operation *op) {
    auto generic = dyn_cast<GenericOp>(op);
    if (!generic || isReduction(generic) || isExpensive(generic) ||
        !llvm::all_of(op->getUsers(), isFusable))
      return false;
    SmallVector<OpOperand *> reads = getReads(op);
    auto getBytes = [](Value tensor) {
      return util::getElementBytes(getElementTypeOrSelf(tensor));
    };
    return reads.size() == 1 && reads[0]->getOwner() == op &&
           getBytes(reads[0]->get()) < getBytes(op->getResult(0));
  }

  bool actsAsView(Operation *op) const { return isView(op) || recomputed.contains(op); }

  Group &startGroup(Operation *root) {
    add(root, groups.emplace_back());
    return groups.back();
  }

  void add(Operation *op, Group &group) {
    group.members.insert(op);
    group.arguments.insert_range(getArguments(op));
    owners[op] = &group;
  }

  Arguments getArguments(Operation *op) {
    Arguments arguments;
    llvm::SetVector<const Atom *> leaves;
    auto note = [&](Value value) {
      if (value.getType().isIndex())
        return shapes.getValue(value).collectLeaves(leaves);
      if (isa<RankedTensorType>(value.getType())) {
        for (const Polynomial &extent : shapes.getShape(value))
          extent.collectLeaves(leaves);
        arguments.insert_range(argumentsInRead.lookup(value));
      }
      // Each kernel makes its own empty tensors and scalar constants.
      bool isScalarConstant = value.getType().isIntOrFloat() && matchPattern(value, m_Constant());
      if (!isScalarConstant && !value.getDefiningOp<tensor::EmptyOp>())
        arguments.insert(value);
    };
    op->walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        if (!op->isAncestor(operand.getParentBlock()->getParentOp()))
          note(operand);
    });
    llvm::for_each(op->getResults(), note);
    for (const Atom *leaf : leaves)
      arguments.insert(leaf->value);
    return arguments;
  }

  bool hasRoom(const Group &group, Operation *op) {
    Arguments added = getArguments(op);
    llvm::set_subtract(added, group.arguments);
    return group.members.size() < kMostOps &&
           group.arguments.size() + added.size() <= kMostArguments;
  }

  bool keepsVectorsWhole(nn::ReshapeOp op) {
    auto innermost = [&](Value tensor) {
      Shape shape = shapes.getShape(tensor);
      llvm::erase(shape, 1);
      return shape.empty() ? Polynomial(1) : shape.back();
    };
    Polynomial from = innermost(op.getSource());
    Polynomial to = innermost(op);
    return from == to || (mod(from, kWidestVector) == 0 && mod(to, kWidestVector) == 0);
  }

  /// Whether `op` can compute its elements as `group` produces the ones that it reads.
  bool canFollow(Operation *op, Group &group) {
    if (!isa<GenericOp>(op) || isPacking(op) || !hasRoom(group, op) ||
        Contraction::match(op, shapes))
      return false;
    for (OpOperand *read : getReads(op))
      if (llvm::is_contained(getOpenSources(read->get()), &group) &&
          !group.positions->contains(read->get()))
        return false;
    return group.positions->follow(op);
  }

  /// The groups, still open, that computing `value` needs.
  SmallVector<Group *> getOpenSources(Value value) {
    SmallVector<Group *> open = sources.lookup(value);
    llvm::erase_if(open, [](Group *group) { return !group->positions; });
    return open;
  }

  /// The forward pass, in which reductions take in their consumers.
  void joinProducers(Operation *op) {
    llvm::SetVector<Group *> needed;
    int views = 1;
    for (OpOperand *read : getReads(op)) {
      needed.insert_range(getOpenSources(read->get()));
      views += viewsInRead.lookup(read->get());
    }

    // A view needs nothing until something reads it. A reshape may then be part of an epilogue.
    bool widens = isWidening(op);
    if ((actsAsView(op) || widens) && views <= kMostViewsInRead &&
        getArguments(op).size() <= kMostArgumentsInRead) {
      Value result = op->getResult(0);
      argumentsInRead.try_emplace(result, getArguments(op));
      viewsInRead[result] = views;
      sources[result].assign(needed.begin(), needed.end());
      if (auto reshape = dyn_cast<nn::ReshapeOp>(op);
          widens || (reshape && keepsVectorsWhole(reshape)))
        for (Group *group : needed)
          if (group->positions->follow(op) && widens)
            widenedFrom[op] = group;
      return;
    }

    Group *joined = nullptr;
    for (Group *group : llvm::reverse(needed)) {
      if (!joined && !actsAsView(op) && canFollow(op, *group))
        joined = group;
      else
        group->positions.reset();
    }
    auto generic = dyn_cast<GenericOp>(op);
    if (joined)
      add(op, *joined);
    else if (generic && isReduction(generic))
      joined = &startReduction(generic);
    if (joined)
      for (Value result : op->getResults())
        sources[result] = {joined};
  }

  /// The ops of an attention wait for its last one, and then form a group if one can hold them.
  void joinAttention(Operation *op, const Attention &attention) {
    for (OpOperand *read : getReads(op))
      for (Group *group : getOpenSources(read->get()))
        group->positions.reset();
    if (op != attention.mix.op)
      return;
    auto steps = llvm::to_vector(attention.ops);
    llvm::sort(steps, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
    steps.push_back(op);
    Arguments arguments;
    for (Operation *step : steps)
      arguments.insert_range(getArguments(step));
    if (arguments.size() > kMostArguments) {
      for (Operation *step : steps) {
        attentionOf.erase(step);
        joinProducers(step);
      }
      return;
    }
    Group &group = startReduction(attention.mix.op);
    for (Operation *step : attention.ops)
      add(step, group);
    sources[op->getResult(0)] = {&group};
  }

  Group &startReduction(GenericOp root) {
    Shape extents = shapes.getLoopExtents(root);
    Index row = getAnyIndex(shapes.getPool(), select(extents, getResultLoops(root)));
    std::optional<Index> columns;
    // Only a reduction that reads each element once has a row to pass over again.
    if (!Contraction::match(root, shapes) && !repeatsAnyInput(root))
      columns = getAnyIndex(shapes.getPool(), select(extents, getReductionLoops(root)));
    Group &group = startGroup(root);
    group.positions.emplace(shapes, root, row, columns);
    return group;
  }

  bool repeats(GenericOp op, OpOperand *input) {
    AffineMap map = op.getMatchingIndexingMap(input);
    for (auto [loop, extent] : llvm::enumerate(shapes.getLoopExtents(op)))
      if (extent != 1 && !map.getResultPosition(getAffineDimExpr(loop, op.getContext())))
        return true;
    return false;
  }

  bool repeatsAnyInput(GenericOp op) {
    return llvm::any_of(op.getDpsInputOperands(),
                        [&](OpOperand *input) { return repeats(op, input); });
  }

  /// How `read`, by an op that is itself read as `reader`, reads its tensor.
  Reader extend(Reader reader, Operation *op, OpOperand *read) {
    auto generic = dyn_cast<GenericOp>(op);
    if (read->getOwner() != op || isa<nn::SortOp>(op))
      return {reader.group, ++pathCount, true};
    if (!generic)
      return {reader.group, ++pathCount, reader.repeats};
    AffineMap map = generic.getMatchingIndexingMap(read);
    if (map == getResultMap(generic) || (map.isIdentity() && isReduction(generic)))
      return reader;
    // A contraction copies each operand into tiles about once, however often it then uses it.
    std::optional<Contraction> contraction = Contraction::match(op, shapes);
    bool repeated =
        contraction ? read == contraction->lhs && contraction->hasWindow() : repeats(generic, read);
    // Each block of an attention's queries reads all the keys and values.
    if (const Attention *attention = attentionOf.lookup(op); attention && contraction)
      repeated = read != attention->queryRead;
    return {reader.group, ++pathCount, reader.repeats || repeated};
  }

  /// The one group that can compute `op` on demand, or null.
  Group *findHost(Operation *op, ArrayRef<Reader> ways) {
    auto generic = dyn_cast<GenericOp>(op);
    if (!generic || isPacking(op) || actsAsView(op) || viewsInRead.contains(op->getResult(0)) ||
        ways.empty() || ways.size() > (isExpensive(generic) ? 1 : kMostCopies))
      return nullptr;
    Group *host = ways.front().group;
    auto fits = [&](const Reader &way) { return way.group == host && !way.repeats; };
    return llvm::all_of(ways, fits) && hasRoom(*host, op) ? host : nullptr;
  }

  /// Whether `group` reads `value`, directly or through views.
  bool readsThrough(const Group &group, Value value) {
    return llvm::any_of(value.getUsers(), [&](Operation *user) {
      return owners.lookup(user) == &group ||
             (user->getNumResults() == 1 && isCopiedIntoReaders(user) &&
              readsThrough(group, user->getResult(0)));
    });
  }

  /// The backward pass, in which the other ops join their consumers or start groups.
  void joinConsumers(Operation *op) {
    if (!isFusable(op)) {
      for (OpOperand *read : getReads(op))
        stored.insert(read->get());
      return;
    }
    Value result = op->getResult(0);
    bool isStored = stored.contains(result);
    bool isReadThrough = viewsInRead.contains(result);
    SmallVector<Reader> ways = readers.lookup(result);

    // As a kernel of its own, it would both need that group and be needed by it.
    if (Group *source = widenedFrom.lookup(op); source && isStored && readsThrough(*source, result))
      add(op, *source);

    if (Group *group = owners.lookup(op)) {
      ways = {{group, 0, false}};
    } else if (isa<nn::ReshapeOp, tensor::EmptyOp>(op) && (isStored || !isReadThrough)) {
      // These need no kernel: the host can alias or allocate.
      stored.insert_range(op->getOperands());
      if (!isReadThrough)
        return;
    } else if (Group *host = isStored ? nullptr : findHost(op, ways)) {
      add(op, *host);
    } else if (isStored || !isReadThrough) {
      ways = {{&startGroup(op), 0, false}};
    }

    if (OpOperand *updated = getUpdatedOperand(op))
      stored.insert(updated->get());
    for (OpOperand *read : getReads(op)) {
      SmallVector<Reader> &known = readers[read->get()];
      for (const Reader &way : ways)
        if (Reader next = extend(way, op, read);
            known.size() <= kMostCopies && !llvm::is_contained(known, next))
          known.push_back(next);
    }
  }

  /// Whether a kernel that reads the result of `op` holds a copy of `op`.
  bool isCopiedIntoReaders(Operation *op) {
    if (op->getBlock() != &block)
      return isa<tensor::EmptyOp>(op);
    return viewsInRead.contains(op->getResult(0)) && !owners.contains(op);
  }

  /// Adds the views that each group reads through, and notes what it needs in memory.
  void addViews(Group &group) {
    for (size_t next = 0; next < group.members.size(); ++next) {
      Operation *member = group.members[next];
      member->walk([&](Operation *inner) {
        for (OpOperand &use : inner->getOpOperands()) {
          Operation *producer = use.get().getDefiningOp();
          if (!producer || !isa<RankedTensorType>(use.get().getType()))
            continue;
          if (isCopiedIntoReaders(producer) && &use != getUpdatedOperand(inner))
            group.members.insert(producer);
          else if (owners.lookup(producer) != &group)
            stored.insert(use.get());
        }
      });
    }
  }

  /// Views stand just before their first reader, so that equal kernels are written alike.
  void appendAfterViews(Operation *op, const Group &group, OpSet &ordered) {
    if (ordered.contains(op))
      return;
    op->walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        if (group.members.contains(operand.getDefiningOp()))
          appendAfterViews(operand.getDefiningOp(), group, ordered);
    });
    ordered.insert(op);
  }

  FusionGroup finish(Group &group) {
    SmallVector<Operation *> owned = llvm::filter_to_vector(
        group.members, [&](Operation *op) { return owners.lookup(op) == &group; });
    llvm::sort(owned, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
    OpSet ordered;
    for (Operation *op : owned)
      appendAfterViews(op, group, ordered);
    FusionGroup finished{llvm::to_vector(ordered)};
    for (Operation *op : finished.ops)
      if (owners.lookup(op) == &group)
        for (Value result : op->getResults())
          if (stored.contains(result))
            finished.results.push_back(result);
    return finished;
  }

  Block &block;
  ShapeAnalysis &shapes;
  std::deque<Group> groups;
  DenseMap<Operation *, Group *> owners;
  DenseMap<Operation *, const Attention *> attentionOf;
  /// Cheap ops that each reader repeats, as it does a view.
  DenseSet<Operation *> recomputed;
  /// For a widening op, the group whose epilogue it could be part of.
  DenseMap<Operation *, Group *> widenedFrom;
  /// For a view that kernels read through, how many views that takes.
  DenseMap<Value, int> viewsInRead;
  DenseMap<Value, Arguments> argumentsInRead;
  DenseMap<Value, SmallVector<Group *>> sources;
  DenseMap<Value, SmallVector<Reader>> readers;
  /// The values that must exist in memory.
  DenseSet<Value> stored;
  int pathCount = 0;
};

} // namespace

std::vector<Attention> findAttentions(Block &block, ShapeAnalysis &shapes,
                                      const DeviceTargets &devices) {
  std::vector<Attention> attentions;
  DenseSet<Operation *> taken;
  for (Operation &op : block) {
    std::optional<Attention> attention = Attention::match(&op, shapes);
    if (!attention)
      continue;
    auto suits = [&](hal::TargetAttr target) { return attention->suits(target); };
    if (!llvm::all_of(devices.getTargets(&op), suits))
      continue;
    // The result of one attention could be the product of the next.
    if (llvm::any_of(attention->ops, [&](Operation *step) { return taken.contains(step); }))
      continue;
    taken.insert(&op);
    attentions.push_back(std::move(*attention));
  }
  return attentions;
}

SmallVector<FusionGroup> planFusion(Block &block, ShapeAnalysis &shapes,
                                    ArrayRef<Attention> attentions) {
  return Planner(block, shapes, attentions).plan();
}

} // namespace ingot::flow
