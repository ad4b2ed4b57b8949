#include "passes/global/Constants.h"

#include "dialects/Flow/FlowOps.h"
#include "dialects/NN/NNOps.h"
#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"
#include "passes/structure/Generics.h"
#include "passes/structure/Programs.h"

using namespace mlir;

namespace ingot::global {

static int64_t getBytes(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type ? flow::getStaticStorageBytes(type) : 0;
}

/// Whether `op` makes a check that can fail, in a branch or loop that a call may never enter.
static bool checksConditionally(Operation *op) {
  return isa<scf::SCFDialect>(op->getParentOp()->getDialect()) &&
         op->walk([](nn::CheckRangeOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

Constants::Constants(Operation *program, const SymbolTable &symbols) {
  for (Operation *op : getHostOps(program)) {
    auto load = dyn_cast<util::GlobalLoadOp>(op);
    if (op->hasTrait<OpTrait::ConstantLike>() ||
        (load && !symbols.lookup<util::GlobalOp>(load.getGlobal()).getIsMutable())) {
      sourceBytes[op->getResult(0)] = getBytes(op->getResult(0));
      continue;
    }
    if (!isMemoryEffectFree(op) || isa<scf::SCFDialect, flow::FlowDialect>(op->getDialect()) ||
        checksConditionally(op))
      continue;
    llvm::SetVector<Value> inputs(op->operand_begin(), op->operand_end());
    getUsedValuesDefinedAbove(op->getRegions(), inputs);
    if (!llvm::all_of(inputs, [&](Value input) { return contains(input); }))
      continue;
    int64_t bytes = 0;
    for (Value input : inputs)
      bytes = isa<tensor::ConcatOp>(op) ? bytes + sourceBytes[input]
                                        : std::max(bytes, sourceBytes[input]);
    for (Value result : op->getResults())
      sourceBytes[result] = bytes;
  }
}

bool Constants::isWorthStoring(Value tensor, int64_t growth) const {
  constexpr int64_t kNegligibleBytes = int64_t(256) << 10;
  return contains(tensor) && cast<RankedTensorType>(tensor.getType()).hasStaticShape() &&
         getBytes(tensor) <= std::max(kNegligibleBytes, growth * sourceBytes.at(tensor));
}

TypedAttr findFill(Value tensor) {
  if (auto reshape = tensor.getDefiningOp<nn::ReshapeOp>())
    tensor = reshape.getSource();
  auto op = tensor.getDefiningOp<linalg::GenericOp>();
  TypedAttr value;
  if (op && !isReduction(op))
    matchPattern(op.getBody()->getTerminator()->getOperand(0), m_Constant(&value));
  return value;
}

} // namespace ingot::global
