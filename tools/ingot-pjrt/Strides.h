// Arrays in host memory that need not be row-major.
#pragma once

#include "tools/ingot-pjrt/Table.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace ingot::pjrt {

/// In bytes, one for each dimension.
using Strides = std::vector<int64_t>;

struct Extents {
  std::span<const int64_t> shape;
  size_t elementSize;

  Strides getRowMajor() const;
  /// Null means row-major.
  StatusOr<Strides> getStrides(const abi::Layout *layout) const;
  /// The bytes from the lowest element to the end of the highest.
  size_t getSpan(const Strides &strides) const;
  bool isRowMajor(const Strides &strides) const;

  /// Both addresses are those of the first element.
  void copy(const std::byte *source, const Strides &sourceStrides, std::byte *target,
            const Strides &targetStrides) const;
};

} // namespace ingot::pjrt
