#include "dialects/NN/NNOps.h"
#include "dialects/Util/StateAttrs.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/global/Dialects.h"
#include "passes/global/Passes.h"
#include "passes/shapes/ShapeAnalysis.h"
#include "passes/shapes/Slices.h"
#include "passes/structure/Programs.h"
#include "passes/structure/Sequential.h"

#include <list>

using namespace mlir;

namespace ingot::global {

#define GEN_PASS_DEF_APPENDINPLACEPASS
#include "passes/global/Passes.h.inc"

namespace {

/// How a global keeps spare room: the axis that has it, and the global that holds the capacity.
struct Room {
  int64_t axis;
  StringAttr capacity;
};

using Rooms = DenseMap<Attribute, Room>;

/// The ops that lead from a load of a global to a store of it, each of which builds on the tensor
/// before it.
struct Chain {
  util::GlobalStoreOp store;
  /// From the load's result on. Empty if the stored value is made in some other way.
  SmallVector<Value> values;
};

util::GlobalLoadOp findLoad(Value tensor) {
  auto tie = tensor.getDefiningOp<flow::TensorReshapeOp>();
  return tie ? tie.getSource().getDefiningOp<util::GlobalLoadOp>() : nullptr;
}

/// Rewrites one function or initializer. The *storage* of a tensor holds it at its start, and is
/// longer along one axis.
class Appender {
public:
  explicit Appender(Operation *program) : shapes(program), builder(program->getContext(), &shapes) {
    for (Operation *op : getHostOps(program)) {
      if (auto store = dyn_cast<util::GlobalStoreOp>(op))
        chains.push_back(trace(store));
      else if (op->getNumResults() == 1 && findLoad(op->getResult(0)))
        loaded.push_back(op->getResult(0));
    }
  }

  /// Gives room to each global that the program appends to, unless it has some already.
  void requestRooms(Rooms &rooms, SymbolTable &symbols) {
    for (Chain &chain : chains) {
      auto global = symbols.lookup<util::GlobalOp>(chain.store.getGlobalAttr().getAttr());
      for (Value value : chain.values) {
        if (auto function = chain.store->getParentOfType<func::FuncOp>();
            function && getUpdatedOperand(value.getDefiningOp()))
          function->setAttr(util::kOverwrittenAttr, UnitAttr::get(global.getContext()));
        auto concat = value.getDefiningOp<tensor::ConcatOp>();
        if (!concat || rooms.contains(global.getSymNameAttr()) || !global.getIsMutable() ||
            !cast<RankedTensorType>(global.getType()).isDynamicDim(concat.getDim()))
          continue;
        OpBuilder detached(global.getContext());
        auto capacity = util::GlobalOp::create(detached, global.getLoc(),
                                               (global.getSymName() + ".capacity").str(),
                                               detached.getIndexType(), /*isMutable=*/true);
        rooms[global.getSymNameAttr()] = {concat.getDimAttr().getInt(),
                                          symbols.insert(capacity, global->getIterator())};
        global->setAttr(util::kAppendAxisAttr, concat.getDimAttr());
      }
    }
  }

  void rewrite(const Rooms &rooms) {
    for (Value value : loaded)
      if (auto room = rooms.find(findLoad(value).getGlobalAttr().getAttr()); room != rooms.end())
        rewriteLoad(value, room->second);
    for (Chain &chain : chains)
      if (auto room = rooms.find(chain.store.getGlobalAttr().getAttr()); room != rooms.end())
        rewriteChain(chain, room->second);
  }

private:
  /// The tensor whose memory could become that of `tensor`, or null.
  Value findBase(Value tensor) {
    Operation *op = tensor.getDefiningOp();
    if (auto concat = dyn_cast_if_present<tensor::ConcatOp>(op))
      return concat.getInputs().front();
    if (auto reshape = dyn_cast_if_present<nn::ReshapeOp>(op);
        reshape && shapes.getShape(reshape.getSource()) == shapes.getShape(tensor))
      return reshape.getSource();
    OpOperand *updated = getUpdatedOperand(op);
    return updated ? updated->get() : Value();
  }

