#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

namespace ingot::runtime::vm {

/// The state of a context's random operators. Their kernels hash a key and an element's index, so
/// the state is only a seed, and for each stream the number of keys that it has given.
class RandomKeys {
public:
  /// Sets the context's seed, and restarts every stream.
  void setSeed(uint64_t newSeed) {
    requestedSeed = newSeed;
    restart();
  }

  /// Without a requested seed, this also takes a new one from the system.
  void restart() {
    seed = requestedSeed;
    keyCounts.clear();
  }

  /// `streamSeed` is the seed that the model gives the stream, which overrides the context's.
  uint64_t drawKey(uint64_t stream, std::optional<uint64_t> streamSeed);

private:
  std::optional<uint64_t> requestedSeed;
  /// Taken from the system on first use, unless one was requested.
  std::optional<uint64_t> seed;
  std::unordered_map<uint64_t, uint64_t> keyCounts;
};

} // namespace ingot::runtime::vm
