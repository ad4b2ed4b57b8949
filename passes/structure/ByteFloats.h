// Floats of eight bits. A tensor holds their bit patterns as i8. The types themselves appear only
// in the body of a contraction for GPUs that multiply them, as a bitcast and then an extension.
#pragma once

#include "dialects/HAL/HALDialect.h"

#include <optional>

namespace ingot {

bool multipliesByteFloats(hal::TargetAttr target, mlir::Type format);

struct ByteFloat {
  /// Recognises an f32 in a generic's body that is the value of an argument's bit pattern, however
  /// that is spelled.
  static std::optional<ByteFloat> match(mlir::Value number);

  mlir::Value code;
  mlir::FloatType format;
};

} // namespace ingot
