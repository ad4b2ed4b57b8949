#include "passes/vm/FunctionLowering.h"

#include "passes/vm/Arithmetic.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using ingot::format::Opcode;

namespace ingot::vm {

/// One backward sweep is enough, since the lowering puts each definition before its uses.
static void eraseDeadOps(FuncOp function) {
  for (Block &block : llvm::reverse(function.getBody()))
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
      if (isOpTriviallyDead(&op))
        op.erase();
}

FailureOr<FuncOp> FunctionLowering::replace(Operation *source, StringRef name) {
  Region &body = source->getRegion(0);
  if (body.empty())
    return emitError(source->getLoc()) << "'" << name << "' is declared but has no body";
  if (failed(checkTypes(source, body.getArgumentTypes())))
    return failure();
  OpBuilder builder(source);
  function = FuncOp::create(builder, source->getLoc(), name, builder.getFunctionType({}, {}));
  Block *entry = &function.getBody().emplaceBlock();
  emitter = std::make_unique<Emitter>(source->getLoc(), entry);

  Values parameters;
  for (BlockArgument argument : body.getArguments())
    parameters.push_back(
        receive(entry->addArgument(convertType(argument.getType()), argument.getLoc()),
                argument.getType()));
  FailureOr<Values> results = lowerRegion(body, parameters);
  if (failed(results)) {
    function.erase();
    return failure();
  }
  ReturnOp::create(*emitter, *results);
  function.setType(builder.getFunctionType(entry->getArgumentTypes(), ValueRange(*results)));
  eraseDeadOps(function);
  source->erase();
  return function;
}

SmallVector<Type> FunctionLowering::convertTypes(TypeRange types) {
  return SmallVector<Type>(llvm::map_range(types, [&](Type type) { return convertType(type); }));
}

LogicalResult FunctionLowering::checkTypes(Operation *op, TypeRange types) {
  for (Type type : types)
    if (!convertType(type))
      return emitError(op->getLoc()) << "the virtual machine has no type for " << type;
  return success();
}

FailureOr<FunctionLowering::Values> FunctionLowering::lowerRegion(Region &region,
                                                                  ValueRange arguments) {
  if (!region.hasOneBlock())
    return emitError(region.getLoc()) << "expected a body of one block, with only scf control flow";
  mapping.map(region.getArguments(), arguments);
  auto getOperands = [&](Operation *op) {
    return Values(llvm::map_range(op->getOperands(), [&](Value value) { return lookup(value); }));
  };
  for (Operation &op : region.front().without_terminator()) {
    if (failed(checkTypes(&op, op.getResultTypes())))
      return failure();
    emitter->setLoc(op.getLoc());
    FailureOr<Values> results = lowerAny(&op, getOperands(&op));
    if (failed(results))
      return failure();
    mapping.map(op.getResults(), *results);
  }
  return getOperands(region.front().getTerminator());
}

FailureOr<FunctionLowering::Values> FunctionLowering::lowerAny(Operation *op, ValueRange operands) {
  if (isa<scf::ForOp>(op))
    return lowerFor(op, operands);
  if (isa<scf::WhileOp>(op))
    return lowerWhile(op, operands);
  if (isa<scf::IndexSwitchOp>(op))
    return lowerSwitch(op, operands.front(), 0);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return choose(
        operands.front(), [&] { return lowerRegion(branch.getThenRegion(), {}); },
        [&] { return branch.elseBlock() ? lowerRegion(branch.getElseRegion(), {}) : Values(); });
  if (isa<arith::SelectOp>(op) && format::isRef(getLetter(operands[1].getType())))
    return choose(
        operands[0], [&] { return Values{operands[1]}; }, [&] { return Values{operands[2]}; });

  if (isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect())) {
    if (Values results = lowerArithmetic(*emitter, op, operands); !results.empty())
      return results;
  } else if (FailureOr<Values> results = lowerOp(*emitter, op, operands); succeeded(results)) {
    return results;
  } else if (auto call = dyn_cast<func::CallOp>(op)) {
    return Values(emitter
                      ->exec(Opcode::Call, convertTypes(call.getResultTypes()), operands,
                             call.getCalleeAttr())
                      ->getResults());
  }
  return emitError(op->getLoc()) << "the virtual machine cannot run this '" << op->getName() << "'";
}

