// Changes what the structured ops of host code carry.
#pragma once

#include "mlir/IR/Operation.h"
#include "passes/structure/Slots.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

namespace ingot::stream {

/// Creates, before `op`, one like it with other operands and result types, and moves the regions.
mlir::Operation *rebuild(mlir::Operation *op, mlir::ValueRange operands, mlir::TypeRange types);

/// Replaces `op` by one that also carries `state`, and returns the state after it. `visit` gets
/// each block with the state at its start, and leaves there the state at its end.
llvm::SmallVector<mlir::Value>
carryThrough(mlir::Operation *op, mlir::ValueRange state,
             llvm::function_ref<void(mlir::Block &, llvm::MutableArrayRef<mlir::Value>)> visit);

} // namespace ingot::stream
