#include "passes/shapes/ShapeAnalysis.h"

#include "dialects/Flow/FlowOps.h"
#include "dialects/NN/NNOps.h"
#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace ingot {

ShapeAnalysis::ShapeAnalysis(Operation *root) {
  if (auto kernel = dyn_cast<flow::KernelOp>(root)) {
    for (BlockArgument scalar : kernel.getScalarArguments()) {
      if (kernel.getArgAttr(scalar.getArgNumber(), kNonNegativeAttr))
        pool.getExtent(scalar);
      else if (scalar.getType().isIndex())
        pool.getLeaf(scalar);
    }
  }
  root->walk<WalkOrder::PreOrder>([&](Operation *op) { visit(op); });
}

bool ShapeAnalysis::isKnown(Value tensor) const {
  return cast<RankedTensorType>(tensor.getType()).hasStaticShape() || shapes.contains(tensor);
}

Shape ShapeAnalysis::getShape(Value tensor) {
  if (auto found = shapes.find(tensor); found != shapes.end())
    return found->second;
  return Shape(cast<RankedTensorType>(tensor.getType()).getShape());
}

Polynomial ShapeAnalysis::getValue(OpFoldResult index) {
  if (auto constant = dyn_cast<Attribute>(index))
    return cast<IntegerAttr>(constant).getInt();
  auto found = values.find(cast<Value>(index));
  return found != values.end() ? found->second : pool.getLeaf(cast<Value>(index));
}

Shape ShapeAnalysis::getValues(ArrayRef<OpFoldResult> indices) {
  return llvm::map_to_vector<4>(indices, [&](OpFoldResult index) { return getValue(index); });
}

Shape ShapeAnalysis::getLoopExtents(linalg::GenericOp op) {
  SmallVector<std::optional<Polynomial>> found(op.getNumLoops());
  // Results come first, so that they decide when operands are equal only by a run-time check.
  for (OpOperand &operand : llvm::reverse(op->getOpOperands())) {
    if (op.isScalar(&operand))
      continue;
    Shape shape = getShape(operand.get());
    for (auto [expr, extent] : llvm::zip(op.getMatchingIndexingMap(&operand).getResults(), shape)) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      if (loop && (!found[loop.getPosition()] || extent.getConstant()))
        found[loop.getPosition()] = extent;
    }
  }
  return llvm::map_to_vector<4>(
      found, [](const std::optional<Polynomial> &extent) { return extent.value_or(0); });
}

SmallVector<Value> ShapeAnalysis::materializeDynamicDims(OpBuilder &builder, Value tensor) {
  SmallVector<Value> dims;
  auto type = cast<RankedTensorType>(tensor.getType());
  for (auto [stated, extent] : llvm::zip_equal(type.getShape(), getShape(tensor)))
    if (ShapedType::isDynamic(stated))
      dims.push_back(materialize(builder, tensor.getLoc(), extent));
  return dims;
}

Value ShapeAnalysis::createEmpty(OpBuilder &builder, Location loc, ArrayRef<Polynomial> shape,
                                 Type elementType) {
  return tensor::EmptyOp::create(builder, loc, materializer.getMixed(builder, loc, shape),
                                 elementType);
}

Shape ShapeAnalysis::combine(Value tensor, ValueRange dynamicDims) {
  Shape shape;
  auto next = dynamicDims.begin();
  for (int64_t extent : cast<RankedTensorType>(tensor.getType()).getShape())
    shape.push_back(ShapedType::isDynamic(extent) ? getValue(*next++) : extent);
  return shape;
}

std::optional<Shape> ShapeAnalysis::inferShape(OpResult result) {
  return llvm::TypeSwitch<Operation *, std::optional<Shape>>(result.getOwner())
      .Case([&](linalg::GenericOp op) {
        return getShape(op.getDpsInits()[result.getResultNumber()]);
      })
      .Case<tensor::InsertSliceOp, nn::ScatterOp>([&](auto op) { return getShape(op.getDest()); })
      .Case([&](tensor::EmptyOp op) { return combine(result, op.getDynamicSizes()); })
      .Case<nn::ReshapeOp, nn::SortOp>([&](auto op) { return combine(result, op.getResultDims()); })
      .Case<nn::SoftmaxOp, nn::ScanOp>([&](auto op) { return getShape(op.getInput()); })
      .Case([&](flow::TensorTransferOp op) { return getShape(op.getSource()); })
      .Case([&](flow::TensorCollectOp op) {
        Shape shape = getShape(op.getSources().front());
        if (!op.getPart())
          shape.insert(shape.begin(), op.getType().getDimSize(0));
        return shape;
      })
      .Case([&](tensor::ExtractSliceOp op) { return getValues(op.getMixedSizes()); })
      .Case([&](tensor::PadOp op) {
        Shape shape = getShape(op.getSource());
        for (auto [extent, low, high] :
             llvm::zip_equal(shape, op.getMixedLowPad(), op.getMixedHighPad()))
          extent += getValue(low) + getValue(high);
        return shape;
      })
      .Case([&](tensor::ConcatOp op) {
        Shape shape = getShape(op.getInputs().front());
        for (Value input : op.getInputs().drop_front()) {
          // The other extents are checked to be equal, so the simplest form stands for all.
          for (auto [dim, extent] : llvm::enumerate(getShape(input))) {
            if (dim == op.getDim())
              shape[dim] += extent;
            else if (extent.getDepth() < shape[dim].getDepth())
              shape[dim] = extent;
          }
        }
        return shape;
      })
      .Default([&](Operation *) -> std::optional<Shape> {
        std::optional<ValueRange> dims = flow::findDynamicDims(result);
        if (!dims)
          return std::nullopt;
        for (Value dim : *dims)
          if (!values.contains(dim))
            pool.getExtent(dim);
        return combine(result, *dims);
      });
}

void ShapeAnalysis::visitIndexOp(Operation *op) {
  Value result = op->getResult(0);
  std::optional<Polynomial> value;
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    std::optional<int64_t> position = dim.getConstantIndex();
    auto type = cast<RankedTensorType>(dim.getSource().getType());
    if (position && (isKnown(dim.getSource()) || !type.isDynamicDim(*position)))
      value = getShape(dim.getSource())[*position];
    else
      value = pool.getExtent(result);
  } else if (isa<util::GlobalLoadOp>(op)) {
    // A program's own scalars are in tensors by now, so this is an extent of another global.
    value = pool.getExtent(result);
  } else if (op->getNumOperands() == 2 && op->getOperand(0).getType().isIndex() &&
             op->getOperand(1).getType().isIndex()) {
    Polynomial lhs = getValue(op->getOperand(0));
    value = evaluateIndexOp(op, lhs, getValue(op->getOperand(1)));
  }
  if (value)
    values[result] = *value;
}

void ShapeAnalysis::visit(Operation *op) {
  if (op->getNumResults() == 1 && op->getResult(0).getType().isIndex())
    visitIndexOp(op);
  for (OpResult result : op->getResults()) {
    auto type = dyn_cast<RankedTensorType>(result.getType());
    if (!type || type.hasStaticShape())
      continue;
    std::optional<Shape> shape = inferShape(result);
    if (!shape)
      continue;
    for (auto [extent, stated] : llvm::zip_equal(*shape, type.getShape()))
      if (ShapedType::isStatic(stated))
        extent = stated;
    shapes[result] = std::move(*shape);
  }
}

} // namespace ingot
