// A module file holds, in little-endian order:
//
//   Preamble
//   a FlatBuffer whose root is `Module` (Module.fbs): signatures, bytecode and executables
//   zeros, up to a multiple of `constantAlignment`
//   the constants
//   the `checksum` of the constants, in 8 unaligned bytes
//
// The last checksum trails its data so that a module can be written in one pass, to a pipe too.
#pragma once

// As a header-only library, so that the runtime needs nothing but the C and C++ runtimes.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace ingot::format {

/// The line ending and the high bit expose a transfer that treated the file as text.
inline constexpr std::array<char, 8> magic = {'\x89', 'I', 'N', 'G', 'O', 'T', '\r', '\n'};
inline constexpr uint64_t version = 2;
inline constexpr uint64_t constantAlignment = 64;

inline uint64_t checksum(const void *data, size_t size) { return XXH3_64bits(data, size); }

struct Preamble {
  std::array<char, 8> magic;
  uint64_t version;
  /// Of the FlatBuffer.
  uint64_t headerSize;
  uint64_t headerChecksum;
  uint64_t constantsSize;
  std::array<uint64_t, 3> reserved;

  /// What `headerChecksum` must be. It covers the other fields too.
  uint64_t computeChecksum(const void *header) const {
    Preamble others = *this;
    others.headerChecksum = 0;
    return XXH3_64bits_withSeed(header, headerSize, checksum(&others, sizeof(others)));
  }
  uint64_t getConstantsOffset() const {
    return (sizeof(Preamble) + headerSize + constantAlignment - 1) & ~(constantAlignment - 1);
  }
  uint64_t getFileSize() const { return getConstantsOffset() + constantsSize + sizeof(uint64_t); }
};
static_assert(sizeof(Preamble) == 64);

} // namespace ingot::format
