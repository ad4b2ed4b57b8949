#pragma once

#include "dialects/Flow/FlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "passes/codegen/common/KernelBuilder.h"
#include "passes/shapes/ShapeAnalysis.h"

namespace ingot::codegen {

/// Maps a kernel's scalars to `arguments`, and repeats its scalar ops on them.
mlir::IRMapping emitScalars(KernelBuilder &builder, flow::KernelOp kernel, ShapeAnalysis &shapes,
                            mlir::ValueRange arguments);

/// Where an element is if none of the `slacks` is negative. Otherwise it is zero.
struct PaddedAddress {
  Address address;
  llvm::SmallVector<Polynomial> slacks;
};

/// Emits the code for the element of a kernel's tensor at an index, working back through the fused
/// ops to loads from the bindings. This is all that fusion means to a generator.
class Evaluator {
public:
  /// `bindings` holds a buffer for each tensor argument, then for each result, and then for the
  /// error records if the kernel has checks.
  Evaluator(KernelBuilder &builder, flow::KernelOp kernel, ShapeAnalysis &shapes,
            mlir::ValueRange bindings, mlir::ValueRange scalars);

  mlir::Value evaluate(mlir::Value tensor, const Index &index);
  /// The operand of a generic at these loop indices.
  mlir::Value evaluateOperand(mlir::OpOperand *operand, const Index &loops);
  /// What the body of a generic yields at these loop indices, given its accumulators if it has any.
  Values evaluateBody(mlir::linalg::GenericOp op, const Index &loops,
                      mlir::ValueRange accumulators = {});

  /// Makes `element` the value of `tensor` from now on. A generator pins what it computes itself;
  /// fusion has made sure that it is wanted at no other index. A scalar in a body can be pinned
  /// too.
  void pin(mlir::Value tensor, mlir::Value element) { pinned[tensor] = element; }

  /// Where the element is in memory, if it is only moved on its way from a binding.
  std::optional<Address> findAddress(mlir::Value tensor, const Index &index);
  /// The same, through padding with zeros.
  std::optional<PaddedAddress> findPaddedAddress(mlir::Value tensor, const Index &index);
  mlir::Value getPadding(mlir::tensor::PadOp op);
  /// Where a result of the kernel keeps the element at `index`.
  Address getResultAddress(unsigned result, const Index &index);
  mlir::Value getBinding(mlir::BlockArgument tensor) { return bindings[tensor.getArgNumber()]; }
  mlir::Value getResultBinding(unsigned result);

  /// Sets the error record of `check` if the f32 `value` is finite and rounds to an infinite f16.
  void checkOverflow(mlir::Operation *check, mlir::Value value);

private:
  class Body;
  struct Remembered {
    Index index;
    mlir::Value mask;
    mlir::Value value;
  };

  mlir::Value compute(mlir::Value tensor, const Index &index);
  mlir::Value computePad(mlir::tensor::PadOp op, const Index &index);
  mlir::Value computeConcat(mlir::tensor::ConcatOp op, const Index &index);
  /// An element of `tensor` where all `conditions` hold, and `otherwise` elsewhere.
  mlir::Value evaluateWhere(llvm::ArrayRef<mlir::Value> conditions, mlir::Value tensor,
                            const Index &index, mlir::Value otherwise);
  /// The element at an index that may be anything, such as one read from data.
  mlir::Value gather(mlir::Value tensor, const Index &index);

  /// Sets the error record of `check` unless `value` is in `[low, high]`.
  void checkRange(mlir::Operation *check, const Polynomial &value, const Polynomial &low,
                  const Polynomial &high);
  /// If `fails` holds in an active lane, sets the record of `check` to what `getValues` gives for
  /// the mask of those lanes.
  void reportFailure(mlir::Operation *check, mlir::Value fails,
                     llvm::function_ref<Values(mlir::Value failingLanes)> getValues);

  KernelBuilder &builder;
  flow::KernelOp kernel;
  ShapeAnalysis &shapes;
  llvm::SmallVector<mlir::Value> bindings;
  mlir::IRMapping scalars;
  llvm::DenseMap<mlir::Value, mlir::Value> pinned;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<Remembered, 1>> remembered;
};

/// Whether some body in the kernel branches or loops, which lanes cannot do apart.
bool needsScalarCode(flow::KernelOp kernel);

} // namespace ingot::codegen
