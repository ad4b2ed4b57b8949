#include "compiler/importer/ElementTypes.h"

using namespace mlir;

namespace ingot::importer {

bool isNarrow(Type type) {
  if (type.isFloat())
    return type.getIntOrFloatBitWidth() <= 8;
  return type.isInteger(2) || type.isInteger(4);
}

bool haveSameBits(Type a, Type b) {
  return a == b || (!isNarrow(a) && !isNarrow(b) && getStorageType(a) == getStorageType(b));
}

Type getStorageType(Type type) {
  if (isNarrow(type))
    return IntegerType::get(type.getContext(), 8);
  if (auto integer = dyn_cast<IntegerType>(type))
    return IntegerType::get(type.getContext(), integer.getWidth());
  return type;
}

Type getComputeType(Type type) {
  if (type.isFloat() && type.getIntOrFloatBitWidth() < 32)
    return Float32Type::get(type.getContext());
  return type;
}

} // namespace ingot::importer
