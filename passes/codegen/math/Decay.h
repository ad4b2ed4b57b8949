#pragma once

#include "llvm/ADT/StringRef.h"

namespace ingot::codegen {

/// Marks a `math.exp` of f32 that makes the weight of a term in a sum whose largest
/// weight is 1. Its argument is NaN or not positive, and its error need only be small beside 1.
/// The attribute is an integer `shift`, and the result is divided by `2^shift` at no cost.
inline constexpr llvm::StringLiteral kDecayAttr = "codegen.decay";

} // namespace ingot::codegen
