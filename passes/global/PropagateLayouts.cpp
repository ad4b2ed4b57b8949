#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "passes/global/Dialects.h"
#include "passes/global/LayoutPropagator.h"
#include "passes/global/Passes.h"
#include "passes/structure/Contraction.h"
#include "passes/structure/Programs.h"

using namespace mlir;

namespace ingot::global {

#define GEN_PASS_DEF_PROPAGATELAYOUTSPASS
#include "passes/global/Passes.h.inc"

using linalg::GenericOp;

void LayoutPropagator::visit(Operation *op) {
  builder.setInsertionPoint(op);
  llvm::TypeSwitch<Operation *>(op)
      .Case<GenericOp, nn::ReshapeOp, tensor::PadOp, tensor::ExtractSliceOp, tensor::ConcatOp>(
          [&](auto typed) { propagate(typed); });
}

static RankedTensorType permute(Type type, ArrayRef<int64_t> permutation) {
  auto tensor = cast<RankedTensorType>(type);
  return tensor.clone(applyPermutation(tensor.getShape(), permutation));
}

Value LayoutPropagator::createEmptyLike(Value source, ArrayRef<int64_t> permutation) {
  RankedTensorType type = permute(source.getType(), permutation);
  SmallVector<Value> dims;
  for (auto [dim, extent] : llvm::enumerate(select(shapes.getShape(source), permutation)))
    if (type.isDynamicDim(dim))
      dims.push_back(shapes.materialize(builder, source.getLoc(), extent));
  return tensor::EmptyOp::create(builder, source.getLoc(), type, dims);
}

Value LayoutPropagator::transpose(Value source, ArrayRef<int64_t> permutation) {
  if (source.getDefiningOp<tensor::EmptyOp>())
    return createEmptyLike(source, permutation);
  // A reduction's start must stay a plain fill, by which a softmax or a product is recognised.
  if (TypedAttr value = findFill(source))
    return createFill(builder, source.getLoc(), createEmptyLike(source, permutation), value);
  std::optional<Transpose> earlier = matchTranspose(source);
  if (earlier && invertPermutationVector(earlier->permutation) == permutation)
    return earlier->source;
  return createTranspose(builder, source.getLoc(), source, createEmptyLike(source, permutation),
                         permutation);
}

Value LayoutPropagator::restore(Value stored, ArrayRef<int64_t> layout) {
  Loops inverse = invertPermutationVector(layout);
  return createTranspose(builder, stored.getLoc(), stored, createEmptyLike(stored, inverse),
                         inverse);
}

std::optional<Loops> LayoutPropagator::findLayout(Value value) {
  std::optional<Transpose> found = matchTranspose(value);
  if (!found || isIdentityPermutation(found->permutation))
    return std::nullopt;
  return invertPermutationVector(found->permutation);
}

void LayoutPropagator::propagate(tensor::PadOp op) {
  std::optional<Loops> layout = findLayout(op.getSource());
  if (!layout)
    return;
  Value padding = op.getConstantPaddingValue();
  if (op->isAncestor(padding.getParentBlock()->getParentOp()))
    padding = builder.clone(*padding.getDefiningOp())->getResult(0);
  op.replaceAllUsesWith(
      restore(tensor::PadOp::create(builder, op.getLoc(), permute(op.getType(), *layout),
                                    transpose(op.getSource(), *layout),
                                    applyPermutation(op.getMixedLowPad(), *layout),
                                    applyPermutation(op.getMixedHighPad(), *layout), padding),
              *layout));
}

void LayoutPropagator::propagate(tensor::ExtractSliceOp op) {
  if (std::optional<Loops> layout = findLayout(op.getSource()))
    op.replaceAllUsesWith(
        restore(tensor::ExtractSliceOp::create(builder, op.getLoc(), permute(op.getType(), *layout),
                                               transpose(op.getSource(), *layout),
                                               applyPermutation(op.getMixedOffsets(), *layout),
                                               applyPermutation(op.getMixedSizes(), *layout),
                                               applyPermutation(op.getMixedStrides(), *layout)),
                *layout));
}

void LayoutPropagator::propagate(tensor::ConcatOp op) {
  std::optional<Loops> layout = findLayout(op.getInputs().front());
  auto agrees = [&](Value input) { return findLayout(input) == layout; };
  if (!layout || !llvm::all_of(op.getInputs(), agrees))
    return;
  SmallVector<Value> inputs;
  for (Value input : op.getInputs())
    inputs.push_back(transpose(input, *layout));
  op.replaceAllUsesWith(
      restore(tensor::ConcatOp::create(builder, op.getLoc(), permute(op.getType(), *layout),
                                       invertPermutationVector(*layout)[op.getDim()], inputs),
              *layout));
}

/// Reads transposed inputs from their sources. Returns the inputs that changed.
SmallVector<OpOperand *> LayoutPropagator::absorbTransposes(GenericOp op) {
  SmallVector<OpOperand *> absorbed;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  for (OpOperand *input : op.getDpsInputOperands()) {
    std::optional<Transpose> found = matchTranspose(input->get());
    if (!found)
      continue;
    AffineMap &map = maps[input->getOperandNumber()];
    map = map.getSubMap(llvm::to_vector_of<unsigned>(invertPermutationVector(found->permutation)));
    input->set(found->source);
    absorbed.push_back(input);
  }
  setMaps(op, maps);
  return absorbed;
}

void LayoutPropagator::setMaps(GenericOp op, ArrayRef<AffineMap> maps) {
  op.setIndexingMapsAttr(builder.getAffineMapArrayAttr(maps));
  op->removeAttr(linalg::LinalgDialect::kMemoizedIndexingMapsAttrName);
}

/// The parallel loops of `op` in the order of the one transpose that reads its result, perhaps
/// converted, if that keeps the innermost in place. This is how attention joins its heads again.
static std::optional<Loops> findOrderOfReader(GenericOp op) {
  Value result = op.getResult(0);
  auto getReader = [](Value value) {
    return value.hasOneUse() ? dyn_cast<GenericOp>(*value.user_begin()) : nullptr;
  };
  GenericOp reader = getReader(result);
  auto isIdentity = [](AffineMap map) { return map.isIdentity(); };
  if (reader && reader.getNumDpsInputs() == 1 &&
      llvm::all_of(reader.getIndexingMapsArray(), isIdentity))
    reader = getReader(result = reader.getResult(0));
  std::optional<Transpose> found = reader ? matchTranspose(reader.getResult(0)) : std::nullopt;
  if (!found || found->source != result ||
      found->permutation.back() + 1 != std::ssize(found->permutation))
    return std::nullopt;
  return applyPermutation(getResultLoops(op), found->permutation);
}

/// The parallel loops of `op` in the order in which its result is best stored.
Loops LayoutPropagator::chooseOrder(GenericOp op, ArrayRef<OpOperand *> absorbed) {
  Loops loops = getResultLoops(op);
  auto isWeight = [&](Value value) { return constants.contains(value); };
  if (std::optional<Contraction> contraction = Contraction::match(op, shapes, isWeight)) {
    if (!isWeight(contraction->rhs->get()) && !contraction->hasWindow())
      return findOrderOfReader(op).value_or(loops);
    // Groups of channels sit next to the channels in them.
    return llvm::to_vector(
        llvm::concat<int64_t>(contraction->rows, contraction->batch, contraction->columns));
  }

  Shape extents = shapes.getLoopExtents(op);
  for (OpOperand *input : absorbed) {
    AffineMap map = op.getMatchingIndexingMap(input);
    auto covers = [&](int64_t loop) { return map.isFunctionOfDim(loop) || extents[loop] == 1; };
    if (!isWeight(input->get()) && llvm::all_of(loops, covers))
      return sortByUse(loops, map);
  }
  // A gather of the same rank, such as a resize, nearly always keeps its dimensions in place.
  for (auto gather : op.getBody()->getOps<tensor::ExtractOp>())
    if (std::optional<Loops> layout = findLayout(gather.getTensor()))
      if (layout->size() == loops.size())
        return applyPermutation(loops, *layout);
  return loops;
}

/// A window reads its weights again for every pixel, so they should lie along the lanes too.
void LayoutPropagator::alignWindowWeights(GenericOp op, int64_t innermostLoop) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (llvm::all_of(maps, permutesOrBroadcasts) || Contraction::match(op, shapes))
    return;
  for (OpOperand *input : op.getDpsInputOperands()) {
    AffineMap &map = maps[input->getOperandNumber()];
    std::optional<unsigned> dim = map.getResultPosition(builder.getAffineDimExpr(innermostLoop));
    if (!dim || *dim + 1 == map.getNumResults() || !constants.contains(input->get()) ||
        !op.payloadUsesValueFromOperand(input))
      continue;
    Loops layout = llvm::to_vector(llvm::seq<int64_t>(map.getNumResults()));
    std::rotate(layout.begin() + *dim, layout.begin() + *dim + 1, layout.end());
    input->set(transpose(input->get(), layout));
    map = map.getSubMap(llvm::to_vector_of<unsigned>(layout));
  }
  setMaps(op, maps);
}