Block *FunctionLowering::startBlock(ValueRange like) {
  return emitter->createBlock(&function.getBody(), function.getBody().end(), like.getTypes(),
                              SmallVector<Location>(like.size(), emitter->getLoc()));
}

Block *FunctionLowering::jumpToNewBlock(ValueRange values) {
  OpBuilder before = *emitter;
  Block *header = startBlock(values);
  JumpOp::create(before, emitter->getLoc(), values, header);
  return header;
}

void FunctionLowering::startAlternative(Block *test, Value condition, Block *body) {
  OpBuilder builder = OpBuilder::atBlockEnd(test);
  BranchOp::create(builder, condition.getLoc(), condition, body, startBlock());
}

FailureOr<FunctionLowering::Values> FunctionLowering::choose(Value condition, Arm ifTrue,
                                                             Arm ifFalse) {
  Block *test = emitter->getBlock();
  Block *trueStart = startBlock();
  FailureOr<Values> trueValues = ifTrue();
  if (failed(trueValues))
    return failure();
  OpBuilder trueEnd = *emitter;
  startAlternative(test, condition, trueStart);
  FailureOr<Values> falseValues = ifFalse();
  if (failed(falseValues))
    return failure();
  Block *join = jumpToNewBlock(*falseValues);
  JumpOp::create(trueEnd, condition.getLoc(), *trueValues, join);
  return Values(join->getArguments());
}

FailureOr<FunctionLowering::Values> FunctionLowering::lowerSwitch(Operation *op, Value selector,
                                                                  unsigned firstCase) {
  auto indexSwitch = cast<scf::IndexSwitchOp>(op);
  if (firstCase == indexSwitch.getNumCases())
    return lowerRegion(indexSwitch.getDefaultRegion(), {});
  Value label = emitter->integer(indexSwitch.getCases()[firstCase]);
  return choose(
      emitter->compute(Opcode::EqI64, {selector, label}),
      [&] { return lowerRegion(indexSwitch.getCaseRegions()[firstCase], {}); },
      [&] { return lowerSwitch(op, selector, firstCase + 1); });
}

FailureOr<FunctionLowering::Values> FunctionLowering::lowerFor(Operation *op, ValueRange operands) {
  auto loop = cast<scf::ForOp>(op);
  Values carried = {operands[0]};
  llvm::append_range(carried, operands.drop_front(loop.getNumControlOperands()));
  Block *header = jumpToNewBlock(carried);
  Value index = header->getArgument(0);
  Value continues =
      emitter->compute(loop.getUnsignedCmp() ? Opcode::LtU64 : Opcode::LtI64, {index, operands[1]});

  Block *body = startBlock();
  FailureOr<Values> next = lowerRegion(loop.getRegion(), header->getArguments());
  if (failed(next))
    return failure();
  next->insert(next->begin(), emitter->compute(Opcode::AddI64, {index, operands[2]}));
  JumpOp::create(*emitter, *next, header);
  startAlternative(header, continues, body);
  return Values(header->getArguments().drop_front());
}

FailureOr<FunctionLowering::Values> FunctionLowering::lowerWhile(Operation *op,
                                                                 ValueRange operands) {
  auto loop = cast<scf::WhileOp>(op);
  Block *header = jumpToNewBlock(operands);
  FailureOr<Values> tested = lowerRegion(loop.getBefore(), header->getArguments());
  if (failed(tested))
    return failure();
  Values forwarded(llvm::drop_begin(*tested));
  Block *test = emitter->getBlock();

  Block *body = startBlock();
  FailureOr<Values> next = lowerRegion(loop.getAfter(), forwarded);
  if (failed(next))
    return failure();
  JumpOp::create(*emitter, *next, header);
  startAlternative(test, tested->front(), body);
  return forwarded;
}

} // namespace ingot::vm
