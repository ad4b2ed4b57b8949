#include "target/bytecode/Liveness.h"

using namespace mlir;

namespace ingot::vm {

Liveness::Liveness(FuncOp function) {
  for (Block &block : function.getBody()) {
    for (Value argument : block.getArguments())
      follow(argument);
    for (Operation &op : block)
      if (!isa<ConstantOp>(op))
        for (Value result : op.getResults())
          follow(result);
  }
}

void Liveness::follow(Value value) {
  SmallVector<Block *> pending;
  for (Operation *user : value.getUsers())
    pending.push_back(user->getBlock());
  while (!pending.empty()) {
    Block *block = pending.pop_back_val();
    if (block == value.getParentBlock() || !liveIn.insert({value, block}).second)
      continue;
    for (Block *predecessor : block->getPredecessors()) {
      SmallVector<Value> &values = liveOut[predecessor];
      if (values.empty() || values.back() != value)
        values.push_back(value);
      pending.push_back(predecessor);
    }
  }
}

ArrayRef<Value> Liveness::getLiveOut(Block *block) const {
  auto found = liveOut.find(block);
  return found == liveOut.end() ? ArrayRef<Value>() : found->second;
}

bool Liveness::isLiveOut(Value value, Block *block) const {
  return llvm::any_of(block->getSuccessors(), [&](Block *next) { return isLiveIn(value, next); });
}

} // namespace ingot::vm
