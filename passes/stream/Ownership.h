#pragma once

#include "mlir/IR/Operation.h"
#include "passes/stream/ControlFlow.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

namespace ingot::stream {

/// Decides which uses in a function may take over a resource's memory.
///
/// A value is owned when it is the only way to reach its memory. Device work makes owned values.
/// Arguments that are not donated, constants, and globals that the function only reads are
/// borrowed. A control flow slot is owned when every source hands it an owned value, or is made to
/// by a copy.
class Ownership {
public:
  explicit Ownership(mlir::Operation *function);

  /// Whether the value is owned and nothing can read it after this use.
  bool canConsume(mlir::OpOperand &use) const;

  /// The sources of owned slots, each of which has to consume its value or a copy.
  llvm::SmallVector<mlir::OpOperand *> getCarryingUses() const;

private:
  bool isOwned(mlir::Value value) const;
  llvm::SmallVector<bool> findDemandedSlots() const;
  bool isWrittenOver(mlir::OpOperand &use) const;

  bool isInitializer;
  llvm::SmallVector<Slot> slots;
  llvm::SmallVector<bool> isSlotOwned;
  llvm::DenseMap<mlir::Value, unsigned> slotOfValue;
  /// Values that a borrowed slot may still refer to after their last use.
  llvm::DenseSet<mlir::Value> lent;
  llvm::DenseSet<mlir::Attribute> storedGlobals;
};

} // namespace ingot::stream
