// A model's element types. An importer tells unsigned integers apart, as `ui8` and so on, and knows
// the narrow types; the IR that it emits has their storage types.
#pragma once

#include "mlir/IR/BuiltinTypes.h"

#include <cstdint>

namespace ingot::importer {

/// Whether the type is one of those in NarrowTypes.h.
bool isNarrow(mlir::Type type);

/// The signless type, or i8 for a narrow one.
mlir::Type getStorageType(mlir::Type type);

/// Whether converting between the two leaves the stored bits as they are.
bool haveSameBits(mlir::Type a, mlir::Type b);

/// f32 for the narrower floats, which are too coarse for sums and formulas; otherwise `type`.
mlir::Type getComputeType(mlir::Type type);

inline bool isBool(mlir::Type type) { return type.isInteger(1); }
inline bool isUnsigned(mlir::Type type) { return type.isUnsignedInteger() || isBool(type); }
/// Whether a caller sees the stored bits as an unsigned integer.
inline bool crossesAsUnsigned(mlir::Type type) {
  return type.isUnsignedInteger() || (isNarrow(type) && type.isFloat());
}
inline int64_t getByteWidth(mlir::Type type) { return (type.getIntOrFloatBitWidth() + 7) / 8; }

} // namespace ingot::importer
