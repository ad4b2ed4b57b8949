// A small vocabulary for recognising and building `linalg.generic` ops.
//
// After the input phase a generic is either all parallel, with one result and an unread
// destination, or a reduction whose results share one map. Either way that map holds each parallel
// loop exactly once.
#pragma once

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace ingot {

using Loops = llvm::SmallVector<int64_t>;

inline bool isReduction(mlir::linalg::GenericOp op) { return op.getNumReductionLoops() > 0; }
inline mlir::AffineMap getResultMap(mlir::linalg::GenericOp op) {
  return op.getIndexingMapsArray().back();
}
/// The parallel loops, in the order of the result's dimensions.
Loops getResultLoops(mlir::linalg::GenericOp op);
/// The reduction loops, in the order in which they index the first input that has them.
Loops getReductionLoops(mlir::linalg::GenericOp op);
/// `loops`, in the order of the last dimension of `map` that each indexes.
Loops sortByUse(Loops loops, mlir::AffineMap map);

/// The input that an all-parallel generic only copies, such as a transpose or broadcast, or null.
mlir::OpOperand *getCopiedInput(mlir::linalg::GenericOp op);
/// Whether the body has a transcendental function, or enough else that computing it twice shows.
bool isExpensive(mlir::linalg::GenericOp op);
/// The tensors that an op reads: its operands, less shape-only ones, and those its body gathers.
llvm::SmallVector<mlir::OpOperand *> getReads(mlir::Operation *op);

/// The one associative op through which a reduction updates its one accumulator, or null.
mlir::Operation *getCombiner(mlir::linalg::GenericOp op);
/// The same for one of several accumulators, of which no other depends on it.
mlir::Operation *getCombiner(mlir::linalg::GenericOp op, unsigned result);

/// Dimension `i` of the result is dimension `permutation[i]` of the source.
struct Transpose {
  mlir::Value source;
  Loops permutation;
};
std::optional<Transpose> matchTranspose(mlir::Value value);

using BodyBuilder = llvm::function_ref<mlir::Value(mlir::OpBuilder &, mlir::ValueRange)>;

/// A generic into `destination` whose loops are those of `maps`, one for each input and then one
/// for the destination. Loops that the last map lacks are reductions.
mlir::Value createGeneric(mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange inputs,
                          mlir::Value destination, llvm::ArrayRef<mlir::AffineMap> maps,
                          BodyBuilder body);
/// A generic over inputs of the destination's shape.
mlir::Value createElementwise(mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange inputs,
                              mlir::Value destination, BodyBuilder body);
mlir::Value createFill(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value destination,
                       mlir::TypedAttr value);
mlir::Value createTranspose(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value source,
                            mlir::Value destination, llvm::ArrayRef<int64_t> permutation);

} // namespace ingot
