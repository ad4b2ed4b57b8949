#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "passes/input/Dialects.h"
#include "passes/input/Passes.h"
#include "passes/shapes/Slices.h"
#include "passes/structure/Generics.h"

using namespace mlir;

namespace ingot::input {

#define GEN_PASS_DEF_LOWERTENSOROPSPASS
#include "passes/input/Passes.h.inc"

namespace {

/// A kernel tests which input each element of a concatenation comes from. With more inputs than
/// this, copying each into place is quicker.
constexpr size_t kMostLazyInputs = 4;

RankedTensorType getTensorTypeOf(Value value) { return cast<RankedTensorType>(value.getType()); }

Value getIndex(OpBuilder &builder, Location loc, int64_t value) {
  return arith::ConstantIndexOp::create(builder, loc, value);
}

/// Reshapes the first operand. `getSize` is asked only for the dimensions that the result leaves
/// dynamic.
Value reshape(OpBuilder &builder, Operation *op, function_ref<OpFoldResult(int64_t)> getSize) {
  RankedTensorType type = getTensorTypeOf(op->getResult(0));
  SmallVector<Value> dims;
  for (int64_t dim : llvm::seq(type.getRank()))
    if (type.isDynamicDim(dim))
      dims.push_back(getValueOrCreateConstantIndexOp(builder, op->getLoc(), getSize(dim)));
  return nn::ReshapeOp::create(builder, op->getLoc(), type, op->getOperand(0), dims);
}

/// A tensor whose element at each index `element` computes.
Value generate(OpBuilder &builder, Location loc, RankedTensorType type, ValueRange dynamicDims,
               BodyBuilder element) {
  Value empty = tensor::EmptyOp::create(builder, loc, type, dynamicDims);
  return createElementwise(builder, loc, {}, empty, [&](OpBuilder &inner, ValueRange) {
    SmallVector<Value> index;
    for (int64_t dim : llvm::seq(type.getRank()))
      index.push_back(linalg::IndexOp::create(inner, loc, dim));
    return element(inner, index);
  });
}

/// Generates a tensor from the body of a `tensor.generate` or `tensor.pad`.
Value generateFrom(OpBuilder &builder, Operation *op, ValueRange dynamicDims) {
  Block &body = op->getRegion(0).front();
  return generate(builder, op->getLoc(), getTensorTypeOf(op->getResult(0)), dynamicDims,
                  [&](OpBuilder &inner, ValueRange index) {
                    IRMapping mapping;
                    mapping.map(body.getArguments(), index);
                    for (Operation &step : body.without_terminator())
                      inner.clone(step, mapping);
                    return mapping.lookupOrDefault(body.getTerminator()->getOperand(0));
                  });
}

Value lower(tensor::ExpandShapeOp op, OpBuilder &builder) {
  SmallVector<OpFoldResult> sizes = op.getMixedOutputShape();
  return reshape(builder, op, [&](int64_t dim) { return sizes[dim]; });
}

Value lower(tensor::CollapseShapeOp op, OpBuilder &builder) {
  return reshape(builder, op, [&](int64_t dim) {
    Value size = getIndex(builder, op.getLoc(), 1);
    for (int64_t part : ReassociationIndices(op.getReassociationIndices()[dim]))
      size = builder.createOrFold<arith::MulIOp>(
          op.getLoc(), size, builder.createOrFold<tensor::DimOp>(op.getLoc(), op.getSrc(), part));
    return OpFoldResult(size);
  });
}

Value lower(tensor::ReshapeOp op, OpBuilder &builder) {
  return reshape(builder, op, [&](int64_t dim) {
    Value size = builder.createOrFold<tensor::ExtractOp>(op.getLoc(), op.getShape(),
                                                         getIndex(builder, op.getLoc(), dim));
    return OpFoldResult(
        getValueOrCreateCastToIndexLike(builder, op.getLoc(), builder.getIndexType(), size));
  });
}

Value lower(tensor::CastOp op, OpBuilder &builder) {
  Location loc = op.getLoc();
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(builder, loc, op.getSource());
  for (auto [size, stated] : llvm::zip_equal(sizes, getTensorTypeOf(op).getShape())) {
    auto actual = dyn_cast<Value>(size);
    if (!actual || ShapedType::isDynamic(stated))
      continue;
    Value wanted = getIndex(builder, loc, stated);
    util::CheckOp::create(
        builder, loc, arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq, actual, wanted),
        "tensor.cast meets extent {0}, but its type says {1}", ValueRange{actual, wanted});
  }
  return reshape(builder, op, [&](int64_t dim) { return sizes[dim]; });
}

Value lower(tensor::BitcastOp op, OpBuilder &builder) {
  return arith::BitcastOp::create(builder, op.getLoc(), op.getType(), op.getSource());
}

Value lower(tensor::SplatOp op, OpBuilder &builder) {
  return generate(builder, op.getLoc(), op.getType(), op.getDynamicSizes(),
                  [&](OpBuilder &, ValueRange) { return op.getInput(); });
}

Value lower(tensor::GenerateOp op, OpBuilder &builder) {
  return generateFrom(builder, op, op.getDynamicExtents());
}

Value lower(tensor::FromElementsOp op, OpBuilder &builder) {
  Location loc = op.getLoc();
  if (op.getElements().empty())
    return tensor::EmptyOp::create(builder, loc, op.getType(), ValueRange());
  // Each element is an argument of the kernel, and a GPU launch carries only so many.
  constexpr size_t kMostElements = 24;
  if (op.getElements().size() > kMostElements) {
    SmallVector<Value> runs;
    for (size_t first = 0; first < op.getElements().size(); first += kMostElements)
      runs.push_back(tensor::FromElementsOp::create(
          builder, loc, op.getElements().drop_front(first).take_front(kMostElements)));
    Value joined = tensor::ConcatOp::create(builder, loc, /*dim=*/0, runs);
    return nn::ReshapeOp::create(builder, loc, op.getType(), joined, ValueRange());
  }
  auto flat = RankedTensorType::get({op.getType().getNumElements()}, op.getType().getElementType());
  Value elements = generate(builder, loc, flat, {}, [&](OpBuilder &inner, ValueRange index) {
    Value chosen = op.getElements().front();
    for (auto [position, element] : llvm::drop_begin(llvm::enumerate(op.getElements()))) {
      Value here = arith::CmpIOp::create(inner, loc, arith::CmpIPredicate::eq, index[0],
                                         getIndex(inner, loc, static_cast<int64_t>(position)));
      chosen = arith::SelectOp::create(inner, loc, here, element, chosen);
    }
    return chosen;
  });
  return nn::ReshapeOp::create(builder, loc, op.getType(), elements, ValueRange());
}

Value lower(arith::ConstantOp op, OpBuilder &builder) {
  auto splat = dyn_cast<SplatElementsAttr>(op.getValue());
  if (!splat)
    return {};
  Value empty = tensor::EmptyOp::create(builder, op.getLoc(), op.getType(), ValueRange());
  return createFill(builder, op.getLoc(), empty, splat.getSplatValue<TypedAttr>());
}

Value lower(tensor::InsertOp op, OpBuilder &builder) {
  int64_t rank = op.getType().getRank();
  Value element = generate(builder, op.getLoc(), op.getType().clone(SmallVector<int64_t>(rank, 1)),
                           {}, [&](OpBuilder &, ValueRange) { return op.getScalar(); });
  SmallVector<OpFoldResult> ones(rank, builder.getIndexAttr(1));
  return createInsertion(builder, op.getLoc(), element, op.getDest(),
                         getAsOpFoldResult(op.getIndices()), ones);
}

Value lower(tensor::ExtractSliceOp op, OpBuilder &builder) {
  if (op.getType().getRank() == op.getSourceType().getRank())
    return {};
  SmallVector<OpFoldResult> sizes = op.getMixedSizes();
  Value slice = tensor::ExtractSliceOp::create(builder, op.getLoc(), op.getSource(),
                                               op.getMixedOffsets(), sizes, op.getMixedStrides());
  return nn::ReshapeOp::create(builder, op.getLoc(), op.getType(), slice, op.getSizes());
}

Value lower(tensor::InsertSliceOp op, OpBuilder &builder) {
  if (op.getSourceType().getRank() == op.getType().getRank())
    return {};
  Value source = nn::ReshapeOp::create(
      builder, op.getLoc(), op.getType().clone(op.getStaticSizes()), op.getSource(), op.getSizes());
  return tensor::InsertSliceOp::create(builder, op.getLoc(), source, op.getDest(),
                                       op.getMixedOffsets(), op.getMixedSizes(),
                                       op.getMixedStrides());
}

Value lower(tensor::PadOp op, OpBuilder &builder) {
  if (op.getConstantPaddingValue())
    return {};
  Location loc = op.getLoc();
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(builder, loc, op.getSource());
  auto toValue = [&](OpFoldResult size) {
    return getValueOrCreateConstantIndexOp(builder, loc, size);
  };
  SmallVector<Value> dims;
  for (auto [stated, size, low, high] :
       llvm::zip_equal(op.getType().getShape(), sizes, op.getMixedLowPad(), op.getMixedHighPad())) {
    if (ShapedType::isStatic(stated))
      continue;
    Value total = toValue(size);
    for (OpFoldResult side : {low, high})
      total = arith::AddIOp::create(builder, loc, total, toValue(side));
    dims.push_back(total);
  }
  return createInsertion(builder, loc, op.getSource(), generateFrom(builder, op, dims),
                         op.getMixedLowPad(), sizes);
}

Value lower(tensor::ConcatOp op, OpBuilder &builder) {
  if (op.getInputs().size() <= kMostLazyInputs)
    return {};
  // Upstream's decomposition sums the extents in one affine map, in cubic time.
  Location loc = op.getLoc();
  auto axis = static_cast<int64_t>(op.getDim());
  SmallVector<Value> starts{getIndex(builder, loc, 0)};
  for (Value input : op.getInputs())
    starts.push_back(builder.createOrFold<arith::AddIOp>(
        loc, starts.back(), builder.createOrFold<tensor::DimOp>(loc, input, axis)));
  SmallVector<Value> dims;
  for (int64_t dim : llvm::seq(op.getRank()))
    if (op.getType().isDynamicDim(dim))
      dims.push_back(dim == axis ? starts.back()
                                 : builder.createOrFold<tensor::DimOp>(loc, op.getOperand(0), dim));

  Value joined = tensor::EmptyOp::create(builder, loc, op.getType(), dims);
  SmallVector<OpFoldResult> offsets(op.getRank(), builder.getIndexAttr(0));
  for (auto [input, start] : llvm::zip_first(op.getInputs(), starts)) {
    offsets[axis] = getAsOpFoldResult(start);
    joined = createInsertion(builder, loc, input, joined, offsets,
                             tensor::getMixedSizes(builder, loc, input));
  }
  return joined;
}

Value lower(linalg::SoftmaxOp op, OpBuilder &builder) {
  return nn::SoftmaxOp::create(builder, op.getLoc(), op.getInput(), op.getDimension());
}

/// Choosing a whole tensor is control flow: the two need not even have one shape.
Value lower(arith::SelectOp op, OpBuilder &builder) {
  if (!isa<RankedTensorType>(op.getType()) || !op.getCondition().getType().isInteger(1))
    return {};
  auto yield = [](Value value) {
    return [value](OpBuilder &inner, Location loc) { scf::YieldOp::create(inner, loc, value); };
  };
  return scf::IfOp::create(builder, op.getLoc(), op.getCondition(), yield(op.getTrueValue()),
                           yield(op.getFalseValue()))
      .getResult(0);
}

/// Its index may be dynamic, and the shape analysis follows only fixed dimensions.
Value lower(tensor::DimOp op, OpBuilder &builder) {
  int64_t rank = getTensorTypeOf(op.getSource()).getRank();
  if (std::optional<int64_t> fixed = op.getConstantIndex(); fixed && *fixed >= 0 && *fixed < rank)
    return {};
  Location loc = op.getLoc();
  if (!op->getParentOfType<linalg::LinalgOp>()) {
    Value limit = getIndex(builder, loc, rank);
    Value exists =
        arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::ult, op.getIndex(), limit);
    util::CheckOp::create(builder, loc, exists, "tensor.dim asks for dimension {0} at rank {1}",
                          ValueRange{op.getIndex(), limit});
  }
  Value size = getIndex(builder, loc, 0);
  for (int64_t dim : llvm::seq(rank)) {
    Value here = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq, op.getIndex(),
                                       getIndex(builder, loc, dim));
    Value extent = tensor::DimOp::create(builder, loc, op.getSource(), dim);
    size = arith::SelectOp::create(builder, loc, here, extent, size);
  }
  return size;
}

