#include "passes/codegen/gpu/Product.h"

#include "passes/codegen/common/Products.h"
#include "passes/codegen/gpu/Probes.h"
#include "passes/structure/Panels.h"

using namespace mlir;

namespace ingot::codegen {

Product::Product(const Contraction &contraction, const GpuTraits &gpu)
    : contraction(contraction), type(contraction.getAccumulatorType()),
      batches(contraction.getSize(contraction.batch)), rows(contraction.getSize(contraction.rows)),
      columns(contraction.getSize(contraction.columns)),
      depth(contraction.getSize(contraction.depth)),
      panelWidth(getPanelWidth(gpu.target, getElementTypeOrSelf(contraction.rhs->get()), columns)) {
}

Type Product::getFactorType() const {
  auto getType = [](Operation *cast) {
    return isa_and_nonnull<arith::ExtFOp, arith::ExtSIOp>(cast) ? cast->getOperand(0).getType()
                                                                : Type();
  };
  Type left = getType(contraction.lhsCast);
  return left == getType(contraction.rhsCast) ? left : Type();
}

const MatrixUnit *Product::findUnit(const GpuTraits &gpu) const {
  Type element = getFactorType();
  if (!element || type != getSumType(element) || batches * rows * columns * depth == 0)
    return nullptr;
  return MatrixUnit::find(gpu.target, element);
}

Polynomial Product::getPackedOffset(const Polynomial &batch, const Polynomial &column,
                                    const Polynomial &k) const {
  return linearize({batch, floorDiv(column, panelWidth), k, mod(column, panelWidth)},
                   {batches, ceilDiv(columns, panelWidth), depth, panelWidth});
}

TileSource Product::getSource(GpuDrafts &drafts, bool isLeft) const {
  OpOperand *operand = isLeft ? contraction.lhs : contraction.rhs;
  Shape batchShape = select(contraction.extents, contraction.batch);
  Shape shape = batchShape;
  shape.append({isLeft ? rows : columns, depth});
  auto toTensor = [=, this](const Index &index) -> Index {
    Polynomial batch = linearize(ArrayRef(index).drop_back(2), batchShape);
    const Polynomial &position = index[batchShape.size()];
    if (isPacked(operand->get()))
      return {getPackedOffset(batch, position, index.back())};
    return applyMap(
        linalg::GenericOp(contraction.op).getMatchingIndexingMap(operand),
        contraction.getLoops(batch, isLeft ? position : 0, isLeft ? 0 : position, index.back()));
  };
  return {drafts, operand->get(), shape, toTensor};
}

Index Product::getBatchIndex(GpuExport &code, const Polynomial &batch) const {
  return code.split(batch, select(contraction.extents, contraction.batch));
}

int64_t Product::findStoreWidth(GpuDrafts &drafts, int64_t most, bool alongRow) const {
  const Polynomial &length = alongRow ? columns : rows;
  return findVectorWidth(drafts, most, length, [&](GpuExport &trial, int64_t width) {
    auto any = [&](const Polynomial &extent) { return trial.bound(trial.thread, extent); };
    Polynomial batch = any(batches);
    Polynomial line = any(alongRow ? rows : columns);
    trial.inVector(any(floorDiv(length, width)), width, [&](const Polynomial &place) {
      Index loops =
          contraction.getLoops(batch, alongRow ? line : place, alongRow ? place : line, 0);
      storeSum(trial, contraction, loops, trial.builder.getZero(VectorType::get(width, type)));
      return Values();
    });
  });
}

} // namespace ingot::codegen
