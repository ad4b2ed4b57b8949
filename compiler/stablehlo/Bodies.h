// Recognises the bodies of reductions and the like for which there are fast kernels.
#pragma once

#include "compiler/stablehlo/Attributes.h"

namespace ingot::stablehlo {

Comparison readComparison(mlir::Operation &compare);

/// Whether `body` has an op, other than a constant, whose results are unused. Such an op may have a
/// side effect, so a pattern that only follows the returned values must not match `body`.
bool hasUnusedOps(mlir::Block &body);

/// The op that defines `value`, if it is StableHLO's `name` on this many operands and has no
/// unknown attribute; else null.
mlir::Operation *matchOp(mlir::Value value, llvm::StringRef name, unsigned operandCount);

/// What a small body returns, such as "add(0,1)" or "LT(1,0)", where numbers are its arguments.
std::string spell(mlir::Block &body);

/// The combiner that a body applies to its two arguments, or null.
const Combiner *matchCombiner(mlir::Block &body);

} // namespace ingot::stablehlo
