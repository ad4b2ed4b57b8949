// The descriptors that a kernel takes after its other arguments.
#pragma once

#include "runtime/drivers/gpu/Gpu.h"

#include <cstdint>
#include <vector>

namespace ingot::runtime {

Status checkDescriptors(const ExportInfo &kernel);

/// The size of all the kernel's arguments.
uint64_t countArgumentBytes(const ExportInfo &kernel);

/// `arguments` starts with the bindings' addresses and the scalars.
Status appendDescriptors(Gpu &gpu, const ExportInfo &kernel, std::vector<uint64_t> &arguments);

} // namespace ingot::runtime
