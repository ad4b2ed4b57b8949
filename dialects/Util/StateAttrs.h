// The attributes that describe what outlives a call.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace ingot::util {

/// On an argument of a public function: the call may write over it, and keep or return its memory.
inline constexpr llvm::StringLiteral kDonatedAttr = "ingot.donated";

/// On an argument that `--carry` is about to turn into a global: its initial value, or a unit.
inline constexpr llvm::StringLiteral kCarriedAttr = "ingot.carried";

/// On a global: the axis along which it keeps spare room, to be appended to in place.
inline constexpr llvm::StringLiteral kAppendAxisAttr = "ingot.append_axis";

/// On a function, until the stream phase: it updates existing elements of a global in place.
inline constexpr llvm::StringLiteral kOverwrittenAttr = "ingot.overwritten";

/// On the module, from the stream phase on: a dictionary for each mutable global, with the
/// attributes that an argument has, `kAppendAxisAttr` and `kTypeAttr`.
inline constexpr llvm::StringLiteral kStateAttr = "ingot.state";
inline constexpr llvm::StringLiteral kTypeAttr = "ingot.type";

} // namespace ingot::util
