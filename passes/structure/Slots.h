// One view of the three structured ops that host code uses: scf.for, scf.while and scf.if.
#pragma once

#include "mlir/IR/Operation.h"
#include "llvm/ADT/SmallVector.h"

namespace ingot {

/// One position through which a structured op passes a value: each of `values` is, at run time,
/// one of `sources`. The first source is defined before any of the values is used.
struct Slot {
  llvm::SmallVector<mlir::OpOperand *, 2> sources;
  llvm::SmallVector<mlir::Value, 2> values;
};

bool isControlFlow(mlir::Operation *op);

/// Empty for an op that is not control flow.
llvm::SmallVector<Slot> getSlots(mlir::Operation *op);

/// The slots of all ops inside `root` that carry a `T`.
template <typename T>
llvm::SmallVector<Slot> collectSlots(mlir::Operation *root) {
  llvm::SmallVector<Slot> slots;
  root->walk<mlir::WalkOrder::PreOrder>([&](mlir::Operation *op) {
    for (Slot &slot : getSlots(op))
      if (llvm::isa<T>(slot.values.front().getType()))
        slots.push_back(std::move(slot));
  });
  return slots;
}

} // namespace ingot
