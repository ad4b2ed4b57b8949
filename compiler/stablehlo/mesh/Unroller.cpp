#include "compiler/stablehlo/mesh/Unroller.h"

#include "compiler/stablehlo/Handlers.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace ingot::stablehlo {

static bool isElementwise(Operation *op) {
  auto names = [&](const Formula &formula) { return formula.name == op->getName().getStringRef(); };
  auto hasResultShape = [&](Type type) {
    ArrayRef<int64_t> shape = checkType(type).getShape();
    return shape.empty() || shape == checkType(op->getResult(0).getType()).getShape();
  };
  return (llvm::any_of(getArithmeticFormulas(), names) ||
          llvm::any_of(getConversionFormulas(), names)) &&
         op->getNumResults() == 1 && llvm::all_of(op->getOperandTypes(), hasResultShape);
}

Block &getBody(Operation *op, unsigned region) {
  if (region >= op->getNumRegions())
    refuse("'{0}' lacks a region", op->getName());
  return getOnlyBlock(op->getRegion(region));
}

Unroller::Unroller(ModuleOp module, ArrayRef<FlatSymbolRefAttr> devices)
    : location(module.getLoc()), builder(module.getContext()), symbols(module),
      shardings(symbols, std::ssize(devices)), devices(devices),
      active(llvm::to_vector<4>(llvm::seq<int64_t>(std::ssize(devices)))) {}

Spread Unroller::makeSpread(Value shared) const {
  return {SmallVector<Value, 4>(devices.size(), shared), {}};
}

const Spread &Unroller::lookUp(Value value) {
  auto found = spreads.find(value);
  if (found == spreads.end())
    refuse("an operand is used before it is defined");
  return found->second;
}

Block &Unroller::getCallee(const Attributes &call) {
  StringRef name = call.getString("callee");
  Operation *callee = symbols.lookup(name);
  if (!callee)
    refuse("the function '{0}' is not defined", name);
  return getBody(callee);
}

Operation *Unroller::create(StringRef name, ValueRange operands, TypeRange types,
                            ArrayRef<NamedAttribute> attributes,
                            MutableArrayRef<std::unique_ptr<Region>> regions) {
  return builder.create(location, builder.getStringAttr(name), operands, types, attributes, {},
                        regions);
}

Value Unroller::createConstant(DenseElementsAttr value) {
  return create("stablehlo.constant", {}, value.getType(), builder.getNamedAttr("value", value))
      ->getResult(0);
}

Spreads Unroller::unrollInto(Block &target, Block &source, ArrayRef<Spread> arguments) {
  builder.setInsertionPointToEnd(&target);
  return unrollBlock(source, arguments);
}

Spreads Unroller::unrollBlock(Block &block, ArrayRef<Spread> arguments) {
  llvm::SaveAndRestore deeper(nesting, nesting + 1);
  opCount += std::ssize(block.getOperations()) * std::ssize(active);
  checkInlining(nesting, opCount);
  auto bind = [&](ValueRange values, ArrayRef<Spread> bound) {
    if (values.size() != bound.size())
      refuse("{0} values are given where {1} are declared", bound.size(), values.size());
    for (auto [value, spread] : llvm::zip(values, bound))
      spreads[value] = spread;
  };
  auto getOperands = [&](Operation &op) {
    return llvm::map_to_vector<1>(op.getOperands(), [&](Value value) { return lookUp(value); });
  };

  Location outer = location;
  bind(block.getArguments(), arguments);
  for (Operation &op : llvm::drop_end(block)) {
    location = abridge(op.getLoc(), outer);
    bind(op.getResults(), unrollOp(&op, getOperands(op)));
  }
  location = outer;
  return getOperands(block.back());
}

Spreads Unroller::unrollOp(Operation *op, Spreads operands) {
  Attributes attributes(*op);
  std::optional<Spreads> results = unrollMeshOp(op, attributes, operands);
  if (!results)
    return unrollPlain(op, std::move(operands));
  attributes.rejectUnreadAttributes();
  return *results;
}

