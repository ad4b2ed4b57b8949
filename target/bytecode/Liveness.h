#pragma once

#include "dialects/VM/VMOps.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SmallVector.h"

#include <utility>

namespace ingot::vm {

/// Which values are live across which edges. Constants, which are live everywhere, are left out.
///
/// Each value is followed back from its uses, so the cost is the total size of the live ranges.
/// Upstream's analysis would carry every constant through every block, and its sets have no order.
class Liveness {
public:
  explicit Liveness(FuncOp function);

  /// In the order of their definitions.
  llvm::ArrayRef<mlir::Value> getLiveOut(mlir::Block *block) const;
  bool isLiveIn(mlir::Value value, mlir::Block *block) const {
    return liveIn.contains({value, block});
  }
  bool isLiveOut(mlir::Value value, mlir::Block *block) const;

private:
  void follow(mlir::Value value);

  llvm::DenseSet<std::pair<mlir::Value, mlir::Block *>> liveIn;
  llvm::DenseMap<mlir::Block *, llvm::SmallVector<mlir::Value>> liveOut;
};

} // namespace ingot::vm
