#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

namespace ingot::fuzz {

inline std::span<const std::byte> asBytes(const uint8_t *data, size_t size) {
  return std::as_bytes(std::span(data, size));
}

/// Makes a broken promise a finding.
inline void require(bool holds, const char *promise) {
  if (holds)
    return;
  std::fprintf(stderr, "broken: %s\n", promise);
  std::abort();
}

} // namespace ingot::fuzz
