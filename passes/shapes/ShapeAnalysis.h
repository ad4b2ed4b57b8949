#pragma once

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "passes/shapes/Indexing.h"

namespace ingot {

/// Marks a kernel's scalar argument that is never negative.
inline constexpr llvm::StringLiteral kNonNegativeAttr = "flow.nonnegative";

/// Gives every tensor under an op a symbolic shape, and every index a symbolic value. It needs
/// dynamic block arguments to be used only through a `flow.tensor.reshape`.
///
/// A pass that adds ops keeps the analysis current by making it the builder's listener, and must
/// put off erasing ops until it is done with the analysis.
class ShapeAnalysis : public mlir::OpBuilder::Listener {
public:
  explicit ShapeAnalysis(mlir::Operation *root);

  Shape getShape(mlir::Value tensor);
  Polynomial getValue(mlir::OpFoldResult index);
  Shape getValues(llvm::ArrayRef<mlir::OpFoldResult> indices);
  Shape getLoopExtents(mlir::linalg::GenericOp op);
  /// Whether the shape of `tensor` follows from the ops that make it.
  bool isKnown(mlir::Value tensor) const;

  AtomPool &getPool() { return pool; }

  /// Computes `value` at the builder's insertion point.
  mlir::Value materialize(mlir::OpBuilder &builder, mlir::Location loc, const Polynomial &value) {
    return materializer.getValue(builder, loc, value);
  }
  /// Computes the dimensions that the type of `tensor` leaves dynamic.
  llvm::SmallVector<mlir::Value> materializeDynamicDims(mlir::OpBuilder &builder,
                                                        mlir::Value tensor);
  mlir::Value createEmpty(mlir::OpBuilder &builder, mlir::Location loc,
                          llvm::ArrayRef<Polynomial> shape, mlir::Type elementType);

  void notifyOperationInserted(mlir::Operation *op, mlir::OpBuilder::InsertPoint) override {
    visit(op);
  }

private:
  void visit(mlir::Operation *op);
  void visitIndexOp(mlir::Operation *op);
  std::optional<Shape> inferShape(mlir::OpResult result);
  Shape combine(mlir::Value tensor, mlir::ValueRange dynamicDims);

  AtomPool pool;
  Materializer materializer;
  llvm::DenseMap<mlir::Value, Shape> shapes;
  llvm::DenseMap<mlir::Value, Polynomial> values;
};

} // namespace ingot
