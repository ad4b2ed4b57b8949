#pragma once

#include "runtime/base/ElementType.h"
#include "runtime/base/Shape.h"
#include "runtime/base/Status.h"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace ingot::runtime {

/// A dense, row-major array on its way between a file and a tensor.
struct Array {
  static StatusOr<Array> zeros(ElementType type, Shape shape);

  size_t elementCount() const { return data.size() / sizeOf(type); }
  std::byte *element(size_t index) { return &data[index * sizeOf(type)]; }
  const std::byte *element(size_t index) const { return &data[index * sizeOf(type)]; }

  /// Makes every true element of a Bool array 1, as kernels assume.
  void normalizeBools();

  ElementType type;
  std::vector<int64_t> shape;
  std::vector<std::byte> data;
};

} // namespace ingot::runtime
