// The instructions with which a CPU sums several narrow products in each lane. A target lists them
// in its `dots` property, as in "si16.si16,ui8.si8".
#pragma once

#include "dialects/HAL/HALDialect.h"
#include "passes/structure/Contraction.h"

namespace ingot {

struct Dot {
  /// The types of the factors. Integers state their signedness.
  mlir::Type lhs, rhs;

  /// How many consecutive products it sums.
  int64_t getGroup() const { return 32 / lhs.getIntOrFloatBitWidth(); }
  /// The type in which kernels keep the factors.
  mlir::Type getStorageType() const;
  bool isSupportedBy(hal::TargetAttr target) const;
};

/// The target's instruction for `group` products of a contraction.
std::optional<Dot> findDot(hal::TargetAttr target, const Contraction &contraction, int64_t group);

/// The one that suits how the right operand is packed, or the widest if it is not.
std::optional<Dot> chooseDot(hal::TargetAttr target, const Contraction &contraction);

/// The group in which a target keeps the depth of a weight whose encoding allows at most `most`.
int64_t getPanelGroup(hal::TargetAttr target, mlir::Type storedType, int64_t most);

} // namespace ingot
