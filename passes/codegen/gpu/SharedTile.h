#pragma once

#include "passes/codegen/gpu/GpuExport.h"

namespace ingot::codegen {

/// An operand of positions by depth in workgroup memory.
///
/// It is stored as rows that run along the depth, or along the positions if it is transposed. Long
/// rows are cut into *strips* of at most 128 bytes. Within a strip, the number of each 16-byte
/// chunk is XORed with bits of its row's, so that eight chunks down or across lie in distinct
/// banks. Bulk copies write this layout, and team products read it.
struct SharedTile {
  /// Where a tile may start, since the hardware swizzles by the bits of the address.
  static constexpr int64_t kAlignment = 1024;

  mlir::Type getElementType() const;
  int64_t getRows() const { return transposed ? depth : positions; }
  int64_t getColumns() const { return transposed ? positions : depth; }
  int64_t getStripWidth() const;

  /// The offset of an element by its stored row and column.
  Polynomial getOffset(GpuExport &code, const Polynomial &row, const Polynomial &column) const;
  /// The same before swizzling, which leaves every eighth row alone.
  Polynomial getPlainOffset(const Polynomial &row, const Polynomial &column) const;

  mlir::Value buffer;
  Polynomial origin;
  /// A stored row is a multiple of 32 bytes.
  int64_t positions = 0;
  int64_t depth = 0;
  bool transposed = false;
};

} // namespace ingot::codegen
