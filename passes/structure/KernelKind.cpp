#include "passes/structure/KernelKind.h"

#include "passes/structure/Attention.h"
#include "passes/structure/Sequential.h"
#include "passes/structure/Views.h"

using namespace mlir;

namespace ingot {

KernelRoot findRoot(flow::KernelOp kernel, ShapeAnalysis &shapes) {
  for (auto op : kernel.getOps<linalg::GenericOp>())
    if (Attention::match(op, shapes))
      return {KernelKind::Attention, op};
  for (auto op : kernel.getOps<linalg::GenericOp>())
    if (isReduction(op))
      return {Contraction::match(op, shapes) ? KernelKind::Contraction : KernelKind::Reduction, op};
  Operation *last = kernel.getReturned().front().getDefiningOp();
  if (isSequential(last))
    return {KernelKind::Sequential, last};
  return {last && isPacking(last) ? KernelKind::Packing : KernelKind::Elementwise, last};
}

} // namespace ingot
