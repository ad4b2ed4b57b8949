#include "passes/codegen/gpu/NarrowIndices.h"

#include "mlir/IR/Matchers.h"
#include "passes/structure/Generics.h"
#include "passes/structure/KernelKind.h"

using namespace mlir;

namespace ingot::codegen {

/// Half of the range, since threads look at positions past the end before they turn back.
static constexpr int64_t kLargestIndex = int64_t(1) << 30;

/// Whether an index in a body may be something other than a position in a tensor, or a scalar.
static bool computesIndices(flow::KernelOp kernel) {
  WalkResult result = kernel.walk([&](Operation *op) {
    bool isScalarOp = op->getParentOp() == kernel && op->getNumResults() == 1 &&
                      !isa<RankedTensorType>(op->getResult(0).getType());
    auto holdsIndices = [](Type type) { return getElementTypeOrSelf(type).isIndex(); };
    auto isIndexTensor = [&](Type type) { return isa<ShapedType>(type) && holdsIndices(type); };
    if (llvm::any_of(op->getOperandTypes(), isIndexTensor) || isa<arith::IndexCastUIOp>(op))
      return WalkResult::interrupt();
    return isScalarOp || isa<linalg::IndexOp, arith::ConstantOp>(op) ||
                   llvm::none_of(op->getResultTypes(), holdsIndices)
               ? WalkResult::advance()
               : WalkResult::interrupt();
  });
  return result.wasInterrupted();
}

static bool hasWideConstant(func::FuncOp function) {
  WalkResult result = function.walk([](arith::ConstantOp op) {
    APInt value;
    bool isWide = getElementTypeOrSelf(op.getType()).isIndex() &&
                  matchPattern(op.getValue(), m_ConstantInt(&value)) &&
                  value.abs().ugt(kLargestIndex);
    return isWide ? WalkResult::interrupt() : WalkResult::advance();
  });
  return result.wasInterrupted();
}

/// The elements of a tensor, with any padding in its panels.
static Polynomial countElements(Value tensor, ShapeAnalysis &shapes) {
  Shape shape = shapes.getShape(tensor);
  if (auto packed = dyn_cast_or_null<flow::PackedAttr>(
          cast<RankedTensorType>(tensor.getType()).getEncoding())) {
    for (int64_t dim : packed.getColumns().asArrayRef())
      shape[dim] = 1;
    shape.emplace_back(packed.getPaddedColumns());
  }
  return product(shape);
}

/// Bounds on the size of every index that is divided, compared or used. Sums and products on the
/// way to one may wrap.
static SmallVector<Polynomial> getMagnitudes(flow::KernelOp kernel, ShapeAnalysis &shapes) {
  SmallVector<Polynomial> magnitudes;
  // Attention indexes its scores by row and key, and never asks for their offset.
  bool isAttention = findRoot(kernel, shapes).kind == KernelKind::Attention;
  auto isNeverFlattened = [&](Value value) {
    return isAttention &&
           isa_and_nonnull<linalg::GenericOp, tensor::EmptyOp>(value.getDefiningOp()) &&
           llvm::all_of(value.getUsers(), llvm::IsaPred<linalg::GenericOp>);
  };
  auto add = [&](Value value) {
    if (value.getType().isIndex())
      magnitudes.append({shapes.getValue(value), -shapes.getValue(value)});
    else if (isNeverFlattened(value))
      magnitudes.append(shapes.getShape(value));
    // An argument's dynamic extents are those of the op that states them.
    else if (auto type = dyn_cast<RankedTensorType>(value.getType()))
      if (type.hasStaticShape() || !isa<BlockArgument>(value))
        magnitudes.push_back(countElements(value, shapes));
  };
  llvm::for_each(kernel.getArguments(), add);
  for (Operation &op : kernel.front()) {
    llvm::for_each(op.getResults(), add);
    if (auto generic = dyn_cast<linalg::GenericOp>(op))
      magnitudes.push_back(
          product(select(shapes.getLoopExtents(generic), getReductionLoops(generic))));
  }
  return magnitudes;
}

std::optional<SmallVector<Polynomial>> findNarrowIndexSlacks(Draft &draft) {
  if (computesIndices(draft.kernel) || hasWideConstant(*draft.function))
    return std::nullopt;
  SmallVector<Polynomial> slacks;
  for (const Polynomial &magnitude : getMagnitudes(draft.kernel, draft.shapes)) {
    Polynomial slack = kLargestIndex - magnitude;
    if (isLess(slack, 0))
      return std::nullopt;
    auto implies = [&](const Polynomial &other) { return isAtMost(other, slack); };
    if (isNonNegative(slack) || llvm::any_of(slacks, implies))
      continue;
    llvm::erase_if(slacks, [&](const Polynomial &other) { return isAtMost(slack, other); });
    slacks.push_back(slack);
  }
  return slacks;
}

} // namespace ingot::codegen
