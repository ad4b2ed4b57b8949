#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "passes/input/Dialects.h"
#include "passes/input/Passes.h"
#include "passes/structure/Generics.h"
#include "passes/structure/Programs.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::input {

#define GEN_PASS_DEF_NORMALIZEGENERICSPASS
#include "passes/input/Passes.h.inc"

namespace {

bool hasOwnLoop(AffineExpr expr) { return isa<AffineDimExpr>(expr); }

bool matchesResultMap(GenericOp op, AffineMap map) {
  for (auto [loop, iterator] : llvm::enumerate(op.getIteratorTypesArray()))
    if (map.isFunctionOfDim(loop) != (iterator == utils::IteratorType::parallel))
      return false;
  return true;
}

bool isNormal(GenericOp op) {
  AffineMap map = getResultMap(op);
  if (!llvm::all_of(map.getResults(), hasOwnLoop) || !matchesResultMap(op, map) ||
      llvm::any_of(op->getOpOperands(), [&](OpOperand &input) { return op.isScalar(&input); }))
    return false;
  return isReduction(op) ||
         (op.getNumResults() == 1 && op.getBody()->getArguments().back().use_empty());
}

/// Whether each result's map holds loops once each, and zeros for dimensions of extent 1.
bool writesEachElement(GenericOp op) {
  for (OpOperand &init : op.getDpsInitsMutable()) {
    AffineMap map = op.getMatchingIndexingMap(&init);
    if (!map.isProjectedPermutation(/*allowZeroInResults=*/true) &&
        !llvm::all_of(map.getResults(), [](AffineExpr expr) { return expr == 0; }))
      return false;
    for (auto [expr, extent] : llvm::zip_equal(map.getResults(), op.getShape(&init)))
      if (!hasOwnLoop(expr) && extent != 1)
        return false;
  }
  return true;
}

/// `value` under a type that differs from its own only in dimensions of extent 1.
Value changeUnitDims(OpBuilder &builder, Value value, RankedTensorType type) {
  if (value.getType() == type)
    return value;
  return nn::ReshapeOp::create(builder, value.getLoc(), type, value,
                               tensor::createDynamicDimValues(builder, value.getLoc(), value));
}

/// Replaces the results of `op` at `kept`, which share a map, with those of a normal generic.
void rebuild(OpBuilder &builder, GenericOp op, ArrayRef<unsigned> kept) {
  AffineMap writtenMap = op.getMatchingIndexingMap(op.getDpsInitOperand(kept.front()));
  llvm::SmallBitVector unitDims(writtenMap.getNumResults());
  for (auto [dim, expr] : llvm::enumerate(writtenMap.getResults()))
    unitDims[dim] = !hasOwnLoop(expr);
  AffineMap resultMap = writtenMap.dropResults(unitDims);
  bool reduces = !resultMap.isPermutation();

  IRMapping mapping;
  SmallVector<Value> inputs;
  SmallVector<Value> inits;
  SmallVector<AffineMap> maps;
  SmallVector<BlockArgument> elements;
  for (OpOperand &operand : op->getOpOperands()) {
    BlockArgument element = op.getMatchingBlockArgument(&operand);
    if (op.isScalar(&operand)) {
      mapping.map(element, operand.get());
    } else if (op.isDpsInput(&operand) || (!reduces && !element.use_empty())) {
      inputs.push_back(operand.get());
      maps.push_back(op.getMatchingIndexingMap(&operand));
      elements.push_back(element);
    }
  }
  for (unsigned result : kept) {
    Value init = op.getDpsInits()[result];
    auto type = cast<RankedTensorType>(init.getType());
    SmallVector<int64_t> shape;
    for (auto [dim, extent] : llvm::enumerate(type.getShape()))
      if (!unitDims[dim])
        shape.push_back(extent);
    inits.push_back(changeUnitDims(builder, init, type.clone(shape)));
    maps.push_back(resultMap);
    if (reduces)
      elements.push_back(op.getMatchingBlockArgument(op.getDpsInitOperand(result)));
  }

  SmallVector<utils::IteratorType> iterators;
  for (unsigned loop : llvm::seq(op.getNumLoops()))
    iterators.push_back(resultMap.isFunctionOfDim(loop) ? utils::IteratorType::parallel
                                                        : utils::IteratorType::reduction);
  auto buildBody = [&](OpBuilder &inner, Location loc, ValueRange arguments) {
    for (auto [element, argument] : llvm::zip(elements, arguments))
      mapping.map(element, argument);
    for (Operation &step : op.getBody()->without_terminator())
      inner.clone(step, mapping);
    linalg::YieldOp::create(inner, loc, llvm::map_to_vector(kept, [&](unsigned result) {
                              return mapping.lookupOrDefault(
                                  op.getBody()->getTerminator()->getOperand(result));
                            }));
  };
  auto normal = GenericOp::create(builder, op.getLoc(), ValueRange(inits).getTypes(), inputs, inits,
                                  maps, iterators, buildBody);
  normal->setDiscardableAttrs(op->getDiscardableAttrDictionary());
  normal->removeDiscardableAttr(linalg::LinalgDialect::kMemoizedIndexingMapsAttrName);
  for (auto [result, value] : llvm::zip_equal(kept, normal.getResults())) {
    Value old = op.getResult(result);
    old.replaceAllUsesWith(changeUnitDims(builder, value, cast<RankedTensorType>(old.getType())));
  }
}

LogicalResult normalize(GenericOp op) {
  if (op.getNumResults() == 0)
    return success();
  if (!writesEachElement(op))
    return emitError(op.getLoc())
           << "each dimension of a linalg op's result must be indexed by a loop of its own";
  auto maps = llvm::to_vector(ArrayRef(op.getIndexingMapsArray()).take_back(op.getNumResults()));
  bool reduces = llvm::any_of(maps, [](AffineMap map) { return !inversePermutation(map); });
  if (reduces && !llvm::all_equal(maps))
    return emitError(op.getLoc()) << "the results of a reduction must share one indexing map; "
                                     "write a linalg op for each";
  if (isNormal(op))
    return success();

  OpBuilder builder(op);
  auto results = llvm::to_vector(llvm::seq(op.getNumResults()));
  if (reduces)
    rebuild(builder, op, results);
  else
    for (unsigned result : results)
      rebuild(builder, op, result);
  op.erase();
  return success();
}

struct NormalizeGenericsPass : impl::NormalizeGenericsPassBase<NormalizeGenericsPass> {
  void runOnOperation() override {
    getOperation().walk([&](GenericOp op) {
      if (failed(normalize(op)))
        signalPassFailure();
    });
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace ingot::input
