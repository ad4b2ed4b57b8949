// How a kernel reports a failed check.
#pragma once

#include <array>
#include <cstdint>

namespace ingot::format {

/// A kernel with checks takes one more binding after its results, with a record for each check.
/// Records start as zeros, in memory that the host can read without a copy, and only a failed check
/// writes to its record. Threads that fail at once race, and any of their values may remain.
struct ErrorRecord {
  int64_t hasFailed;
  /// What `{0}`, `{1}` and `{2}` stand for in the check's message.
  std::array<int64_t, 3> values;
};

inline constexpr int64_t errorRecordWords = sizeof(ErrorRecord) / sizeof(int64_t);

} // namespace ingot::format
