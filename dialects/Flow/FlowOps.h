#pragma once

#include "dialects/Flow/FlowDialect.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#define GET_OP_CLASSES
#include "dialects/Flow/FlowOps.h.inc"

namespace ingot::flow {

/// The dynamic dimensions of `tensor`, or nothing if no flow op states them.
std::optional<mlir::ValueRange> findDynamicDims(mlir::Value tensor);

/// The dynamic dimensions of a tensor that a verified flow program dispatches on, reads, transfers,
/// stores, yields or returns. Only `flow.tensor.reshape` and `tensor.dim` take other tensors.
inline mlir::ValueRange getDynamicDims(mlir::Value tensor) {
  return findDynamicDims(tensor).value_or(mlir::ValueRange());
}

/// The bytes of a tensor of this type, encoding included, over the product of its dynamic
/// dimensions.
int64_t getStaticStorageBytes(mlir::RankedTensorType type);

/// Computes the bytes of a tensor of this type and these dynamic dimensions.
mlir::Value buildStorageBytes(mlir::OpBuilder &builder, mlir::Location loc,
                              mlir::RankedTensorType type, mlir::ValueRange dynamicDims);

} // namespace ingot::flow
