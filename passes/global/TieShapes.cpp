#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "passes/global/Dialects.h"
#include "passes/global/Passes.h"
#include "passes/structure/Programs.h"

using namespace mlir;

namespace ingot::global {

#define GEN_PASS_DEF_TIESHAPESPASS
#include "passes/global/Passes.h.inc"

namespace {

size_t countDynamicDims(TypeRange types) {
  size_t count = 0;
  for (Type type : types)
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      count += tensor.getNumDynamicDims();
  return count;
}

/// Routes the given uses of `tensor` through an op that states its dimensions.
void tie(OpBuilder &builder, Value tensor, ValueRange dims, ArrayRef<OpOperand *> uses) {
  Value tied =
      flow::TensorReshapeOp::create(builder, tensor.getLoc(), tensor.getType(), tensor, dims);
  for (OpOperand *use : uses)
    use->set(tied);
}

SmallVector<OpOperand *> getUses(Value value) {
  return SmallVector<OpOperand *>(llvm::make_pointer_range(value.getUses()));
}

/// `dims` holds the dynamic dimensions of all the tensors among `values`, in order.
void tieAll(OpBuilder &builder, ValueRange values, ValueRange dims) {
  for (Value value : values) {
    size_t count = countDynamicDims(value.getType());
    if (count != 0)
      tie(builder, value, dims.take_front(count), getUses(value));
    dims = dims.drop_front(count);
  }
}

void tieArguments(func::FuncOp function) {
  auto builder = OpBuilder::atBlockBegin(&function.front());
  llvm::StringMap<Value> named;
  for (BlockArgument argument : function.getArguments()) {
    auto type = dyn_cast<RankedTensorType>(argument.getType());
    if (!type || type.hasStaticShape())
      continue;
    SmallVector<OpOperand *> uses = getUses(argument);
    auto names = function.getArgAttrOfType<ArrayAttr>(argument.getArgNumber(), util::kDimsAttr);
    SmallVector<Value> dims;
    for (int64_t dim : llvm::seq(type.getRank())) {
      if (!type.isDynamicDim(dim))
        continue;
      auto name = names && std::cmp_less(dim, names.size()) ? dyn_cast<StringAttr>(names[dim])
                                                            : StringAttr();
      Value unnamed;
      Value &extent = name && !name.empty() ? named[name] : unnamed;
      if (!extent)
        extent = tensor::DimOp::create(builder, argument.getLoc(), argument, dim);
      dims.push_back(extent);
    }
    tie(builder, argument, dims, uses);
  }
}

void appendDimsOfOperands(Operation *op) {
  OpBuilder builder(op);
  SmallVector<Value> dims;
  for (Value operand : op->getOperands())
    if (isa<RankedTensorType>(operand.getType()))
      llvm::append_range(dims, tensor::createDynamicDimValues(builder, op->getLoc(), operand));
  op->insertOperands(op->getNumOperands(), dims);
}

/// Every list of values that an scf op passes along gets the dimensions of its tensors at its end.
void carryDims(Operation *op) {
  OpBuilder builder(op->getContext());
  appendDimsOfOperands(op);
  for (Region &region : op->getRegions()) {
    if (region.empty())
      continue;
    Block &block = region.front();
    SmallVector<Value> carried(block.getArguments());
    for (size_t left = countDynamicDims(block.getArgumentTypes()); left > 0; --left)
      block.addArgument(builder.getIndexType(), op->getLoc());
    builder.setInsertionPointToStart(&block);
    tieAll(builder, carried, block.getArguments().drop_front(carried.size()));
    appendDimsOfOperands(block.getTerminator());
  }

  OperationState state(op->getLoc(), op->getName(), op->getOperands(), op->getResultTypes(),
                       op->getAttrs());
  state.types.append(countDynamicDims(op->getResultTypes()), builder.getIndexType());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  builder.setInsertionPoint(op);
  ResultRange results = builder.create(state)->getResults();
  op->replaceAllUsesWith(results.take_front(op->getNumResults()));
  tieAll(builder, results.take_front(op->getNumResults()), results.drop_front(op->getNumResults()));
  op->erase();
}

struct TieShapesPass : impl::TieShapesPassBase<TieShapesPass> {
  void runOnOperation() override {
    for (Operation *program : getPrograms(getOperation())) {
      if (auto function = dyn_cast<func::FuncOp>(program))
        tieArguments(function);
      for (Operation *op : getHostOps(program))
        if (isa<scf::ForOp, scf::WhileOp, scf::IfOp>(op) &&
            countDynamicDims(op->getOperandTypes()) + countDynamicDims(op->getResultTypes()) != 0)
          carryDims(op);
    }
  }
};

} // namespace
} // namespace ingot::global
