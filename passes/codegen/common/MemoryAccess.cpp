// Loads and stores, in the cheapest form that the address allows.
#include "dialects/Util/Storage.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "passes/codegen/common/KernelBuilder.h"

#include <numeric>

using namespace mlir;

namespace ingot::codegen {

Type getStorageType(Type elementType) {
  if (elementType.isIndex() || elementType.isInteger(1))
    return IntegerType::get(elementType.getContext(), elementType.isIndex() ? 64 : 8);
  return elementType;
}

MemRefType getBufferType(Type elementType, Attribute memorySpace) {
  return MemRefType::get(ShapedType::kDynamic, getStorageType(elementType), AffineMap(),
                         memorySpace);
}

static Type withElement(Type type, Type element) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? Type(vector.clone(element)) : element;
}

/// A GPU's buffers, which alone have a memory space, start at multiples of 16 bytes. Some GPUs
/// split an access unless it is known to be aligned.
static llvm::MaybeAlign findAlignment(Value buffer, const Polynomial &start) {
  auto type = cast<MemRefType>(buffer.getType());
  if (!type.getMemorySpace())
    return std::nullopt;
  int64_t bytes = 16;
  for (const Polynomial::Term &term : start.getTerms())
    bytes = std::gcd(bytes, term.coefficient % 16 * util::getElementBytes(type.getElementType()));
  return llvm::Align(bytes);
}

std::optional<Polynomial> KernelBuilder::getContiguousStart(const Polynomial &offset) const {
  Polynomial start = offset - Polynomial(*lanes.atom);
  return variesByLane(start) ? std::nullopt : std::optional(start);
}

Value KernelBuilder::getFullMask() { return lanes.mask ? lanes.mask : spread(getBool(true)); }

Value KernelBuilder::loadRepeated(const Address &address) {
  if (!cast<MemRefType>(address.buffer.getType()).getMemorySpace() || lanes.mask)
    return {};
  Shape offsets;
  for (int64_t lane : llvm::seq(lanes.width))
    offsets.push_back(address.offset.substitute(*lanes.atom, lane));
  Shape distinct = offsets;
  distinct.erase(llvm::unique(distinct), distinct.end());
  if (2 * std::ssize(distinct) > lanes.width || variesByLane(offsets.front()))
    return {};
  SmallVector<Value> elements;
  for (auto [lane, offset] : llvm::enumerate(offsets))
    elements.push_back(lane > 0 && offset == offsets[lane - 1]
                           ? Value(elements.back())
                           : memref::LoadOp::create(*this, address.buffer, get(offset)));
  return vector::FromElementsOp::create(*this, getLaneType(elements[0].getType()), elements);
}

Value KernelBuilder::load(const Address &address, Type elementType) {
  Value value;
  Type type = getLaneType(getStorageType(elementType));
  if (!variesByLane(address.offset)) {
    value = memref::LoadOp::create(*this, address.buffer, get(address.offset));
  } else if (std::optional<Polynomial> start = getContiguousStart(address.offset)) {
    Value first = get(*start);
    if (lanes.mask)
      value = vector::MaskedLoadOp::create(*this, type, address.buffer, first, lanes.mask,
                                           getZero(type));
    else
      value = vector::LoadOp::create(*this, type, address.buffer, first, /*nontemporal=*/false,
                                     findAlignment(address.buffer, *start));
  } else if (Value repeated = loadRepeated(address)) {
    value = repeated;
  } else {
    ++scatteredAccesses;
    Value origin = get(0);
    Value offsets = get(address.offset);
    Value mask = getFullMask();
    value = vector::GatherOp::create(*this, cast<VectorType>(type), address.buffer, origin, offsets,
                                     mask, getZero(type));
  }

  if (elementType.isIndex())
    return arith::IndexCastOp::create(*this, withElement(value.getType(), elementType), value);
  if (elementType.isInteger(1))
    return arith::CmpIOp::create(*this, arith::CmpIPredicate::ne, value, getZero(value.getType()));
  return value;
}

void KernelBuilder::store(const Address &address, Value value) {
  Type elementType = getElementTypeOrSelf(value);
  Type stored = withElement(value.getType(), getStorageType(elementType));
  if (elementType.isIndex())
    value = arith::IndexCastOp::create(*this, stored, value);
  else if (elementType.isInteger(1))
    value = arith::ExtUIOp::create(*this, stored, value);

  value = spread(value);
  if (!lanes.atom) {
    memref::StoreOp::create(*this, value, address.buffer, get(address.offset));
  } else if (std::optional<Polynomial> start = getContiguousStart(address.offset)) {
    if (lanes.mask)
      vector::MaskedStoreOp::create(*this, address.buffer, get(*start), lanes.mask, value);
    else
      vector::StoreOp::create(*this, value, address.buffer, get(*start), /*nontemporal=*/false,
                              findAlignment(address.buffer, *start));
  } else {
    ++scatteredAccesses;
    Value origin = get(0);
    Value offsets = spread(get(address.offset));
    vector::ScatterOp::create(*this, Type(), address.buffer, origin, offsets, getFullMask(), value);
  }
}

void KernelBuilder::prefetch(const Address &address) {
  memref::PrefetchOp::create(*this, address.buffer, get(address.offset), /*isWrite=*/false,
                             /*localityHint=*/2, /*isDataCache=*/true);
}

} // namespace ingot::codegen
