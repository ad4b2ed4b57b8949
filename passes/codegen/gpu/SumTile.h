#pragma once

#include "passes/codegen/gpu/MatrixUnit.h"
#include "passes/codegen/gpu/SharedTile.h"

namespace ingot::codegen {

/// A workgroup's tile of sums in the registers of a matrix unit, and the products that add to it.
///
/// The subgroups form a grid. Those down it take turns at the blocks of rows, and those across it
/// each take a range of columns. A thread's sums are a vector for each of its subgroup's blocks,
/// row by row, and so are its fragments of a left operand.
class SumTile {
public:
  /// The subgroups down the grid, which are all the rest, must be whole teams.
  SumTile(GpuExport &code, const MatrixUnit &unit, mlir::Type element, int64_t rows,
          int64_t columns, int64_t subgroupsAcross = 1);

  int64_t countBlocksDown() const { return rows / kBlockEdge / subgroupsDown; }
  int64_t countBlocksAcross() const { return columns / kBlockEdge / subgroupsAcross; }
  /// Where an element of one of this thread's vectors is in the tile.
  Polynomial getRow(int64_t block, int64_t element) const;
  Polynomial getColumn(int64_t block, int64_t element) const;

  Values getZeros();
  /// Starts to add a product to `sums`, or to zero if there are none. The results may go to another
  /// product, but must pass through `wait` before any other use.
  Values multiply(const SharedTile &lhs, const SharedTile &rhs, mlir::ValueRange sums);
  /// The same for a left operand from `load`.
  Values multiply(mlir::ValueRange lhs, const SharedTile &rhs, mlir::ValueRange sums);
  /// The same for a left operand that is the sums of a tile with the same rows and one subgroup
  /// across, converted to the element type.
  Values multiplyChained(mlir::ValueRange lhs, const SharedTile &rhs, mlir::ValueRange sums);
  /// Waits for all but the last `pending` products. Until then, they may read their operands.
  Values wait(mlir::ValueRange sums, int64_t pending = 0);

  Values load(const SharedTile &lhs);

  const MatrixUnit &unit;
  const int64_t rows, columns;

private:
  enum class Operand : uint8_t { Left, Right, RightOfChain };

  Polynomial getFirstRow(int64_t blockDown) const;
  Polynomial getFirstColumn(int64_t blockAcross) const;
  mlir::Value loadFragment(const SharedTile &tile, Operand operand, const Polynomial &position,
                           int64_t step);
  mlir::Value getHandle(const SharedTile &tile, const Polynomial &position, int64_t step);
  /// `lhsTile` is null if the left operand is `fragments`.
  Values multiplyBySubgroups(const SharedTile *lhsTile, mlir::ValueRange fragments,
                             const SharedTile &rhs, Operand right, mlir::ValueRange before);
  Values multiplyByTeams(const SharedTile *lhsTile, mlir::ValueRange fragments,
                         const SharedTile &rhs, mlir::ValueRange before);
  Values multiply(const SharedTile *lhsTile, mlir::ValueRange fragments, const SharedTile &rhs,
                  Operand right, mlir::ValueRange before);

  GpuExport &code;
  KernelBuilder &builder;
  mlir::Type element;
  int64_t subgroupsDown, subgroupsAcross;
  Polynomial lane, down, across;
};

} // namespace ingot::codegen
