#pragma once

#include "target/gpu/SimtLowering.h"

#include "mlir/Dialect/AMDGPU/Utils/Chipset.h"

namespace ingot::rocm {

void addSimtPatterns(target::SimtPatterns patterns, mlir::amdgpu::Chipset chip);

} // namespace ingot::rocm
