#include "runtime/base/Shape.h"

#include "runtime/format/Limits.h"

#include <algorithm>

namespace ingot::runtime {

Status checkRank(size_t rank) {
  if (rank > format::highestRank)
    return invalidArgument("the highest rank is ", format::highestRank,
                           ", and a shape has more dimensions");
  return {};
}

StatusOr<uint64_t> denseByteSize(ElementType type, Shape shape) {
  INGOT_TRY(checkRank(shape.size()));
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; }))
    return invalidArgument(spellType(type, shape), " has a negative dimension");
  if (std::ranges::find(shape, 0) != shape.end())
    return uint64_t{0};
  auto bytes = static_cast<int64_t>(sizeOf(type));
  for (int64_t extent : shape)
    if (__builtin_mul_overflow(bytes, extent, &bytes))
      return invalidArgument(spellType(type, shape), " is too large: its size overflows 63 bits");
  return static_cast<uint64_t>(bytes);
}

std::string spellType(ElementType type, Shape shape) {
  return concat(join(shape, "x"), shape.empty() ? "" : "x", nameOf(type));
}

} // namespace ingot::runtime
