// Loops and branches. One that communicates becomes a single op for all the devices. Each device
// has its own copy of any other, and may take its own way through it.
#include "compiler/stablehlo/mesh/Unroller.h"

#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace ingot::stablehlo {

bool Unroller::communicates(Operation *op, int depth) {
  if (auto known = communicating.find(op); known != communicating.end())
    return known->second;
  StringRef name = op->getName().getStringRef();
  // Unrolling refuses what nests too deeply.
  if (isCollective(op) || name == "sdy.manual_computation" || depth > kMaxDepth)
    return true;
  if (name == "sdy.sharding_constraint" || name == "sdy.reshard")
    return !shardings.read(Attributes(*op).find("sharding")).isWhole();

  auto anyIn = [&](Block &block) {
    return llvm::any_of(block, [&](Operation &inner) { return communicates(&inner, depth + 1); });
  };
  bool result = name == "func.call" && anyIn(getCallee(Attributes(*op)));
  for (Region &region : op->getRegions())
    result = result || llvm::any_of(region, anyIn);
  return communicating[op] = result;
}

Value Unroller::agreeOn(const Spread &choice) {
  Value first = choice.pieces[active.front()];
  if (choice.isShared())
    return first;
  auto boolean = RankedTensorType::get({}, builder.getI1Type());
  auto equal = OpaqueAttr::get(builder.getStringAttr("stablehlo"), "comparison_direction EQ",
                               builder.getNoneType());
  for (int64_t device : llvm::drop_begin(active)) {
    Operation *same = create("stablehlo.compare", {first, choice.pieces[device]}, boolean,
                             {{"comparison_direction", equal}});
    create("stablehlo.custom_call", same->getResults(), {},
           {{"call_target_name", builder.getStringAttr("shape_assertion")},
            {"error_message",
             builder.getStringAttr("devices " + Twine(active.front()) + " and " + Twine(device) +
                                   " disagree on the condition of a loop or branch that has a "
                                   "collective in it")}});
  }
  return first;
}

/// Whether a carried value only ever has a constant applied to it, as a scan's position does.
static bool isCounter(Block &body, unsigned index) {
  Operation *step = body.back().getOperand(index).getDefiningOp();
  return step && step->getName().getStringRef() == "stablehlo.add" &&
         llvm::all_of(step->getOperands(), [&](Value operand) {
           Operation *source = operand.getDefiningOp();
           return source ? source->getName().getStringRef() == "stablehlo.constant"
                         : operand == body.getArgument(index);
         });
}

/// The inverse of listing the pieces of `like` that `devices` hold, with one for a shared value.
static Spreads regroup(ValueRange values, Spreads like, ArrayRef<int64_t> devices) {
  auto next = values.begin();
  for (Spread &spread : like) {
    if (spread.isShared())
      spread.pieces.assign(spread.pieces.size(), *next++);
    else
      for (int64_t device : devices)
        spread.pieces[device] = *next++;
  }
  return like;
}

Spreads Unroller::unrollWhile(Operation *op, const Spreads &operands) {
  Block &condition = getBody(op, 0), &body = getBody(op, 1);
  if (condition.back().getNumOperands() != 1 || body.getNumArguments() != operands.size() ||
      body.back().getNumOperands() != operands.size())
    refuse("the regions of 'stablehlo.while' do not match its operands");

  // The transfers keep each piece on its device, even one that starts as a constant.
  Spreads carried = operands;
  SmallVector<Value> initial;
  for (auto [index, value] : llvm::enumerate(carried)) {
    if (value.isShared() && isCounter(body, index))
      initial.push_back(value.pieces.front());
    else
      for (int64_t device : active)
        initial.push_back(value.pieces[device] = transfer(value.pieces[device], device));
  }

  std::array regions = {std::make_unique<Region>(), std::make_unique<Region>()};
  Operation *loop = create("stablehlo.while", initial, TypeRange(ValueRange(initial)), {}, regions);
  OpBuilder::InsertionGuard guard(builder);
  auto unrollRegion = [&](unsigned index, Block &source) {
    Block &block = loop->getRegion(index).emplaceBlock();
    block.addArguments(loop->getResultTypes(), SmallVector<Location>(initial.size(), location));
    return unrollInto(block, source, regroup(block.getArguments(), carried, active));
  };
  create("stablehlo.return", agreeOn(unrollRegion(0, condition).front()), {});

  SmallVector<Value> next;
  Spreads yielded = unrollRegion(1, body);
  for (auto [value, like] : llvm::zip_equal(yielded, carried)) {
    value = reshard(value, like.tiling);
    for (int64_t device : ArrayRef(active).take_front(like.isShared() ? 1 : active.size()))
      next.push_back(value.pieces[device]);
  }
  create("stablehlo.return", next, {});
  return regroup(loop->getResults(), carried, active);
}

Spreads Unroller::unrollBranches(Operation *op, const Spreads &operands) {
  if (operands.size() != 1 || op->getNumRegions() == 0)
    refuse("'{0}' must have one operand, and a branch", op->getName());
  Value choice = agreeOn(operands.front());

  // The first branch decides the tilings.
  Spreads first;
  SmallVector<Type> types;
  SmallVector<std::unique_ptr<Region>> regions;
  for (unsigned index = 0; index < op->getNumRegions(); ++index) {
    OpBuilder::InsertionGuard guard(builder);
    Block &block = regions.emplace_back(std::make_unique<Region>())->emplaceBlock();
    Spreads results = unrollInto(block, getBody(op, index), {});
    if (index == 0)
      first = results;
    SmallVector<Value> pieces;
    for (auto [result, like] : llvm::zip(results, first)) {
      result = reshard(result, like.tiling);
      for (int64_t device : active)
        pieces.push_back(like.pieces[device] = transfer(result.pieces[device], device));
    }
    types = llvm::to_vector(create("stablehlo.return", pieces, {})->getOperandTypes());
  }
  Operation *branches = create(op->getName().getStringRef(), choice, types, {}, regions);
  return regroup(branches->getResults(), first, active);
}

Spreads Unroller::unrollControl(Operation *op, const Spreads &operands) {
  auto unroll = [&] {
    return op->getName().getStringRef() == "stablehlo.while" ? unrollWhile(op, operands)
                                                             : unrollBranches(op, operands);
  };
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  if (communicates(op) ||
      llvm::any_of(inputs, [&](Value input) { return !lookUp(input).tiling.isWhole(); }))
    return unroll();

  Spreads results(op->getNumResults(), makeSpread());
  for (int64_t device : Group(active)) {
    llvm::SaveAndRestore alone(active, Group{device});
    Spreads own = unroll();
    if (own.size() != results.size())
      refuse("the regions of '{0}' do not match its results", op->getName());
    for (auto [result, part] : llvm::zip_equal(results, own))
      result.pieces[device] = part.pieces[device];
  }
  return results;
}

} // namespace ingot::stablehlo
