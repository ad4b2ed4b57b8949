// What an executable format implements to run on the host's own cores. The formats are listed in
// drivers/local/LocalDevice.cpp.
#pragma once

#include "runtime/base/Status.h"
#include "runtime/hal/Executable.h"

#include <cstddef>
#include <cstdint>
#include <span>

namespace ingot::runtime {

/// What all workgroups of a dispatch share. The counts match the export's.
struct LocalDispatch {
  uint32_t ordinal;
  std::span<void *const> bindings;
  /// In bytes, one for each binding.
  std::span<const uint64_t> bindingLengths;
  std::span<const int64_t> scalars;
};

class LocalExecutable : public Executable {
public:
  /// Runs workgroups [begin, end). Called on many threads at once, each with its own `scratch`,
  /// which is 64-byte aligned. A failure ends the dispatch and reaches its fence.
  virtual Status run(const LocalDispatch &dispatch, std::span<std::byte> scratch, int64_t begin,
                     int64_t end) const = 0;

protected:
  using Executable::Executable;
};

} // namespace ingot::runtime
