// Anonymous memory from the operating system.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ingot::runtime {

inline constexpr uint64_t hugePageSize = uint64_t{2} << 20;

/// Returns `size` page-aligned bytes, on transparent huge pages where whole ones fit, or null.
/// `size` must be positive.
std::byte *allocatePages(uint64_t size);
void freePages(std::byte *address, uint64_t size);
/// Whether the process's limits leave room for `size` more bytes.
bool canAllocatePages(uint64_t size);

/// Returns `size` bytes aligned to a cache line, or null. Large blocks come from `allocatePages`.
std::byte *allocateAligned(uint64_t size);
void freeAligned(std::byte *address, uint64_t size);

} // namespace ingot::runtime
