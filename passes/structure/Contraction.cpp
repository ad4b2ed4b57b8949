#include "passes/structure/Contraction.h"

#include "dialects/Flow/FlowDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot {
namespace {

/// With fewer columns, most lanes of a tile would be padding.
constexpr int64_t kFewestColumns = 4;
/// Padded tiles are still quicker than loops that read this much again for each column.
constexpr int64_t kDeep = 128;

struct Factor {
  OpOperand *input;
  Operation *cast;
};

std::optional<Factor> matchFactor(GenericOp op, Value value) {
  Operation *cast = value.getDefiningOp();
  if (cast && !isa<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp>(cast))
    return std::nullopt;
  Value stored = cast ? cast->getOperand(0) : value;
  if (auto byte = stored.getDefiningOp<arith::BitcastOp>(); byte && byte.getType().isFloat(8))
    stored = byte.getIn();
  auto element = dyn_cast<BlockArgument>(stored);
  if (!element || element.getOwner() != op.getBody() || element.getType().isInteger(1))
    return std::nullopt;
  return Factor{op.getMatchingOpOperand(element), cast};
}

std::optional<std::pair<Factor, Factor>> matchSumOfProducts(GenericOp op) {
  Operation *sum = isReduction(op) ? getCombiner(op) : nullptr;
  if (!isa_and_nonnull<arith::AddFOp, arith::AddIOp>(sum))
    return std::nullopt;
  bool accumulatorFirst = sum->getOperand(0) == op.getBody()->getArguments().back();
  Operation *times = sum->getOperand(accumulatorFirst ? 1 : 0).getDefiningOp();
  if (!isa_and_nonnull<arith::MulFOp, arith::MulIOp>(times))
    return std::nullopt;
  std::optional<Factor> first = matchFactor(op, times->getOperand(0));
  std::optional<Factor> second = matchFactor(op, times->getOperand(1));
  if (!first || !second)
    return std::nullopt;
  return std::pair(*first, *second);
}

flow::PackedAttr getEncoding(OpOperand *input) {
  return dyn_cast_or_null<flow::PackedAttr>(
      cast<RankedTensorType>(input->get().getType()).getEncoding());
}

Contraction groupLoops(GenericOp op, Factor lhs, Factor rhs, const Shape &extents) {
  Contraction result{op, lhs.input, rhs.input, lhs.cast, rhs.cast};
  result.extents = extents;
  AffineMap lhsMap = op.getMatchingIndexingMap(lhs.input);
  AffineMap rhsMap = op.getMatchingIndexingMap(rhs.input);
  for (int64_t loop : getResultLoops(op)) {
    if (!rhsMap.isFunctionOfDim(loop))
      result.rows.push_back(loop);
    else
      (lhsMap.isFunctionOfDim(loop) ? result.batch : result.columns).push_back(loop);
  }
  result.depth = sortByUse(getReductionLoops(op), lhsMap);
  return result;
}

} // namespace

std::optional<Contraction> Contraction::match(Operation *op, ShapeAnalysis &shapes,
                                              function_ref<bool(Value)> isWeight) {
  auto generic = dyn_cast_or_null<GenericOp>(op);
  auto factors = generic ? matchSumOfProducts(generic) : std::nullopt;
  if (!factors)
    return std::nullopt;
  Shape extents = shapes.getLoopExtents(generic);
  Loops spanning = getResultLoops(generic);
  llvm::erase_if(spanning, [&](int64_t loop) { return extents[loop] == 1; });

  auto score = [&](const Contraction &candidate) {
    if (getEncoding(candidate.rhs))
      return 8;
    bool isDeep = isAtMost(kDeep, candidate.getSize(candidate.depth));
    if (isLess(candidate.getSize(candidate.columns), isDeep ? 2 : kFewestColumns))
      return 0;
    bool weight = isWeight && isWeight(candidate.rhs->get());
    bool innermost = llvm::is_contained(candidate.columns, spanning.back());
    return 1 + (weight ? 4 : 0) + (innermost ? 2 : 0);
  };
  Contraction written = groupLoops(generic, factors->first, factors->second, extents);
  Contraction swapped = groupLoops(generic, factors->second, factors->first, extents);
  // Sliding a window along the columns would turn every load of the right operand into a gather.
  int writtenScore = swapped.hasWindow() ? 0 : score(written);
  int swappedScore = written.hasWindow() ? 0 : score(swapped);
  if (writtenScore == 0 && swappedScore == 0)
    return std::nullopt;
  return writtenScore >= swappedScore ? written : swapped;
}

Index Contraction::getLoops(const Polynomial &batchIndex, const Polynomial &row,
                            const Polynomial &column, const Polynomial &depthIndex) const {
  Index loops(extents.size());
  auto spread = [&](ArrayRef<int64_t> group, const Polynomial &flat) {
    for (auto [loop, index] : llvm::zip_equal(group, delinearize(flat, select(extents, group))))
      loops[loop] = index;
  };
  spread(batch, batchIndex);
  spread(rows, row);
  spread(columns, column);
  spread(depth, depthIndex);
  return loops;
}

bool Contraction::hasWindow() const {
  AffineMap map = GenericOp(op).getMatchingIndexingMap(lhs);
  return llvm::any_of(map.getResults(), [&](AffineExpr expr) {
    auto indexes = [&](int64_t loop) { return expr.isFunctionOfDim(loop); };
    return llvm::any_of(rows, indexes) && llvm::any_of(depth, indexes);
  });
}

} // namespace ingot
