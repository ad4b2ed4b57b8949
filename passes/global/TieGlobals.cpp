#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/global/Dialects.h"
#include "passes/global/Passes.h"
#include "passes/structure/Generics.h"
#include "passes/structure/Programs.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace ingot::global {

#define GEN_PASS_DEF_TIEGLOBALSPASS
#include "passes/global/Passes.h.inc"

namespace {

using Values = SmallVector<Value>;

StringRef getDimName(Attribute names, int64_t axis) {
  auto list = dyn_cast_if_present<ArrayAttr>(names);
  auto name = list && std::cmp_less(axis, list.size()) ? dyn_cast<StringAttr>(list[axis]) : nullptr;
  return name ? name.getValue() : "";
}

/// A global of dynamic shape, with an index global for each of its dynamic dimensions.
class ShapedGlobal {
public:
  ShapedGlobal(util::GlobalOp global, SymbolTable &symbols)
      : global(global), type(cast<RankedTensorType>(global.getType())) {
    OpBuilder builder(global.getContext());
    for (int64_t axis : llvm::seq(type.getRank())) {
      if (!type.isDynamicDim(axis))
        continue;
      axes.push_back(axis);
      extents.push_back(symbols.insert(
          util::GlobalOp::create(builder, global.getLoc(),
                                 (global.getSymName() + ".extent" + Twine(axis)).str(),
                                 builder.getIndexType(), global.getIsMutable()),
          global->getIterator()));
    }
  }

  Values loadExtents(OpBuilder &builder, Location loc) const {
    return llvm::map_to_vector(extents, [&](StringAttr extent) -> Value {
      return util::GlobalLoadOp::create(builder, loc, builder.getIndexType(), extent);
    });
  }

  Value load(OpBuilder &builder, Location loc, ValueRange dims) {
    Value bare = util::GlobalLoadOp::create(builder, loc, type, global.getSymName());
    return flow::TensorReshapeOp::create(builder, loc, type, bare, dims);
  }

  void store(OpBuilder &builder, Location loc, Value tensor) {
    Values dims = tensor::createDynamicDimValues(builder, loc, tensor);
    util::GlobalStoreOp::create(builder, loc, tensor, global.getSymName());
    for (auto [dim, extent] : llvm::zip_equal(dims, extents))
      util::GlobalStoreOp::create(builder, loc, dim, extent);
  }

  /// Turns the initial value into a store. Without one, every dynamic extent starts at 0.
  LogicalResult initialize(OpBuilder &builder) {
    Location loc = global.getLoc();
    auto value = dyn_cast_if_present<TypedAttr>(global.getInitialValueAttr());
    if (!global.getInitialValue()) {
      SmallVector<int64_t> shape(type.getShape());
      llvm::replace(shape, ShapedType::kDynamic, int64_t(0));
      value = builder.getZeroAttr(type.clone(shape));
    }
    auto given = value ? dyn_cast<RankedTensorType>(value.getType()) : nullptr;
    if (!given || !given.hasStaticShape() || given.getElementType() != type.getElementType() ||
        failed(verifyCompatibleShape(given, type)))
      return emitError(loc) << "the initial value of " << describe() << " does not fit its type, "
                            << type;
    Values dims;
    for (int64_t axis : axes)
      dims.push_back(arith::ConstantIndexOp::create(builder, loc, given.getDimSize(axis)));
    Value constant = flow::TensorConstantOp::create(builder, loc, given, value, nullptr);
    store(builder, loc, flow::TensorReshapeOp::create(builder, loc, type, constant, dims));
    global.removeInitialValueAttr();
    return success();
  }

  std::string describe() {
    auto name = global->getAttrOfType<StringAttr>(util::kNameAttr);
    return ("state '" + (name ? name.getValue() : global.getSymName()) + "'").str();
  }

  util::GlobalOp global;
  RankedTensorType type;
  SmallVector<int64_t> axes;

private:
  SmallVector<StringAttr> extents;
};

using ShapedGlobals = llvm::MapVector<Attribute, ShapedGlobal>;

/// Loads globals as they stand when a function is entered, where all dimensions of one name are
/// equal.
class EntryLoader {
public:
  explicit EntryLoader(func::FuncOp function) : builder(function.getBody()) {
    for (auto [index, argument] : llvm::enumerate(function.getArguments())) {
      auto given = function.getArgAttrOfType<StringAttr>(index, util::kNameAttr);
      std::string owner = "input '" + (given ? given.str() : "input" + std::to_string(index)) + "'";
      Attribute names = function.getArgAttr(index, util::kDimsAttr);
      for (int64_t axis : llvm::seq(cast<RankedTensorType>(argument.getType()).getRank()))
        if (StringRef name = getDimName(names, axis); !name.empty() && !named.contains(name))
          named[name] = {builder.createOrFold<tensor::DimOp>(argument.getLoc(), argument, axis),
                         owner};
    }
  }

