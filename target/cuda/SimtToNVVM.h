#pragma once

#include "target/gpu/SimtLowering.h"

namespace ingot::cuda {

/// The ops that every NVIDIA target has. They become intrinsics. Unless `fastFp8` is set, fp8
/// operands are widened to f16 and multiplied as such.
void addAmperePatterns(target::SimtPatterns patterns, bool fastFp8);

/// Team products, bulk copies, signals and clusters. They become inline PTX. A function must first
/// be given a pointer to each of its descriptors.
void addHopperPatterns(target::SimtPatterns patterns);
void addDescriptorArguments(mlir::ModuleOp module);

} // namespace ingot::cuda
