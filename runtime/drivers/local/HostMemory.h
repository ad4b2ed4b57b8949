#pragma once

#include "runtime/base/Status.h"
#include "runtime/hal/CachingAllocator.h"

#include <cstddef>
#include <cstdint>
#include <span>

namespace ingot::runtime {

/// Gives 64-byte-aligned blocks, on transparent huge pages when they are large.
CachingAllocator::Source &hostMemory();

/// The calling thread's scratch memory, valid until its next request.
StatusOr<std::span<std::byte>> threadScratch(uint64_t size);

} // namespace ingot::runtime
