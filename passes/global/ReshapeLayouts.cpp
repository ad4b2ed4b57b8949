// Carries layouts through reshapes.
//
// A reshape that joins dimensions which are not stored together, as a group norm's does, is left as
// a collapse of a finer tensor. The ops that read it then split their loops to match, and a later
// reshape finds the layout intact.
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "passes/global/CommonShape.h"
#include "passes/global/LayoutPropagator.h"
#include "passes/structure/Contraction.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::global {

Value LayoutPropagator::createReshape(Value source, ArrayRef<Polynomial> shape, Type type) {
  if (!type)
    type = getTensorType(shape, getElementTypeOrSelf(source));
  if (auto earlier = source.getDefiningOp<nn::ReshapeOp>())
    source = earlier.getSource();
  if (source.getType() == type && ArrayRef(shapes.getShape(source)) == shape)
    return source;
  SmallVector<Value> dims;
  for (auto [dim, extent] : llvm::enumerate(shape))
    if (cast<RankedTensorType>(type).isDynamicDim(dim))
      dims.push_back(shapes.materialize(builder, source.getLoc(), extent));
  if (source.getDefiningOp<tensor::EmptyOp>())
    return tensor::EmptyOp::create(builder, source.getLoc(), type, dims);
  return nn::ReshapeOp::create(builder, source.getLoc(), type, source, dims);
}

Value LayoutPropagator::reshapeKeepingLayout(Value source, ArrayRef<Polynomial> shape, Type type) {
  if (auto earlier = source.getDefiningOp<nn::ReshapeOp>())
    source = earlier.getSource();
  std::optional<Loops> layout = findLayout(source);
  auto common = layout ? CommonShape::find(shapes.getShape(source), shape) : std::nullopt;
  if (!common)
    return createReshape(source, shape, type);

  Value stored = matchTranspose(source)->source;
  Loops fineLayout;
  for (int64_t dim : *layout)
    fineLayout.append(common->fromParts[dim]);
  if (isIdentityPermutation(fineLayout))
    return createReshape(stored, shape, type);

  // Order the new dimensions by where their first parts are stored. Those of extent 1 go first.
  Loops places = invertPermutationVector(fineLayout);
  Loops newLayout = llvm::to_vector(llvm::seq<int64_t>(std::ssize(shape)));
  auto getPlace = [&](int64_t dim) {
    return std::pair(common->toParts[dim].empty() ? -1 : places[common->toParts[dim][0]], dim);
  };
  llvm::sort(newLayout, [&](int64_t a, int64_t b) { return getPlace(a) < getPlace(b); });
  Loops needed;
  for (int64_t dim : newLayout)
    needed.append(common->toParts[dim]);
  Value result =
      needed == fineLayout
          ? restore(createReshape(stored, select(shape, newLayout)), newLayout)
          : restore(createReshape(stored, select(common->extents, fineLayout)), fineLayout);
  return createReshape(result, shape, type);
}

void LayoutPropagator::propagate(nn::ReshapeOp op) {
  auto earlier = op.getSource().getDefiningOp<nn::ReshapeOp>();
  if (findLayout(earlier ? earlier.getSource() : op.getSource()) && !constants.contains(op))
    op.replaceAllUsesWith(reshapeKeepingLayout(op.getSource(), shapes.getShape(op), op.getType()));
}

/// The extents into which each loop of `op` must split to read a collapsed tensor where it is.
static std::optional<std::vector<Shape>> findSplit(GenericOp op, OpOperand *input,
                                                   ShapeAnalysis &shapes) {
  Value fine = input->get().getDefiningOp<nn::ReshapeOp>().getSource();
  auto common = CommonShape::find(shapes.getShape(fine), shapes.getShape(input->get()));
  if (!common)
    return std::nullopt;
  AffineMap map = op.getMatchingIndexingMap(input);
  std::vector<Shape> split;
  bool splits = false;
  for (auto [loop, extent] : llvm::enumerate(shapes.getLoopExtents(op))) {
    std::optional<unsigned> dim = map.getResultPosition(getAffineDimExpr(loop, op.getContext()));
    if (!dim && extent != 1)
      return std::nullopt;
    bool several = dim && common->toParts[*dim].size() > 1;
    split.push_back(several ? select(common->extents, common->toParts[*dim]) : Shape{extent});
    splits |= several;
  }
  return splits ? std::optional(split) : std::nullopt;
}

bool LayoutPropagator::splitLoops(GenericOp op) {
  std::optional<std::vector<Shape>> split;
  for (OpOperand *input : op.getDpsInputOperands())
    if (auto reshape = input->get().getDefiningOp<nn::ReshapeOp>())
      if (!split && findLayout(reshape.getSource()) && !constants.contains(reshape))
        split = findSplit(op, input, shapes);
  if (!split || op.hasIndexSemantics() ||
      !llvm::all_of(op.getIndexingMapsArray(), permutesOrBroadcasts) ||
      Contraction::match(op, shapes))
    return false;

  SmallVector<unsigned> firstLoops;
  SmallVector<utils::IteratorType> iterators;
  for (auto [parts, iterator] : llvm::zip_equal(*split, op.getIteratorTypesArray())) {
    firstLoops.push_back(iterators.size());
    iterators.append(parts.size(), iterator);
  }
  SmallVector<Value> operands;
  SmallVector<AffineMap> maps;
  for (OpOperand &operand : op->getOpOperands()) {
    Shape shape;
    SmallVector<AffineExpr> reads;
    for (auto [expr, extent] : llvm::zip_equal(op.getMatchingIndexingMap(&operand).getResults(),
                                               shapes.getShape(operand.get()))) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      Shape parts = loop ? (*split)[loop.getPosition()] : Shape{extent};
      for (unsigned part : llvm::seq<unsigned>(parts.size()))
        reads.push_back(loop ? builder.getAffineDimExpr(firstLoops[loop.getPosition()] + part)
                             : expr);
      shape.append(parts);
    }
    operands.push_back(reshapeKeepingLayout(operand.get(), shape));
    maps.push_back(AffineMap::get(iterators.size(), 0, reads, op.getContext()));
  }

  ValueRange inits = ValueRange(operands).take_back(op.getNumResults());
  auto fine =
      GenericOp::create(builder, op.getLoc(), inits.getTypes(),
                        ValueRange(operands).drop_back(inits.size()), inits, maps, iterators);
  IRMapping mapping;
  op.getRegion().cloneInto(&fine.getRegion(), mapping);
  SmallVector<Value> collapsed;
  for (auto [old, result] : llvm::zip_equal(op.getResults(), fine.getResults())) {
    collapsed.push_back(createReshape(result, shapes.getShape(old), old.getType()));
    old.replaceAllUsesWith(collapsed.back());
  }
  visit(fine);
  for (Value result : collapsed)
    if (auto reshape = result.getDefiningOp<nn::ReshapeOp>())
      visit(reshape);
  return true;
}

} // namespace ingot::global
