#include "passes/structure/Views.h"

#include "dialects/Flow/FlowDialect.h"
#include "dialects/NN/NNOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "passes/structure/Generics.h"

using namespace mlir;

namespace ingot {

bool isPacking(Operation *op) {
  return isa<linalg::GenericOp>(op) &&
         isa_and_nonnull<flow::PackedAttr>(
             cast<RankedTensorType>(op->getResult(0).getType()).getEncoding());
}

bool isView(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic)
    return isa<nn::ReshapeOp, tensor::ExtractSliceOp, tensor::PadOp, tensor::ConcatOp,
               tensor::EmptyOp>(op);
  return !isReduction(generic) && !isPacking(op) &&
         (getCopiedInput(generic) || (getReads(op).empty() && !isExpensive(generic)));
}

} // namespace ingot
