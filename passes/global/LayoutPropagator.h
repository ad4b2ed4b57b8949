#pragma once

#include "dialects/NN/NNOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "passes/global/Constants.h"
#include "passes/shapes/ShapeAnalysis.h"
#include "passes/structure/Generics.h"

namespace ingot::global {

inline bool permutesOrBroadcasts(mlir::AffineMap map) {
  return map.isProjectedPermutation(/*allowZeroInResults=*/true);
}

/// Visits ops in order. Where an op takes a new layout, its old value becomes a transpose of the
/// new one, which the next ops absorb in turn. A *layout* lists a tensor's dimensions in the order
/// in which they are stored.
class LayoutPropagator {
public:
  LayoutPropagator(mlir::Operation *program, const mlir::SymbolTable &symbols)
      : shapes(program), constants(program, symbols), builder(program->getContext(), &shapes) {}

  void visit(mlir::Operation *op);

private:
  /// The layout of `value`, if it is a transpose that changes anything.
  static std::optional<Loops> findLayout(mlir::Value value);
  mlir::Value createEmptyLike(mlir::Value source, llvm::ArrayRef<int64_t> permutation);
  mlir::Value transpose(mlir::Value source, llvm::ArrayRef<int64_t> permutation);
  /// The tensor that `stored` holds in `layout`.
  mlir::Value restore(mlir::Value stored, llvm::ArrayRef<int64_t> layout);

  void propagate(mlir::tensor::PadOp op);
  void propagate(mlir::tensor::ExtractSliceOp op);
  void propagate(mlir::tensor::ConcatOp op);

  void propagate(mlir::linalg::GenericOp op);
  llvm::SmallVector<mlir::OpOperand *> absorbTransposes(mlir::linalg::GenericOp op);
  Loops chooseOrder(mlir::linalg::GenericOp op, llvm::ArrayRef<mlir::OpOperand *> absorbed);
  void alignWindowWeights(mlir::linalg::GenericOp op, int64_t innermostLoop);
  void setMaps(mlir::linalg::GenericOp op, llvm::ArrayRef<mlir::AffineMap> maps);

  // Reshapes, in ReshapeLayouts.cpp.
  void propagate(nn::ReshapeOp op);
  mlir::Value createReshape(mlir::Value source, llvm::ArrayRef<Polynomial> shape,
                            mlir::Type type = {});
  mlir::Value reshapeKeepingLayout(mlir::Value source, llvm::ArrayRef<Polynomial> shape,
                                   mlir::Type type = {});
  bool splitLoops(mlir::linalg::GenericOp op);

  ShapeAnalysis shapes;
  Constants constants;
  mlir::OpBuilder builder;
};

} // namespace ingot::global
