#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Dialect.h"

#include "dialects/HAL/HALDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/HAL/HALAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/HAL/HALTypes.h.inc"

namespace ingot::hal {

/// On a public function: its type in tensors, which callers are checked against.
inline constexpr llvm::StringLiteral kSignatureAttr = "hal.signature";

} // namespace ingot::hal