  Value load(ShapedGlobal &state) {
    Location loc = state.global.getLoc();
    Values held = state.loadExtents(builder, loc);
    Value isFree = arith::ConstantIntOp::create(builder, loc, 0, 1);
    Value changes = isFree;
    Value zero = arith::ConstantIndexOp::create(builder, loc, 0);
    if (state.global.getIsMutable())
      for (Value extent : held)
        isFree = either(isFree, compare(arith::CmpIPredicate::eq, extent, zero));

    Values wanted;
    for (auto [axis, extent] : llvm::zip_equal(state.axes, held)) {
      StringRef name = getDimName(state.global->getAttr(util::kDimsAttr), axis);
      Setter setter{extent, state.describe()};
      if (!name.empty())
        setter = named.try_emplace(name, setter).first->second;
      wanted.push_back(setter.extent);
      if (setter.extent == extent)
        continue;
      changes = either(changes, compare(arith::CmpIPredicate::ne, extent, setter.extent));
      Value fits = either(isFree, compare(arith::CmpIPredicate::eq, extent, setter.extent));
      util::CheckOp::create(builder, loc, fits,
                            state.describe() + " has extent {0} in dimension '" + name.str() +
                                "', but " + setter.owner +
                                " sets it to {1}; reset the context to start afresh",
                            ValueRange{extent, setter.extent});
    }
    if (wanted != held && state.global.getIsMutable())
      fillWithZeros(state, changes, wanted);
    return state.load(builder, loc, wanted);
  }

private:
  /// The first to have a dimension of some name.
  struct Setter {
    Value extent;
    std::string owner;
  };

  Value compare(arith::CmpIPredicate predicate, Value a, Value b) {
    return arith::CmpIOp::create(builder, a.getLoc(), predicate, a, b);
  }
  Value either(Value a, Value b) { return builder.createOrFold<arith::OrIOp>(b.getLoc(), b, a); }

  void fillWithZeros(ShapedGlobal &state, Value condition, ValueRange dims) {
    Location loc = state.global.getLoc();
    OpBuilder inner =
        scf::IfOp::create(builder, loc, condition, /*withElseRegion=*/false).getThenBodyBuilder();
    Value empty = tensor::EmptyOp::create(inner, loc, state.type, dims);
    state.store(inner, loc,
                createFill(inner, loc, empty, inner.getZeroAttr(state.type.getElementType())));
  }

  OpBuilder builder;
  llvm::StringMap<Setter> named;
};

void tieAccesses(Operation *program, ShapedGlobals &globals) {
  auto find = [&](auto access) -> ShapedGlobal * {
    auto found = globals.find(access.getGlobalAttr().getAttr());
    return found == globals.end() ? nullptr : &found->second;
  };
  // An early load is sure to see the value on entry, and a late one may unless that is replaced.
  auto function = dyn_cast<func::FuncOp>(program);
  SmallVector<util::GlobalStoreOp> stores;
  SmallVector<util::GlobalLoadOp> early, late;
  DenseSet<ShapedGlobal *> stored, replaced;
  llvm::MapVector<ShapedGlobal *, Value> entered;
  for (Operation &op : program->getRegion(0).getOps()) {
    op.walk([&](util::GlobalStoreOp store) {
      if (!find(store))
        return;
      stored.insert(find(stores.emplace_back(store)));
      if (store == &op)
        replaced.insert(find(store));
    });
    op.walk([&](util::GlobalLoadOp load) {
      if (!find(load))
        return;
      (function && !stored.contains(find(load)) ? early : late).push_back(load);
      if (function && !replaced.contains(find(load)))
        entered.try_emplace(find(load));
    });
  }

  if (!entered.empty()) {
    EntryLoader entry(function);
    for (auto &[global, value] : entered)
      value = entry.load(*global);
  }
  for (util::GlobalLoadOp load : early)
    load.replaceAllUsesWith(entered[find(load)]);
  for (util::GlobalLoadOp load : late) {
    OpBuilder builder(load);
    Values dims = find(load)->loadExtents(builder, load.getLoc());
    load.replaceAllUsesWith(find(load)->load(builder, load.getLoc(), dims));
  }
  for (util::GlobalStoreOp store : stores) {
    OpBuilder builder(store);
    find(store)->store(builder, store.getLoc(), store.getValue());
    store.erase();
  }
}

struct TieGlobalsPass : impl::TieGlobalsPassBase<TieGlobalsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    ShapedGlobals globals;
    for (util::GlobalOp global : llvm::to_vector(module.getOps<util::GlobalOp>()))
      if (auto type = dyn_cast<RankedTensorType>(global.getType()); type && !type.hasStaticShape())
        globals.try_emplace(global.getSymNameAttr(), global, symbols);
    if (globals.empty())
      return;

    SmallVector<Operation *> programs = getPrograms(module);
    for (Operation *program : programs)
      tieAccesses(program, globals);

    // It comes first, since any other initializer may read or replace these values.
    OpBuilder builder(programs.empty() ? &module.getBody()->back() : programs.front());
    builder.createBlock(&util::InitializerOp::create(builder, module.getLoc()).getBody());
    for (ShapedGlobal &global : llvm::make_second_range(globals))
      if (failed(global.initialize(builder)))
        signalPassFailure();
    util::ReturnOp::create(builder, module.getLoc());
    eraseDeadOps(module);
  }
};

} // namespace
} // namespace ingot::global
