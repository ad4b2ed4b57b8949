#include "compiler/importer/Tensor.h"

#include "compiler/importer/ElementTypes.h"
#include "compiler/importer/ImportError.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "runtime/format/Limits.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;

namespace ingot::importer {

std::optional<SmallVector<int64_t>> getStaticShape(ArrayRef<Dim> shape) {
  SmallVector<int64_t> extents;
  for (const Dim &extent : shape) {
    std::optional<int64_t> constant = extent.getConstant();
    if (!constant)
      return std::nullopt;
    extents.push_back(*constant);
  }
  return extents;
}

void checkRank(size_t rank) {
  if (rank > format::highestRank)
    refuse("a tensor has rank {0}, and the highest is {1}", rank, format::highestRank);
}

bool isSmall(ArrayRef<Dim> shape) {
  std::optional<SmallVector<int64_t>> extents = getStaticShape(shape);
  if (!extents)
    return false;
  uint64_t count = 1;
  for (int64_t extent : *extents)
    count = llvm::SaturatingMultiply<uint64_t>(count, extent);
  return count <= Tensor::maxKnownElements;
}

std::string describe(ArrayRef<Dim> values) {
  auto texts = llvm::map_to_vector(values, [](const Dim &value) {
    std::optional<int64_t> constant = value.getConstant();
    return constant ? std::to_string(*constant) : "?";
  });
  return "[" + llvm::join(texts, ", ") + "]";
}

int64_t encodeElement(const APInt &bits) {
  return bits.getBitWidth() == 1 ? bits.getBoolValue() : bits.getSExtValue();
}

TypedAttr decodeElement(int64_t element, Type elementType) {
  Type type = getStorageType(elementType);
  APInt bits = APInt(64, element).trunc(type.isIndex() ? 64 : type.getIntOrFloatBitWidth());
  if (auto floatType = dyn_cast<FloatType>(type))
    return FloatAttr::get(type, APFloat(floatType.getFloatSemantics(), bits));
  return IntegerAttr::get(type, bits);
}

} // namespace ingot::importer
