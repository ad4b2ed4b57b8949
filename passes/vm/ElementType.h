#pragma once

#include "runtime/format/Module.fbs.h"

#include "mlir/IR/BuiltinTypes.h"

#include <optional>

namespace ingot::vm {

/// The module file's name for the elements of an argument or result, if it has one.
inline std::optional<format::ElementType> encodeElementType(mlir::Type type,
                                                            bool isUnsigned = false) {
  using enum format::ElementType;
  isUnsigned |= type.isUnsignedInteger();
  if (type.isInteger(1))
    return Bool;
  if (type.isInteger(8))
    return isUnsigned ? U8 : I8;
  if (type.isInteger(16))
    return isUnsigned ? U16 : I16;
  if (type.isInteger(32))
    return isUnsigned ? U32 : I32;
  if (type.isInteger(64) || type.isIndex())
    return isUnsigned ? U64 : I64;
  if (type.isF16() || type.isBF16())
    return type.isF16() ? F16 : BF16;
  if (type.isF32() || type.isF64())
    return type.isF32() ? F32 : F64;
  return std::nullopt;
}

} // namespace ingot::vm
