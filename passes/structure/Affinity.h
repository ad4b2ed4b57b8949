// Which device an op, argument, result or global is on. Without an affinity, that is the default.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/GlobPattern.h"

namespace ingot {

/// The name of a `hal.device`.
using Device = mlir::FlatSymbolRefAttr;

/// The declared devices, starting with the default.
llvm::SmallVector<Device> getDevices(mlir::ModuleOp module);

/// Both work on ops of any dialect, and null stands for no affinity.
Device getAffinity(mlir::Operation *op);
void setAffinity(mlir::Operation *op, Device device);

/// Reports the first place where the module names a device that it does not declare.
mlir::LogicalResult verifyAffinities(mlir::ModuleOp module);

/// What `--place` says, kept on the module until placement, as `[["glob", @device], ...]`.
inline constexpr llvm::StringLiteral kNodeRulesAttr = "ingot.place";

struct NodeRule {
  llvm::StringRef text;
  llvm::GlobPattern glob;
  Device device;

  /// Whether it matches one of the model's nodes that `loc` names.
  bool matches(mlir::Location loc) const;
};

mlir::FailureOr<llvm::SmallVector<NodeRule>> getNodeRules(mlir::ModuleOp module);

} // namespace ingot
