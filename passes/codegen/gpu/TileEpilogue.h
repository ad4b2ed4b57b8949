#pragma once

#include "passes/codegen/gpu/Product.h"
#include "passes/codegen/gpu/SumTile.h"

namespace ingot::codegen {

/// How a product's results are best stored.
struct StorePlan {
  StorePlan(GpuDrafts &drafts, const Product &product);

  bool alongRow = true;
  int64_t width;
};

/// Applies the fused consumers to a tile of sums, and stores the results.
///
/// The sums pass through workgroup memory, and come back as whole *lines*: rows, or columns if
/// those are contiguous in the result. So accesses are wide and coalesced whatever the lanes held,
/// and the consumers are emitted a few times and not once for each sum.
class TileEpilogue {
public:
  /// The tile goes in pieces if it would need more than `mostBytes`. With a `clusterSize`, that
  /// many workgroups add up their tiles, and each stores a part.
  TileEpilogue(GpuExport &code, const Product &product, StorePlan plan, const SumTile &tile,
               int64_t mostBytes, int64_t clusterSize);

  int64_t countBytes() const;

  /// `corner` is a batch, row and column. `member` is this workgroup's number in its cluster.
  /// `memory` must be idle, and is left with no barrier after its last use.
  void write(mlir::ValueRange sums, mlir::Value memory, const Index &corner,
             const Polynomial &member);

private:
  int64_t countLines() const { return plan.alongRow ? tile.rows / pieces : tile.columns; }
  int64_t getLineLength() const { return plan.alongRow ? tile.columns : tile.rows / pieces; }
  int64_t countPlanes() const;
  int64_t getLineStride() const;
  int64_t getPlaneStride() const;
  Address getAddress(const Polynomial &line, const Polynomial &place) const;

  void stage(mlir::ValueRange sums, int64_t piece);
  mlir::Value collect(const Polynomial &line, const Polynomial &vector);
  void storeStaged(const Index &corner, const Polynomial &member);
  void synchronize();

  GpuExport &code;
  KernelBuilder &builder;
  const Product &product;
  StorePlan plan;
  const SumTile &tile;
  int64_t clusterSize;
  int64_t pieces = 1;
  mlir::Value staging;
};

} // namespace ingot::codegen
