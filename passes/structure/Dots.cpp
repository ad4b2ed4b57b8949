#include "passes/structure/Dots.h"

#include "dialects/Flow/FlowDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace ingot {

Type Dot::getStorageType() const {
  return lhs.isInteger() ? IntegerType::get(lhs.getContext(), lhs.getIntOrFloatBitWidth()) : lhs;
}

bool Dot::isSupportedBy(hal::TargetAttr target) const {
  std::string name = llvm::formatv("{0}.{1}", lhs, rhs);
  return llvm::is_contained(llvm::split(target.getString("dots"), ','), name);
}

/// The type of `bits` bits that holds every value of a factor, or null.
static Type fitFactor(Operation *cast, unsigned bits) {
  Type stored = cast ? cast->getOperand(0).getType() : Type();
  if (!stored || !(stored.isBF16() || stored.isInteger(8) || stored.isInteger(16)) ||
      stored.getIntOrFloatBitWidth() > bits)
    return {};
  if (stored.isBF16())
    return stored;
  bool needsTopBit = isa<arith::ExtUIOp>(cast) && stored.isInteger(bits);
  return IntegerType::get(stored.getContext(), bits,
                          needsTopBit ? IntegerType::Unsigned : IntegerType::Signed);
}

std::optional<Dot> findDot(hal::TargetAttr target, const Contraction &contraction, int64_t group) {
  Type sum = contraction.getAccumulatorType();
  Dot dot{fitFactor(contraction.lhsCast, 32 / group), fitFactor(contraction.rhsCast, 32 / group)};
  bool applies =
      (sum.isF32() || sum.isInteger(32)) && dot.lhs && dot.rhs && dot.getGroup() == group;
  return applies && dot.isSupportedBy(target) ? std::optional(dot) : std::nullopt;
}

std::optional<Dot> chooseDot(hal::TargetAttr target, const Contraction &contraction) {
  auto type = cast<RankedTensorType>(contraction.rhs->get().getType());
  if (auto packed = dyn_cast_or_null<flow::PackedAttr>(type.getEncoding()))
    return findDot(target, contraction,
                   getPanelGroup(target, type.getElementType(), packed.getDepthGroup()));
  std::optional<Dot> bytes = findDot(target, contraction, 4);
  return bytes ? bytes : findDot(target, contraction, 2);
}

int64_t getPanelGroup(hal::TargetAttr target, Type storedType, int64_t most) {
  StringRef dots = target.getString("dots");
  if (most >= 4 && storedType.isInteger(8) && dots.contains("i8"))
    return 4;
  bool hasPairs =
      storedType.isBF16() ? dots.contains("bf16") : storedType.isInteger() && dots.contains("si16");
  return most >= 2 && hasPairs ? 2 : 1;
}

} // namespace ingot
