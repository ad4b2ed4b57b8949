#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "passes/input/Dialects.h"
#include "passes/input/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace ingot::input {

#define GEN_PASS_DEF_LOWERGATHERSPASS
#include "passes/input/Passes.h.inc"

namespace {

/// The list of slices that a gather reads out of a whole tensor, or a scatter writes into it.
struct Slices {
  Value whole;
  TypedValue<RankedTensorType> indices;
  /// The dimensions of `whole` that `indices` give.
  ArrayRef<int64_t> dims;
  RankedTensorType type;

  int64_t getBatchRank() const { return indices.getType().getRank() - 1; }
  int64_t getWholeRank() const { return cast<RankedTensorType>(whole.getType()).getRank(); }
  bool keepsUnitDims() const { return type.getRank() == getBatchRank() + getWholeRank(); }

  SmallVector<Value> getDynamicDims(ImplicitLocOpBuilder &b) const {
    SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, b.getLoc(), indices);
    sizes.pop_back();
    for (auto [dim, size] : llvm::enumerate(tensor::getMixedSizes(b, b.getLoc(), whole))) {
      if (!llvm::is_contained(dims, dim))
        sizes.push_back(size);
      else if (keepsUnitDims())
        sizes.push_back(b.getIndexAttr(1));
    }
    SmallVector<Value> dynamic;
    for (auto [size, stated] : llvm::zip_equal(sizes, type.getShape()))
      if (ShapedType::isDynamic(stated))
        dynamic.push_back(getValueOrCreateConstantIndexOp(b, b.getLoc(), size));
    return dynamic;
  }

  /// Where in `whole` the element of the slices at `index` lies.
  SmallVector<Value> locate(ImplicitLocOpBuilder &b, ValueRange index) const {
    SmallVector<Value> position, entry(index.take_front(getBatchRank() + 1));
    entry.resize(getBatchRank() + 1);
    size_t next = getBatchRank();
    for (int64_t dim : llvm::seq(getWholeRank())) {
      const int64_t *listed = llvm::find(dims, dim);
      if (listed == dims.end()) {
        position.push_back(index[next++]);
        continue;
      }
      next += keepsUnitDims();
      entry.back() = arith::ConstantIndexOp::create(b, listed - dims.begin());
      position.push_back(getValueOrCreateCastToIndexLike(
          b, b.getLoc(), b.getIndexType(), tensor::ExtractOp::create(b, indices, entry)));
    }
    return position;
  }

  /// A tensor of the slices' shape, with what `element` makes of each position in `whole`.
  Value map(ImplicitLocOpBuilder &b, Type elementType,
            function_ref<Value(ImplicitLocOpBuilder &, ValueRange)> element) const {
    return tensor::GenerateOp::create(b, type.clone(type.getShape(), elementType),
                                      getDynamicDims(b),
                                      [&](OpBuilder &builder, Location loc, ValueRange index) {
                                        ImplicitLocOpBuilder inner(loc, builder);
                                        Value result = element(inner, locate(inner, index));
                                        tensor::YieldOp::create(inner, result);
                                      });
  }
};

Value lower(tensor::GatherOp op, ImplicitLocOpBuilder &b) {
  Slices slices{op.getSource(), op.getIndices(), op.getGatherDims(), op.getType()};
  return slices.map(b, op.getType().getElementType(), [&](auto &inner, ValueRange position) {
    return tensor::ExtractOp::create(inner, op.getSource(), position);
  });
}

Value flatten(ImplicitLocOpBuilder &b, Value source) {
  auto type = cast<RankedTensorType>(source.getType());
  Value count = arith::ConstantIndexOp::create(b, 1);
  for (int64_t dim : llvm::seq(type.getRank()))
    count = b.createOrFold<arith::MulIOp>(count, b.createOrFold<tensor::DimOp>(source, dim));
  return nn::ReshapeOp::create(b, type.clone({ShapedType::kDynamic}), source, count);
}

Value lower(tensor::ScatterOp op, ImplicitLocOpBuilder &b) {
  Value dest = op.getDest();
  SmallVector<Value> sizes =
      getValueOrCreateConstantIndexOp(b, b.getLoc(), tensor::getMixedSizes(b, b.getLoc(), dest));
  Slices slices{dest, op.getIndices(), op.getScatterDims(), op.getSource().getType()};
  Value offsets = slices.map(b, b.getI64Type(), [&](auto &inner, ValueRange position) {
    Value offset = arith::ConstantIndexOp::create(inner, 0);
    for (auto [index, size] : llvm::zip_equal(position, sizes))
      offset = arith::AddIOp::create(inner, arith::MulIOp::create(inner, offset, size), index);
    return arith::IndexCastOp::create(inner, inner.getI64Type(), offset);
  });
  Value updates = flatten(b, op.getSource()), places = flatten(b, offsets), flat = flatten(b, dest);
  Value scattered =
      nn::ScatterOp::create(b, arith::AtomicRMWKind::assign, updates, places, flat, 0);
  return nn::ReshapeOp::create(b, op.getType(), scattered,
                               tensor::createDynamicDimValues(b, b.getLoc(), dest));
}

struct LowerGathersPass : impl::LowerGathersPassBase<LowerGathersPass> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      llvm::TypeSwitch<Operation *>(op).Case<tensor::GatherOp, tensor::ScatterOp>([](auto typed) {
        ImplicitLocOpBuilder b(typed.getLoc(), typed);
        typed.getResult().replaceAllUsesWith(lower(typed, b));
        typed.erase();
      });
    });
  }
};

} // namespace
} // namespace ingot::input
