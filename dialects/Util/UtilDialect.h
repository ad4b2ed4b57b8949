#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Dialect.h"

#include "dialects/Util/UtilDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/Util/UtilAttrs.h.inc"

namespace ingot::util {

/// Attributes on the arguments and results of public functions.
inline constexpr llvm::StringLiteral kNameAttr = "ingot.name";
inline constexpr llvm::StringLiteral kDimsAttr = "ingot.dims";
inline constexpr llvm::StringLiteral kUnsignedAttr = "ingot.unsigned";
inline constexpr llvm::StringLiteral kAffinityAttr = "ingot.affinity";

} // namespace ingot::util