  Chain trace(util::GlobalStoreOp store) {
    SmallVector<Value> values = {store.getValue()};
    while (Value base = findBase(values.back()))
      values.push_back(base);
    util::GlobalLoadOp load = findLoad(values.back());
    if (!load || load.getGlobalAttr() != store.getGlobalAttr())
      values.clear();
    return {store, llvm::to_vector(llvm::reverse(values))};
  }

  void rewriteLoad(Value tensor, const Room &room) {
    util::GlobalLoadOp load = findLoad(tensor);
    builder.setInsertionPoint(load);
    Shape shape = shapes.getShape(tensor);
    shape[room.axis] = shapes.getValue(
        util::GlobalLoadOp::create(builder, load.getLoc(), builder.getIndexType(), room.capacity)
            .getResult());
    builder.setInsertionPointAfterValue(tensor);
    storages[tensor] = tie(load, shape);
    viewFromHere(tensor, storages[tensor]);
  }

  void rewriteChain(Chain &chain, const Room &room) {
    auto staysOnAxis = [&](Value value) {
      auto concat = value.getDefiningOp<tensor::ConcatOp>();
      return !concat || std::cmp_equal(concat.getDim(), room.axis);
    };
    if (!chain.values.empty() && llvm::all_of(chain.values, staysOnAxis)) {
      for (auto [base, value] : llvm::zip(chain.values, llvm::drop_begin(chain.values)))
        if (!storages.contains(value))
          rewriteStep(base, value, room.axis);
      chain.store.getValueMutable().assign(storages.at(chain.values.back()));
    }
    builder.setInsertionPoint(chain.store);
    Location loc = chain.store.getLoc();
    Polynomial capacity = shapes.getShape(chain.store.getValue())[room.axis];
    util::GlobalStoreOp::create(builder, loc, shapes.materialize(builder, loc, capacity),
                                room.capacity);
  }

  void rewriteStep(Value base, Value value, int64_t axis) {
    Operation *op = value.getDefiningOp();
    Value storage = storages.at(base);
    if (auto concat = dyn_cast<tensor::ConcatOp>(op)) {
      storage = reserve(base, concat, axis);
      builder.setInsertionPoint(op);
      Shape offsets(concat.getRank());
      offsets[axis] = shapes.getShape(base)[axis];
      for (Value piece : concat.getInputs().drop_front()) {
        storage = insert(op->getLoc(), piece, storage, offsets);
        offsets[axis] += shapes.getShape(piece)[axis];
      }
      // Whatever still read the old storage would keep it from being written in place.
      viewFromHere(base, storage);
    } else if (getUpdatedOperand(op)) {
      Operation *copy = op->clone();
      getUpdatedOperand(copy)->set(storage);
      copy->getResult(0).setType(storage.getType());
      builder.setInsertionPoint(op);
      storage = builder.insert(copy)->getResult(0);
    }
    storages[value] = storage;
    builder.setInsertionPointAfter(op);
    viewFromHere(value, storage);
  }

  /// A storage for `base` that has room for `concat`. Growing by half keeps the elements that are
  /// ever copied below three times those that are appended.
  Value reserve(Value base, tensor::ConcatOp concat, int64_t axis) {
    Location loc = concat.getLoc();
    Value old = storages.at(base);
    Shape shape = shapes.getShape(old);
    Polynomial needed = shapes.getShape(concat)[axis];
    moveEarly(concat->getBlock(), old, needed);
    auto get = [&](const Polynomial &value) { return shapes.materialize(builder, loc, value); };
    Value capacity = get(shape[axis]);
    Value isFull =
        arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::slt, capacity, get(needed));
    shape[axis] = shapes.getPool().getExtent(
        arith::SelectOp::create(builder, loc, isFull, get(floorDiv(3 * needed, 2)), capacity));

