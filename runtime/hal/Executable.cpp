#include "runtime/hal/Executable.h"

#include "runtime/hal/Formula.h"

#include <utility>

namespace ingot::runtime {

Executable::Executable(ExecutableSpec spec)
    : source(std::move(spec)), profiles(source.exports.size()) {}

void Executable::setProfiling(bool enabled) {
  if (enabled) {
    for (Profile &profile : profiles) {
      profile.calls = 0;
      profile.nanoseconds = 0;
      profile.operations = 0;
      profile.bytes = 0;
    }
  }
  profiling = enabled;
}

void Executable::recordDispatch(uint32_t ordinal, std::span<const int64_t> scalars,
                                std::chrono::nanoseconds duration) {
  Profile &profile = profiles[ordinal];
  ++profile.calls;
  profile.nanoseconds += duration.count();
  profile.operations += evaluateFormula(source.exports[ordinal].operations, scalars);
  profile.bytes += evaluateFormula(source.exports[ordinal].bytes, scalars);
}

} // namespace ingot::runtime
