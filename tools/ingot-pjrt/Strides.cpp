#include "tools/ingot-pjrt/Strides.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>

namespace ingot::pjrt {

static bool isEmpty(std::span<const int64_t> shape) { return std::ranges::count(shape, 0) != 0; }

Strides Extents::getRowMajor() const {
  Strides strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(),
                      static_cast<int64_t>(elementSize), std::multiplies());
  return strides;
}

StatusOr<Strides> Extents::getStrides(const abi::Layout *layout) const {
  if (!layout)
    return getRowMajor();
  if (layout->values.size != shape.size())
    return invalidArgument("the layout has ", countOf(layout->values.size, "dimension"),
                           ", but the array has ", shape.size());
  if (layout->kind == abi::Layout::Kind::Strides)
    return Strides(layout->values.begin(), layout->values.end());
  if (layout->tiles.size != 0)
    return invalidArgument("Ingot does not support tiled layouts in host memory");

  Strides strides(shape.size(), -1);
  auto next = static_cast<int64_t>(elementSize);
  for (int64_t dimension : layout->values) {
    if (static_cast<size_t>(dimension) >= shape.size() || strides[dimension] >= 0)
      return invalidArgument("the layout ", join(layout->values, ","),
                             " is not an order of the array's dimensions");
    strides[dimension] = next;
    next *= shape[dimension];
  }
  return strides;
}

size_t Extents::getSpan(const Strides &strides) const {
  size_t span = elementSize;
  for (size_t dimension = 0; dimension < shape.size(); ++dimension)
    span += (shape[dimension] - 1) * std::abs(strides[dimension]);
  return isEmpty(shape) ? 0 : span;
}

bool Extents::isRowMajor(const Strides &strides) const {
  Strides dense = getRowMajor();
  for (size_t dimension = 0; dimension < shape.size(); ++dimension)
    if (shape[dimension] != 1 && strides[dimension] != dense[dimension])
      return isEmpty(shape);
  return true;
}

/// With a `Size` other than 0 the compiler turns each copy into one move.
template <size_t Size>
static void copyRuns(const std::byte *source, int64_t sourceStride, std::byte *target,
                     int64_t targetStride, int64_t count, size_t size) {
  for (int64_t index = 0; index < count; ++index)
    std::memcpy(target + index * targetStride, source + index * sourceStride, Size ? Size : size);
}

void Extents::copy(const std::byte *source, const Strides &sourceStrides, std::byte *target,
                   const Strides &targetStrides) const {
  if (isEmpty(shape))
    return;
  // The last dimensions form one run for as long as both sides are contiguous.
  size_t rank = shape.size();
  auto run = static_cast<int64_t>(elementSize);
  for (; rank > 0 && sourceStrides[rank - 1] == run && targetStrides[rank - 1] == run; --rank)
    run *= shape[rank - 1];
  if (rank == 0) {
    std::memcpy(target, source, run);
    return;
  }

  size_t last = rank - 1;
  auto *copyRow = run == 1   ? copyRuns<1>
                  : run == 2 ? copyRuns<2>
                  : run == 4 ? copyRuns<4>
                  : run == 8 ? copyRuns<8>
                             : copyRuns<0>;
  std::vector<int64_t> index(last);
  for (;;) {
    auto getOffset = [&](const Strides &strides) {
      return std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
    };
    copyRow(source + getOffset(sourceStrides), sourceStrides[last],
            target + getOffset(targetStrides), targetStrides[last], shape[last], run);
    size_t dimension = last;
    for (; dimension > 0 && ++index[dimension - 1] == shape[dimension - 1]; --dimension)
      index[dimension - 1] = 0;
    if (dimension == 0)
      return;
  }
}

} // namespace ingot::pjrt