    auto branch = scf::IfOp::create(builder, loc, old.getType(), isFull, /*withElseRegion=*/true);
    builder.setInsertionPointToStart(branch.thenBlock());
    Value larger = tensor::EmptyOp::create(builder, loc, old.getType(), getDims(old, shape));
    scf::YieldOp::create(builder, loc, insert(loc, view(base, old), larger, Shape(shape.size())));
    builder.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(builder, loc, old);

    builder.setInsertionPointAfter(branch);
    Value storage = tie(branch.getResult(0), shape);
    viewFromHere(base, storage);
    return storage;
  }

  /// A branch ends a submission, so it had better come before the program's other work.
  void moveEarly(Block *block, Value storage, const Polynomial &needed) {
    llvm::SetVector<const Atom *> leaves;
    needed.collectLeaves(leaves);
    SmallVector<Value> inputs = {storage};
    for (const Atom *leaf : leaves)
      inputs.push_back(leaf->value);
    Operation *last = nullptr;
    for (Value input : inputs)
      if (Operation *op = input.getDefiningOp();
          op && op->getBlock() == block && (!last || last->isBeforeInBlock(op)))
        last = op;
    if (last)
      builder.setInsertionPointAfter(last);
    else
      builder.setInsertionPointToStart(block);
  }

  /// Makes whatever reads `tensor` after the insertion point read it from `storage`.
  void viewFromHere(Value tensor, Value storage) {
    Value fresh = view(tensor, storage);
    Operation *here = fresh.getDefiningOp();
    SmallVector<Value> &names = views[tensor];
    if (names.empty())
      names.push_back(tensor);
    for (Value name : names)
      name.replaceUsesWithIf(fresh, [&](OpOperand &use) {
        Operation *user = here->getBlock()->findAncestorOpInBlock(*use.getOwner());
        return user && here->isBeforeInBlock(user);
      });
    names.push_back(fresh);
  }

  SmallVector<OpFoldResult> getSizes(Value tensor) {
    return getMixedValues(cast<RankedTensorType>(tensor.getType()).getShape(),
                          shapes.materializeDynamicDims(builder, tensor), builder.getContext());
  }

  /// Those of `shape` that the type of `tensor` leaves dynamic.
  SmallVector<Value> getDims(Value tensor, ArrayRef<Polynomial> shape) {
    SmallVector<Value> dims;
    for (auto [axis, extent] : llvm::enumerate(shape))
      if (cast<RankedTensorType>(tensor.getType()).isDynamicDim(axis))
        dims.push_back(shapes.materialize(builder, tensor.getLoc(), extent));
    return dims;
  }

  Value tie(Value tensor, ArrayRef<Polynomial> shape) {
    return flow::TensorReshapeOp::create(builder, tensor.getLoc(), tensor.getType(), tensor,
                                         getDims(tensor, shape));
  }

  Value view(Value tensor, Value storage) {
    SmallVector<OpFoldResult> sizes = getSizes(tensor);
    SmallVector<OpFoldResult> zeros(sizes.size(), builder.getIndexAttr(0));
    return createSlice(builder, tensor.getLoc(), storage, zeros, sizes);
  }

  Value insert(Location loc, Value piece, Value storage, ArrayRef<Polynomial> offsets) {
    SmallVector<OpFoldResult> starts = Materializer().getMixed(builder, loc, offsets);
    return createInsertion(builder, loc, piece, storage, starts, getSizes(piece));
  }

  ShapeAnalysis shapes;
  OpBuilder builder;
  SmallVector<Value> loaded;
  SmallVector<Chain> chains;
  DenseMap<Value, Value> storages;
  /// A tensor, and the views that have taken over its uses.
  DenseMap<Value, SmallVector<Value>> views;
};

struct AppendInPlacePass : impl::AppendInPlacePassBase<AppendInPlacePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (module.getOps<util::GlobalOp>().empty())
      return;
    SymbolTable symbols(module);
    Rooms rooms;
    std::list<Appender> appenders;
    for (Operation *program : getPrograms(module))
      appenders.emplace_back(program).requestRooms(rooms, symbols);
    for (Appender &appender : appenders)
      appender.rewrite(rooms);
    eraseDeadOps(module);
  }
};

} // namespace
} // namespace ingot::global
