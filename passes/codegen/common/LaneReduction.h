#pragma once

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "passes/codegen/common/KernelBuilder.h"

namespace ingot::codegen {

/// `value` itself if it is a scalar, or else the combination of its lanes.
inline mlir::Value reduceLanes(KernelBuilder &builder, mlir::vector::CombiningKind kind,
                               mlir::Value value) {
  if (!llvm::isa<mlir::VectorType>(value.getType()))
    return value;
  return mlir::vector::ReductionOp::create(builder, kind, value);
}

} // namespace ingot::codegen
