#include "passes/stream/ControlFlow.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Builders.h"

using namespace mlir;

namespace ingot::stream {

Operation *rebuild(Operation *op, ValueRange operands, TypeRange types) {
  OperationState state(op->getLoc(), op->getName(), operands, types, op->getAttrs());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  return OpBuilder(op).create(state);
}

SmallVector<Value> carryThrough(Operation *op, ValueRange state,
                                function_ref<void(Block &, MutableArrayRef<Value>)> visit) {
  // A branch captures the state, where a loop takes it as operands and block arguments.
  bool isLoop = !isa<scf::IfOp>(op);
  for (Region &region : op->getRegions()) {
    if (region.empty()) {
      OpBuilder builder(op);
      builder.createBlock(&region);
      scf::YieldOp::create(builder, op->getLoc());
    }
    Block &block = region.front();
    SmallVector<Value> inner(state);
    if (isLoop)
      for (Value &value : inner)
        value = block.addArgument(value.getType(), value.getLoc());
    visit(block, inner);
    Operation *terminator = block.getTerminator();
    terminator->insertOperands(terminator->getNumOperands(), inner);
  }

  SmallVector<Value> operands(op->getOperands());
  if (isLoop)
    llvm::append_range(operands, state);
  SmallVector<Type> types(op->getResultTypes());
  llvm::append_range(types, state.getTypes());
  ResultRange results = rebuild(op, operands, types)->getResults();
  op->replaceAllUsesWith(results.drop_back(state.size()));
  op->erase();
  return SmallVector<Value>(results.take_back(state.size()));
}

} // namespace ingot::stream
