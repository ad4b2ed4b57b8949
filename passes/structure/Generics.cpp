#include "passes/structure/Generics.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot {

Loops getResultLoops(GenericOp op) {
  AffineMap map = getResultMap(op);
  Loops loops;
  for (unsigned dim : llvm::seq(map.getNumResults()))
    loops.push_back(map.getDimPosition(dim));
  return loops;
}

Loops sortByUse(Loops loops, AffineMap map) {
  auto lastUse = [&](int64_t loop) {
    int64_t last = -1;
    for (auto [dim, expr] : llvm::enumerate(map.getResults()))
      if (expr.isFunctionOfDim(loop))
        last = static_cast<int64_t>(dim);
    return last;
  };
  llvm::sort(loops, [&](int64_t a, int64_t b) {
    return std::pair(lastUse(a), a) < std::pair(lastUse(b), b);
  });
  return loops;
}

Loops getReductionLoops(GenericOp op) {
  SmallVector<unsigned> dims;
  op.getReductionDims(dims);
  Loops loops(dims.begin(), dims.end());
  for (AffineMap map : op.getIndexingMapsArray())
    if (llvm::any_of(loops, [&](int64_t loop) { return map.isFunctionOfDim(loop); }))
      return sortByUse(loops, map);
  return loops;
}

OpOperand *getCopiedInput(GenericOp op) {
  Block *body = op.getBody();
  auto yielded = dyn_cast<BlockArgument>(body->getTerminator()->getOperand(0));
  if (isReduction(op) || !yielded || yielded.getOwner() != body)
    return nullptr;
  return op.getMatchingOpOperand(yielded);
}

bool isExpensive(GenericOp op) {
  constexpr int kCheapOps = 12;
  int count = 0;
  bool transcendental = false;
  op.getBody()->walk([&](Operation *inner) {
    count += static_cast<int>(!isa<arith::ConstantOp, linalg::IndexOp, linalg::YieldOp>(inner));
    transcendental |= isa<math::MathDialect>(inner->getDialect()) &&
                      !isa<math::AbsFOp, math::AbsIOp, math::FmaOp, math::FloorOp, math::CeilOp,
                           math::RoundEvenOp, math::CopySignOp, math::IsNaNOp>(inner);
  });
  return transcendental || count > kCheapOps;
}

SmallVector<OpOperand *> getReads(Operation *op) {
  SmallVector<OpOperand *> reads;
  auto generic = dyn_cast<GenericOp>(op);
  op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
    for (OpOperand &operand : inner->getOpOperands()) {
      bool shapeOnly = generic && inner == op && !generic.payloadUsesValueFromOperand(&operand) &&
                       !(isReduction(generic) && generic.isDpsInit(&operand));
      if (isa<RankedTensorType>(operand.get().getType()) && !shapeOnly)
        reads.push_back(&operand);
    }
  });
  return reads;
}

Operation *getCombiner(GenericOp op) {
  return op.getNumResults() == 1 ? getCombiner(op, 0) : nullptr;
}

Operation *getCombiner(GenericOp op, unsigned result) {
  Value accumulator = op.getRegionOutputArgs()[result];
  Operation *combiner = op.getBody()->getTerminator()->getOperand(result).getDefiningOp();
  if (!accumulator.hasOneUse() || *accumulator.user_begin() != combiner || !combiner->hasOneUse())
    return nullptr;
  bool associative =
      isa<arith::AddFOp, arith::MulFOp, arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp,
          arith::MinNumFOp, arith::AddIOp, arith::MulIOp, arith::MaxSIOp, arith::MinSIOp,
          arith::MaxUIOp, arith::MinUIOp, arith::AndIOp, arith::OrIOp, arith::XOrIOp>(combiner);
  // An index has no fixed width in the IR, and so no lowest or highest value to start from.
  return associative && !accumulator.getType().isIndex() && combiner->hasOneUse() ? combiner
                                                                                  : nullptr;
}

std::optional<Transpose> matchTranspose(Value value) {
  auto op = value.getDefiningOp<GenericOp>();
  OpOperand *input = op ? getCopiedInput(op) : nullptr;
  if (!input || !op.getMatchingIndexingMap(input).isPermutation() ||
      input->get().getType().isIntOrIndexOrFloat())
    return std::nullopt;
  AffineMap loopToSource = inversePermutation(op.getMatchingIndexingMap(input));
  Transpose transpose{input->get(), {}};
  for (int64_t loop : getResultLoops(op))
    transpose.permutation.push_back(loopToSource.getDimPosition(loop));
  return transpose;
}

Value createGeneric(OpBuilder &builder, Location loc, ValueRange inputs, Value destination,
                    ArrayRef<AffineMap> maps, BodyBuilder body) {
  SmallVector<utils::IteratorType> iterators;
  for (unsigned loop : llvm::seq(maps.back().getNumDims()))
    iterators.push_back(maps.back().isFunctionOfDim(loop) ? utils::IteratorType::parallel
                                                          : utils::IteratorType::reduction);
  auto op = GenericOp::create(builder, loc, destination.getType(), inputs, destination, maps,
                              iterators, [&](OpBuilder &inner, Location, ValueRange elements) {
                                linalg::YieldOp::create(inner, loc, body(inner, elements));
                              });
  return op.getResult(0);
}

static AffineMap getIdentity(OpBuilder &builder, Value tensor) {
  return builder.getMultiDimIdentityMap(cast<RankedTensorType>(tensor.getType()).getRank());
}

Value createElementwise(OpBuilder &builder, Location loc, ValueRange inputs, Value destination,
                        BodyBuilder body) {
  SmallVector<AffineMap> maps(inputs.size() + 1, getIdentity(builder, destination));
  return createGeneric(builder, loc, inputs, destination, maps, body);
}

Value createFill(OpBuilder &builder, Location loc, Value destination, TypedAttr value) {
  return createElementwise(builder, loc, {}, destination, [&](OpBuilder &inner, ValueRange) {
    return arith::ConstantOp::create(inner, loc, value).getResult();
  });
}

Value createTranspose(OpBuilder &builder, Location loc, Value source, Value destination,
                      ArrayRef<int64_t> permutation) {
  AffineMap read = AffineMap::getMultiDimMapWithTargets(
      permutation.size(), llvm::to_vector_of<unsigned>(invertPermutationVector(permutation)),
      builder.getContext());
  return createGeneric(builder, loc, source, destination, {read, getIdentity(builder, destination)},
                       [](OpBuilder &, ValueRange elements) { return elements[0]; });
}

} // namespace ingot
