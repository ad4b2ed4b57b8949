// Rounds f32 weights to f16 or bf16, far faster than APFloat does.
#pragma once

#include "mlir/IR/BuiltinTypes.h"

#include <cstdint>
#include <vector>

namespace ingot::util {

/// The least magnitude that rounds to an infinite f16.
inline constexpr float kF16OverflowThreshold = 65520;

/// The bytes of `floats` rounded to nearest even. They need not be aligned.
std::vector<char> roundFloats(llvm::ArrayRef<char> floats, mlir::FloatType narrow);

/// Whether rounding leaves every finite one of `floats` finite.
bool staysFinite(llvm::ArrayRef<char> floats, mlir::FloatType narrow);

/// Whether rounding leaves more than 1/16 of the nonzero `floats` with under 7 significant bits.
/// Any trained matrix has a few such elements, whose error is negligible beside the rest.
bool underflows(llvm::ArrayRef<char> floats, mlir::FloatType narrow);

} // namespace ingot::util
