#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/SymbolTable.h"

namespace ingot::global {

/// Finds the values of a program that are the same in every call.
class Constants {
public:
  Constants(mlir::Operation *program, const mlir::SymbolTable &symbols);

  bool contains(mlir::Value value) const { return sourceBytes.contains(value); }
  /// Whether a constant comes from positions and numbers alone, and from no stored tensor.
  bool isComputed(mlir::Value value) const { return sourceBytes.at(value) == 0; }
  /// Whether a constant tensor takes at most `growth` times the memory of the stored constants that
  /// it comes from, or too little to matter.
  bool isWorthStoring(mlir::Value tensor, int64_t growth) const;

private:
  llvm::DenseMap<mlir::Value, int64_t> sourceBytes;
};

/// The constant that fills `tensor`, or null.
mlir::TypedAttr findFill(mlir::Value tensor);

} // namespace ingot::global
