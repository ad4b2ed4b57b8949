#pragma once

#include "test/standin/engine/Memory.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace ingot::standin {

using Extents = std::array<uint32_t, 3>;

inline uint64_t getVolume(Extents extents) {
  return uint64_t{extents[0]} * extents[1] * extents[2];
}

/// The position of the `index`th point, with x varying fastest.
inline Extents delinearize(uint64_t index, Extents extents) {
  uint64_t row = index / extents[0];
  return {static_cast<uint32_t>(index % extents[0]), static_cast<uint32_t>(row % extents[1]),
          static_cast<uint32_t>(row / extents[1])};
}

struct Launch {
  Extents workgroups;
  Extents workgroupSize;
  unsigned waveSize;
  /// Whether floats of eight bits are of the kind that has no infinity and no -0.
  bool hasFnuzFloats = false;
  std::vector<std::byte> arguments;
  /// The GPU's table of allocations, indexed as `globalAddresses` says.
  const Region *memory = nullptr;
  uint64_t seed = 0;
};

/// How closely a kernel's host code watches its memory accesses.
enum class Tier {
  /// Quick to compile. Each access calls the engine, which checks bounds, alignment and races.
  Watched,
  /// Quick to run. Each access checks its bounds in line.
  Fast,
};

/// A kernel, compiled for the host.
struct HostCode {
  /// Runs the current lane.
  void (*entry)(const std::byte *arguments) = nullptr;
  /// The size of each LDS variable, and then a zero.
  const uint32_t *ldsSizes = nullptr;
};

} // namespace ingot::standin
