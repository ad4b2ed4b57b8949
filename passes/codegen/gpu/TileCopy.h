#pragma once

#include "passes/codegen/gpu/MatrixUnit.h"
#include "passes/codegen/gpu/SharedTile.h"
#include "passes/codegen/gpu/TileSource.h"

namespace ingot::codegen {

/// A walk through a source, one tile at a time. What lies outside the source reads as zero.
struct TileWalk {
  enum Direction : uint8_t { AlongDepth, AlongPositions };

  int64_t countBytes() const;

  const TileSource &source;
  /// The first tile's corner. It must be provably a multiple of the source's width.
  Index origin;
  int64_t positions, depth;
  Direction direction = AlongDepth;
};

/// Copies the tiles of a walk to workgroup memory, by the best means that the unit and source have.
class TileCopy {
public:
  enum class Means : uint8_t {
    /// `fetch` and `deposit`. Only these can run fused producers, or transpose.
    Registers,
    /// `start`, by every thread.
    Chunks,
    /// `startInBulk`, by one thread.
    Bulk,
  };

  /// `buffer` has the source's element type.
  TileCopy(GpuExport &code, const MatrixUnit &unit, const TileWalk &walk, mlir::Value buffer);

  /// The layout of a tile that starts this many elements into the buffer.
  SharedTile getTile(const Polynomial &origin) const;

  Values fetch(const Polynomial &number);
  void deposit(mlir::ValueRange fetched, const SharedTile &tile);
  void start(const Polynomial &number, const SharedTile &tile);
  void startInBulk(const Polynomial &number, const SharedTile &tile, const Address &signal);

  TileWalk walk;
  Means means = Means::Registers;

private:
  /// A patch of each tile that this thread copies.
  struct Share {
    mlir::Value exists;
    Polynomial row, column;
  };

  void dealShares();
  /// The source's index for a stored row and column of a tile.
  Index getIndex(const Polynomial &number, const Polynomial &row, const Polynomial &column) const;

  GpuExport &code;
  KernelBuilder &builder;
  SharedTile layout;
  /// Whether the source's vectors run down the stored rows.
  bool turns;
  int64_t shareHeight = 1, shareWidth = 1;
  std::vector<Share> shares;
  TileSource::BulkView view;
};

} // namespace ingot::codegen
