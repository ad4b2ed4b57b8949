#pragma once

#include "dialects/Util/UtilOps.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVector.h"

namespace ingot::hal {

/// The types that stand for `type` after lowering. A resource becomes a buffer, an offset and a
/// length, and a timepoint a fence.
llvm::SmallVector<mlir::Type, 3> lowerType(mlir::Type type);

/// Spreads each global of a stream type over globals of the types that stand for it. The offset and
/// length of an immutable one are usually constants, and then need none.
class GlobalLayout {
public:
  explicit GlobalLayout(mlir::ModuleOp module) : symbols(module) {}

  void store(mlir::OpBuilder &builder, util::GlobalStoreOp op, mlir::ValueRange parts);
  llvm::SmallVector<mlir::Value, 3> load(mlir::OpBuilder &builder, util::GlobalLoadOp op);

private:
  /// For each part, a reference to its global or its constant value.
  using Parts = llvm::SmallVector<mlir::Attribute, 3>;

  const Parts &getParts(mlir::FlatSymbolRefAttr name, mlir::ValueRange stored);

  mlir::SymbolTable symbols;
  llvm::DenseMap<mlir::Attribute, Parts> layouts;
};

} // namespace ingot::hal
