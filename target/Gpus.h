#pragma once

#include "target/Table.h"

#include <vector>

namespace ingot::target {

/// The table's rows of the `rocm` and `cuda` families.
std::vector<Target> listGpus();

} // namespace ingot::target
