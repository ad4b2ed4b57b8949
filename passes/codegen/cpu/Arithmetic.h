// Arithmetic that is spelled alike for floats and integers.
#pragma once

#include "mlir/IR/TypeUtilities.h"
#include "passes/codegen/common/KernelBuilder.h"

namespace ingot::codegen {

template <typename FloatOp, typename IntegerOp>
mlir::Value applyByType(KernelBuilder &builder, mlir::Value a, mlir::Value b) {
  if (mlir::getElementTypeOrSelf(a).isFloat())
    return FloatOp::create(builder, a, b);
  return IntegerOp::create(builder, a, b);
}

inline constexpr auto add = applyByType<mlir::arith::AddFOp, mlir::arith::AddIOp>;
inline constexpr auto subtract = applyByType<mlir::arith::SubFOp, mlir::arith::SubIOp>;
inline constexpr auto multiply = applyByType<mlir::arith::MulFOp, mlir::arith::MulIOp>;

/// Widens a factor as its `cast` does, but only as far as `element`.
inline mlir::Value widenFactor(KernelBuilder &builder, mlir::Value factor, mlir::Operation *cast,
                               mlir::Type element) {
  if (mlir::getElementTypeOrSelf(factor) == element)
    return factor;
  auto vector = llvm::dyn_cast<mlir::VectorType>(factor.getType());
  mlir::Type wide = vector ? vector.clone(element) : element;
  return builder.OpBuilder::create(builder.getLoc(), cast->getName().getIdentifier(), factor, wide)
      ->getResult(0);
}

} // namespace ingot::codegen
