#pragma once

#include "runtime/base/Status.h"
#include "runtime/format/Module.fbs.h"
#include "runtime/hal/Tensor.h"

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace ingot::runtime {

/// What a function's arguments must be. The compiled code relies on all of it.
class Signature {
public:
  explicit Signature(const format::EntryPoint &entryPoint);

  const format::EntryPoint &entryPoint() const { return *entry; }

  Status checkCounts(size_t arguments, size_t results) const;
  /// Checks types, ranks, static dimensions, and that dimensions of one name are equal.
  Status check(std::span<Tensor *const> arguments) const;

private:
  struct Axis {
    uint32_t argument;
    uint32_t index;
  };
  struct Equality {
    Axis first;
    Axis other;
  };

  /// "input 'mask'", or "input 1" if it has no name.
  std::string describe(uint32_t argument) const;
  Status checkOne(uint32_t argument, const Tensor &tensor) const;

  const format::EntryPoint *entry;
  std::vector<Equality> equalities;
};

} // namespace ingot::runtime
