#pragma once

#include "test/standin/engine/Intrinsic.h"

#include <vector>

namespace ingot::standin::nvidia {

/// Positions, barriers, shuffles and approximate math.
std::vector<Intrinsic> getScalarIntrinsics();
/// Matrix products, and the loads and copies that feed them.
std::vector<Intrinsic> getMatrixIntrinsics();

} // namespace ingot::standin::nvidia
