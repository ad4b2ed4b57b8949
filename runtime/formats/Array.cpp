#include "runtime/formats/Array.h"

#include <new>

namespace ingot::runtime {

StatusOr<Array> Array::zeros(ElementType type, Shape shape) {
  INGOT_TRY_ASSIGN(uint64_t size, denseByteSize(type, shape));
  try {
    return Array{type, {shape.begin(), shape.end()}, std::vector<std::byte>(size)};
  } catch (const std::bad_alloc &) {
    return error(StatusCode::OutOfMemory, "cannot allocate the ", size, " bytes of ",
                 spellType(type, shape));
  }
}

void Array::normalizeBools() {
  if (type == ElementType::Bool)
    for (std::byte &byte : data)
      byte = std::byte{byte != std::byte{0}};
}

} // namespace ingot::runtime
