// The global memory that an executable lends to those of its kernels that ask for scratch. Its
// address follows a kernel's scalars. No two such kernels run at once.
#pragma once

#include <cstdint>

namespace ingot::format {

/// The most that a kernel may ask for.
inline constexpr int64_t kGpuScratchBytes = 16 << 20;
/// It starts with this many 32-bit counters, which a kernel finds zero and leaves zero.
inline constexpr int64_t kGpuCounters = 1024;

} // namespace ingot::format
