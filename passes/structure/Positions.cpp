#include "passes/structure/Positions.h"

#include "dialects/NN/NNOps.h"
#include "passes/structure/Generics.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot {

Positions::Positions(ShapeAnalysis &shapes, GenericOp root, ArrayRef<Polynomial> row,
                     std::optional<Index> columnIndex)
    : shapes(shapes) {
  Shape extents = shapes.getLoopExtents(root);
  Index &rootLoops = loops[root] = Index(extents.size());
  for (auto [loop, index] : llvm::zip_equal(getResultLoops(root), row))
    rootLoops[loop] = index;
  if (columnIndex) {
    columns.emplace();
    for (auto [loop, index] : llvm::zip_equal(getReductionLoops(root), *columnIndex)) {
      rootLoops[loop] = index;
      if (extents[loop] != 1) {
        columns->push_back(index);
        columnExtents.push_back(extents[loop]);
      }
    }
  }
  for (Value result : root.getResults())
    entries[result] = {Index(row), false};
}

bool Positions::follow(Operation *op) {
  if (auto generic = dyn_cast<GenericOp>(op))
    return followGeneric(generic);
  auto reshape = dyn_cast<nn::ReshapeOp>(op);
  if (!reshape || !contains(reshape.getSource()))
    return false;
  Entry entry = entries.at(reshape.getSource());
  entry.index =
      reshapeIndex(entry.index, shapes.getShape(reshape.getSource()), shapes.getShape(reshape));
  entries[reshape] = std::move(entry);
  return true;
}

bool Positions::followGeneric(GenericOp op) {
  Shape extents = shapes.getLoopExtents(op);
  SmallVector<OpOperand *> reads = getReads(op);
  llvm::erase_if(reads, [&](OpOperand *read) { return !contains(read->get()); });
  if (reads.empty() || llvm::any_of(reads, [&](OpOperand *read) { return read->getOwner() != op; }))
    return false;

  // The operands that have positions decide the loops that index them.
  Index index(extents.size());
  llvm::SmallBitVector decided(extents.size());
  bool spans = false;
  for (OpOperand *read : reads) {
    spans |= spansColumns(read->get());
    for (auto [expr, position] :
         llvm::zip_equal(op.getMatchingIndexingMap(read).getResults(), get(read->get()))) {
      if (auto loop = dyn_cast<AffineDimExpr>(expr)) {
        index[loop.getPosition()] = position;
        decided.set(loop.getPosition());
      }
    }
  }

  // Two that put the same row on different loops, as in an outer product, meet only on a diagonal.
  auto decidesAll = [&](OpOperand *read) {
    return llvm::all_of(decided.set_bits(), [&](unsigned loop) {
      return extents[loop] == 1 || op.getMatchingIndexingMap(read).isFunctionOfDim(loop);
    });
  };
  if (llvm::none_of(reads, decidesAll))
    return false;

  // Whatever is left must run over the columns.
  Loops open = isReduction(op) ? getReductionLoops(op) : getResultLoops(op);
  llvm::erase_if(open, [&](int64_t loop) { return decided[loop] || extents[loop] == 1; });
  if (!open.empty()) {
    if (spans || !columns || select(extents, open) != columnExtents)
      return false;
    for (auto [loop, column] : llvm::zip_equal(open, *columns))
      index[loop] = column;
    spans = true;
  }
  for (OpOperand *read : reads) {
    AffineMap map = op.getMatchingIndexingMap(read);
    if (!map.isProjectedPermutation(/*allowZeroInResults=*/true) ||
        applyMap(map, index) != get(read->get()))
      return false;
    // Reading only the first element of a longer dimension would leave the others with no place.
    for (auto [expr, extent] : llvm::zip_equal(map.getResults(), shapes.getShape(read->get())))
      if (isa<AffineConstantExpr>(expr) && extent != 1)
        return false;
  }

  if (isReduction(op)) {
    Loops reduced = getReductionLoops(op);
    llvm::erase_if(reduced, [&](int64_t loop) { return extents[loop] == 1; });
    auto isSettled = [&](int64_t loop) { return decided[loop] || extents[loop] == 1; };
    if (!columns || !llvm::all_of(getResultLoops(op), isSettled) ||
        reduced.size() != columns->size() ||
        !std::ranges::is_permutation(select(index, reduced), *columns))
      return false;
    spans = false;
  }
  for (Value result : op.getResults())
    entries[result] = {applyMap(getResultMap(op), index), spans};
  loops[op] = std::move(index);
  return true;
}

} // namespace ingot
