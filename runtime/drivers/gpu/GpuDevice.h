#pragma once

#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/drivers/gpu/Gpu.h"
#include "runtime/hal/Buffer.h"
#include "runtime/hal/Device.h"

namespace ingot::runtime {

/// A device with streams and a memory cache of its own. Those on one GPU can use each other's
/// buffers and executables.
StatusOr<Ref<Device>> openGpuDevice(Gpu &gpu);

/// Grows whenever any GPU's memory goes back to its library.
uint64_t countGpuFrees();

/// Where a range of any device's buffer starts.
Gpu::Place placeOf(const BufferRange &range);

} // namespace ingot::runtime
