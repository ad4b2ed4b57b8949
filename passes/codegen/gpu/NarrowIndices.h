// A GPU's registers have 32 bits, so 64-bit indices cost twice the room and several times the work.
#pragma once

#include "passes/codegen/common/Draft.h"

namespace ingot::codegen {

/// The values that must not be negative for 32 bits to hold every index in `draft`, less those
/// that provably are not. Nothing if 32 bits may never do.
std::optional<llvm::SmallVector<Polynomial>> findNarrowIndexSlacks(Draft &draft);

} // namespace ingot::codegen
