#include "passes/structure/Sequential.h"

#include "dialects/NN/NNOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace ingot {

bool isSequential(Operation *op) {
  return isa_and_nonnull<nn::ScanOp, nn::SortOp, nn::ScatterOp>(op);
}

OpOperand *getUpdatedOperand(Operation *op) {
  if (auto insert = dyn_cast_or_null<tensor::InsertSliceOp>(op))
    return &insert.getDestMutable();
  if (auto scatter = dyn_cast_or_null<nn::ScatterOp>(op))
    return &scatter.getDestMutable();
  return nullptr;
}

} // namespace ingot
