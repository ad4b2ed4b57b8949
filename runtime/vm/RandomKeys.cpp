#include "runtime/vm/RandomKeys.h"

#include "runtime/format/FileLayout.h"

#include <array>
#include <random>

namespace ingot::runtime::vm {

uint64_t RandomKeys::drawKey(uint64_t stream, std::optional<uint64_t> streamSeed) {
  if (!seed) {
    std::random_device entropy;
    seed = std::uniform_int_distribution<uint64_t>()(entropy);
  }
  std::array<uint64_t, 3> words = {streamSeed.value_or(*seed), streamSeed ? 0 : stream,
                                   keyCounts[stream]++};
  return format::checksum(words.data(), sizeof(words));
}

} // namespace ingot::runtime::vm
