#pragma once

#include "dialects/HAL/HALDialect.h"
#include "passes/structure/Affinity.h"

namespace ingot {

inline bool isGpu(hal::TargetAttr target) { return target.getInteger("subgroup_size") != 0; }

/// The targets that the ops of a module will be compiled for, once they are placed.
class DeviceTargets {
public:
  explicit DeviceTargets(mlir::ModuleOp module);

  /// There are none if the module declares no device.
  llvm::ArrayRef<hal::TargetAttr> getTargets(mlir::Operation *op) const;

private:
  /// Null stands for the default device.
  llvm::DenseMap<mlir::Attribute, llvm::SmallVector<hal::TargetAttr>> targets;
};

} // namespace ingot
