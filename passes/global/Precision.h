// Decides where an f32 program may keep a narrower float.
#pragma once

#include "mlir/IR/SymbolTable.h"
#include "passes/shapes/ShapeAnalysis.h"
#include "passes/structure/DeviceTargets.h"

namespace ingot::global {

/// The reads by generics that should take their elements rounded to `narrow`: the operands of
/// contractions, and whatever else crosses from one kernel to another and can bear it. Attention
/// rounds for itself, so its contractions are only marked.
llvm::SmallVector<mlir::OpOperand *> findNarrowReads(mlir::Operation *program,
                                                     mlir::FloatType narrow, ShapeAnalysis &shapes,
                                                     const mlir::SymbolTable &symbols,
                                                     const DeviceTargets &devices);

/// Whether `op` is a view that can just as well move narrow elements.
bool passesElementsOn(mlir::Operation *op);

} // namespace ingot::global
