// StableHLO before it is parsed.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace ingot::stablehlo {

/// Whether MLIR text has an op of StableHLO or CHLO in generic form, or says that JAX wrote it.
bool isGenericForm(llvm::StringRef text);
/// Whether MLIR text or bytecode is StableHLO in a form that cannot be parsed.
bool isOtherForm(llvm::StringRef bytes);

/// Newer versions of MLIR, such as JAX's, print a byte for each element of a large boolean
/// constant. This gives it the bit that ours expects.
std::string packBooleans(llvm::StringRef text);

} // namespace ingot::stablehlo
