#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/Value.h"

#include "dialects/Stream/StreamDialect.h.inc"
#include "dialects/Stream/StreamEnums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/Stream/StreamTypes.h.inc"

namespace ingot::stream {

inline bool isResource(mlir::Value value) { return llvm::isa<ResourceType>(value.getType()); }

inline mlir::FlatSymbolRefAttr getDevice(mlir::Value resource) {
  return llvm::cast<ResourceType>(resource.getType()).getDevice();
}

} // namespace ingot::stream
