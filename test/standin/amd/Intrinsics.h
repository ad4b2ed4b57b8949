#pragma once

#include "test/standin/engine/Intrinsic.h"

#include <vector>

namespace ingot::standin::amd {

/// Positions, barriers and cross-lane operations.
std::vector<Intrinsic> getLaneIntrinsics();
/// The instructions that the device libraries build their functions from.
std::vector<Intrinsic> getMathIntrinsics();
std::vector<Intrinsic> getMatrixIntrinsics();

} // namespace ingot::standin::amd
