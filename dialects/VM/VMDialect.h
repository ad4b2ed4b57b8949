#pragma once

#include "mlir/IR/Dialect.h"
#include "mlir/IR/Types.h"

#include "dialects/VM/VMDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/VM/VMTypes.h.inc"

namespace ingot::vm {

/// Whether `type` is a vector that one instruction can work on.
bool isStrip(mlir::Type type);

/// The length of a strip, or 0 for any other type.
unsigned getLanes(mlir::Type type);

/// The letter that stands for `type` in a signature: lower-case for strips and references,
/// upper-case for scalars, and 0 when the machine has no such type.
char getLetter(mlir::Type type);

} // namespace ingot::vm
