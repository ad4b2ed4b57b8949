// Helpers for passes over host programs: functions and initializers.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace ingot {

llvm::SmallVector<mlir::Operation *> getPrograms(mlir::ModuleOp module);

/// The blocks of a program that run on the host, outer ones first.
llvm::SmallVector<mlir::Block *> getHostBlocks(mlir::Operation *program);

/// The ops of those blocks, each after the ops whose results it uses.
llvm::SmallVector<mlir::Operation *> getHostOps(mlir::Operation *program);

/// Erases unused ops that have no effect, and those that only they used, in one sweep. The
/// canonicalizer would also rewrite the live ones, out of the forms that these passes rely on.
void eraseDeadOps(mlir::Operation *root);

/// The names of the model's nodes in a location, without repeats.
llvm::SmallVector<mlir::StringAttr> getNodeNames(mlir::Location loc);

/// "node 'name'" or "the op on line 3", to start a message with.
std::string describe(mlir::Location loc);

/// Replaces the braces in `text`, so that a check's message does not read them as placeholders.
std::string escapePlaceholders(std::string text);

} // namespace ingot
