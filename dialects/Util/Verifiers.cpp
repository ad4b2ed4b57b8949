#include "dialects/Util/Verifiers.h"

using namespace mlir;

namespace ingot::util {

LogicalResult verifyAxis(Operation *op, IntegerAttr axis, RankedTensorType input) {
  if (axis.getInt() < 0 || axis.getInt() >= input.getRank())
    return op->emitOpError() << "has axis " << axis.getInt() << ", but its input has rank "
                             << input.getRank();
  return success();
}

LogicalResult verifyKind(Operation *op, arith::AtomicRMWKind kind, Type element) {
  using enum arith::AtomicRMWKind;
  bool onFloats = llvm::is_contained({addf, mulf, maximumf, minimumf, maxnumf, minnumf}, kind);
  if (kind != assign && onFloats != isa<FloatType>(element))
    return op->emitOpError() << "cannot combine " << element << " elements with "
                             << arith::stringifyAtomicRMWKind(kind);
  return success();
}

} // namespace ingot::util