LogicalResult lowerAssert(cf::AssertOp op, PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<util::CheckOp>(op, op.getArg(), op.getMsg(), ValueRange());
  return success();
}

template <typename Op>
LogicalResult replaceWithLowered(Op op, PatternRewriter &rewriter) {
  Value lowered = lower(op, rewriter);
  if (lowered)
    rewriter.replaceOp(op, lowered);
  return success(lowered != nullptr);
}

template <typename... Ops>
FrozenRewritePatternSet getPatterns(MLIRContext *context) {
  RewritePatternSet patterns(context);
  (patterns.add(replaceWithLowered<Ops>), ...);
  patterns.add(lowerAssert);
  return patterns;
}

struct LowerTensorOpsPass : impl::LowerTensorOpsPassBase<LowerTensorOpsPass> {
  void runOnOperation() override {
    GreedyRewriteConfig config;
    config.setUseTopDownTraversal().setRegionSimplificationLevel(
        GreedySimplifyRegionLevel::Disabled);
    // Folding comes first and alone, so that shape arithmetic written on small tensors stays on
    // the host.
    (void)applyPatternsGreedily(getOperation(), {}, config);
    config.enableFolding(false).enableConstantCSE(false);
    (void)applyPatternsGreedily(
        getOperation(),
        getPatterns<tensor::ExpandShapeOp, tensor::CollapseShapeOp, tensor::ReshapeOp,
                    tensor::CastOp, tensor::BitcastOp, tensor::SplatOp, tensor::GenerateOp,
                    tensor::FromElementsOp, tensor::InsertOp, tensor::ExtractSliceOp,
                    tensor::InsertSliceOp, tensor::PadOp, tensor::ConcatOp, tensor::DimOp,
                    linalg::SoftmaxOp, arith::ConstantOp, arith::SelectOp>(&getContext()),
        config);
  }
};

} // namespace
} // namespace ingot::input
