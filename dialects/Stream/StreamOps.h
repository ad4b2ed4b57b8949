#pragma once

#include "dialects/Stream/StreamDialect.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#define GET_OP_CLASSES
#include "dialects/Stream/StreamOps.h.inc"

namespace ingot::stream {

/// Whether `op` is a value op that runs on a device, and so belongs in a submission.
inline bool isDeviceWork(mlir::Operation *op) {
  return llvm::isa<DispatchOp, CloneOp, CollectOp, EmptyOp>(op);
}

/// Whether `op` is a command that writes memory. The last of its operands is among what it writes.
inline bool isCommand(mlir::Operation *op) {
  return llvm::isa<CommandDispatchOp, CommandCopyOp, CommandCollectOp>(op);
}

/// Whether `op` is a value op or a command that moves bytes between devices.
bool isTransfer(mlir::Operation *op);

/// The resources that a value op or a command reads.
mlir::OperandRange getInputs(mlir::Operation *op);

/// The size that `resource` was defined with, or null if its definition does not say.
mlir::Value getStatedSize(mlir::Value resource);

} // namespace ingot::stream