void LayoutPropagator::propagate(GenericOp op) {
  if (splitLoops(op))
    return;
  SmallVector<OpOperand *> absorbed = absorbTransposes(op);
  if (std::optional<Transpose> copy = matchTranspose(op.getResult(0))) {
    if (!absorbed.empty() && isIdentityPermutation(copy->permutation) &&
        copy->source.getType() == op.getResult(0).getType())
      op.getResult(0).replaceAllUsesWith(copy->source);
    return;
  }
  Loops written = getResultLoops(op);
  Loops order = chooseOrder(op, absorbed);
  if (!order.empty())
    alignWindowWeights(op, order.back());
  Loops layout;
  for (int64_t loop : order)
    layout.push_back(llvm::find(written, loop) - written.begin());
  if (isIdentityPermutation(layout))
    return;

  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<Value> inits;
  for (OpOperand &init : op.getDpsInitsMutable()) {
    inits.push_back(transpose(init.get(), layout));
    AffineMap &map = maps[init.getOperandNumber()];
    map = map.getSubMap(llvm::to_vector_of<unsigned>(layout));
  }
  auto stored = GenericOp::create(builder, op.getLoc(), ValueRange(inits).getTypes(),
                                  op.getDpsInputs(), inits, maps, op.getIteratorTypesArray());
  IRMapping mapping;
  op.getRegion().cloneInto(&stored.getRegion(), mapping);
  for (auto [old, result] : llvm::zip_equal(op.getResults(), stored.getResults()))
    old.replaceAllUsesWith(restore(result, layout));
}

namespace {

struct PropagateLayoutsPass : impl::PropagateLayoutsPassBase<PropagateLayoutsPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (Operation *program : getPrograms(getOperation())) {
      LayoutPropagator propagator(program, symbols);
      for (Operation *op : getHostOps(program))
        propagator.visit(op);
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace ingot::global
