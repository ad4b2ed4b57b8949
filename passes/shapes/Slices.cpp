#include "passes/shapes/Slices.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace ingot {

static SmallVector<OpFoldResult> spellOffsets(OpBuilder &builder, Location loc, Value whole,
                                              ArrayRef<OpFoldResult> offsets) {
  SmallVector<OpFoldResult> spelled(offsets);
  for (auto [offset, extent] :
       llvm::zip_equal(spelled, cast<ShapedType>(whole.getType()).getShape()))
    if (ShapedType::isStatic(extent) && getConstantIntValue(offset) >= extent)
      offset = getValueOrCreateConstantIndexOp(builder, loc, offset);
  return spelled;
}

Value createSlice(OpBuilder &builder, Location loc, Value whole, ArrayRef<OpFoldResult> offsets,
                  ArrayRef<OpFoldResult> sizes) {
  SmallVector<OpFoldResult> ones(sizes.size(), builder.getIndexAttr(1));
  return tensor::ExtractSliceOp::create(builder, loc, whole,
                                        spellOffsets(builder, loc, whole, offsets), sizes, ones);
}

Value createInsertion(OpBuilder &builder, Location loc, Value part, Value whole,
                      ArrayRef<OpFoldResult> offsets, ArrayRef<OpFoldResult> sizes) {
  SmallVector<OpFoldResult> ones(sizes.size(), builder.getIndexAttr(1));
  return tensor::InsertSliceOp::create(builder, loc, part, whole,
                                       spellOffsets(builder, loc, whole, offsets), sizes, ones);
}

} // namespace ingot