std::optional<Spreads> Unroller::unrollMeshOp(Operation *op, const Attributes &attributes,
                                              const Spreads &operands) {
  StringRef name = op->getName().getStringRef();
  if (name == "func.call")
    return unrollBlock(getCallee(attributes), operands);
  if (name == "sdy.manual_computation")
    return unrollManual(op, attributes, operands);
  if ((name == "sdy.sharding_constraint" || name == "sdy.reshard") && operands.size() == 1)
    return Spreads{unrollConstraint(op, attributes, operands.front())};
  // A sharding group only guides propagation.
  if (name == "sdy.sharding_group" && attributes.find("group_id"))
    return Spreads();
  if (name == "stablehlo.optimization_barrier")
    return operands;
  if (name == "stablehlo.while" || name == "stablehlo.case" || name == "stablehlo.if")
    return unrollControl(op, operands);
  if (isCollective(op))
    return llvm::map_to_vector<1>(
        operands, [&](const Spread &operand) { return unrollCollective(op, attributes, operand); });
  if (name != "stablehlo.partition_id" && name != "stablehlo.replica_id")
    return std::nullopt;
  if (!operands.empty())
    refuse("'{0}': operand 0 is not supported", name);

  Spread id = makeSpread();
  auto type = RankedTensorType::get({}, builder.getIntegerType(32, /*isSigned=*/false));
  for (int64_t device : active)
    id.pieces[device] = createConstant(DenseElementsAttr::get(
        type, static_cast<uint32_t>(name == "stablehlo.partition_id" ? device : 0)));
  return Spreads{id};
}

/// An elementwise op runs on the pieces. Any other op needs its operands whole on every device.
Spreads Unroller::unrollPlain(Operation *op, Spreads operands) {
  StringRef name = op->getName().getStringRef();
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  SmallVector<Value> sources(op->getOperands());
  for (Value value : captured) {
    sources.push_back(value);
    operands.push_back(lookUp(value));
  }

  Tiling tiling;
  const Spread *divided =
      llvm::find_if(operands, [](const Spread &operand) { return !operand.tiling.isWhole(); });
  if (divided != operands.end()) {
    // Gathering for these would make every device do all of the program's real work.
    if (name == "stablehlo.dot_general" || name == "stablehlo.convolution")
      refuse("'{0}' has a sharded operand, which needs automatic partitioning, and Ingot does not "
             "support that; put it in jax.shard_map, or replicate the operand",
             name);
    if (isElementwise(op))
      tiling = divided->tiling;
  }
  for (auto [source, operand] : llvm::zip(sources, operands)) {
    auto type = dyn_cast<RankedTensorType>(source.getType());
    if (type && type.getRank() > 0)
      operand = reshard(operand, tiling);
  }

  Spreads results(op->getNumResults(), Spread{makeSpread().pieces, tiling});
  bool isShared = llvm::all_of(operands, [](const Spread &operand) { return operand.isShared(); });
  for (int64_t device : ArrayRef(active).take_front(isShared ? 1 : active.size())) {
    IRMapping mapping;
    for (auto [source, operand] : llvm::zip(sources, operands))
      mapping.map(source, operand.pieces[device]);
    for (auto [piece, result] : llvm::zip(builder.clone(*op, mapping)->getResults(), results)) {
      piece.setType(tiling.getPieceType(piece.getType()));
      if (isShared)
        result.pieces.assign(devices.size(), piece);
      result.pieces[device] = piece;
    }
  }
  return results;
}

/// The body sees each piece as a whole, as far as the manual axes divide it.
Spreads Unroller::unrollManual(Operation *op, const Attributes &attributes, Spreads operands) {
  SmallVector<std::string> manual = ShardingReader::readNames(attributes.find("manual_axes"));
  SmallVector<Tiling> inputs = shardings.readEach(attributes.find("in_shardings"));
  SmallVector<Tiling> outputs = shardings.readEach(attributes.find("out_shardings"));
  if (inputs.size() != operands.size() || outputs.size() != op->getNumResults())
    refuse("'sdy.manual_computation' must have a sharding for each operand and each result");

  for (auto [operand, tiling] : llvm::zip(operands, inputs))
    operand = {reshard(operand, tiling).pieces, tiling.without(manual)};
  Spreads results = unrollBlock(getBody(op), operands);
  for (auto [result, tiling] : llvm::zip(results, outputs))
    result = {reshard(result, tiling.without(manual)).pieces, tiling};
  return results;
}

/// A constraint never changes a value, so one that is loose or uneven is left unmet.
Spread Unroller::unrollConstraint(Operation *op, const Attributes &attributes, Spread operand) {
  Tiling tiling = shardings.read(attributes.find("sharding"));
  if (tiling.isOpen || !tiling.divides(op->getOperand(0).getType()))
    return operand;
  return reshard(std::move(operand), tiling);
}

} // namespace ingot::stablehlo
