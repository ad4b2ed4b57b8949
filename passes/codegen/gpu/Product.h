#pragma once

#include "passes/codegen/gpu/MatrixUnit.h"
#include "passes/codegen/gpu/TileSource.h"
#include "passes/structure/Contraction.h"

namespace ingot::codegen {

/// A contraction with each group of loops seen as one.
struct Product {
  Product(const Contraction &contraction, const GpuTraits &gpu);

  /// The narrow, signed type of both operands, or null.
  mlir::Type getFactorType() const;
  /// The matrix unit that suits the types, or null.
  const MatrixUnit *findUnit(const GpuTraits &gpu) const;
  /// Where a packed right operand keeps an element.
  Polynomial getPackedOffset(const Polynomial &batch, const Polynomial &column,
                             const Polynomial &k) const;
  /// An operand before its cast. Its batch has an axis for each of the batch loops.
  TileSource getSource(GpuDrafts &drafts, bool isLeft) const;
  Index getBatchIndex(GpuExport &code, const Polynomial &batch) const;

  /// The most results, up to `most`, that can be stored as one vector along a row or a column.
  int64_t findStoreWidth(GpuDrafts &drafts, int64_t most, bool alongRow = true) const;

  const Contraction &contraction;
  /// Of the sums.
  mlir::Type type;
  Polynomial batches, rows, columns, depth;
  int64_t panelWidth;
};

} // namespace ingot::codegen
