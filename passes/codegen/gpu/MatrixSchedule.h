#pragma once

#include "passes/codegen/gpu/MatrixUnit.h"
#include "passes/codegen/gpu/TileSource.h"

#include <string>

namespace ingot::codegen {

/// How workgroups with a matrix unit share out a product.
struct MatrixSchedule {
  std::string getName() const;
  int64_t countSubgroups() const { return subgroupsDown * subgroupsAcross; }

  /// Of a workgroup's tile, and of one step along the depth.
  int64_t rows, columns, depth;
  int64_t subgroupsDown, subgroupsAcross;
  int64_t stages;
  /// The workgroups that share a tile, each with a range of the depth.
  int64_t splits;
  /// The workgroups that a compute unit should hold at once.
  int64_t occupancy;

  bool operator==(const MatrixSchedule &) const = default;
};

/// What a schedule is chosen for. Dynamic extents are guesses.
struct MatrixProblem {
  const TileSource &lhs, &rhs;
  int64_t batches, rows, columns, depth;
  int64_t mostSplits;
  /// Whether each sum takes two registers.
  bool doublesSums;
};

/// The schedule that a model of the GPU expects to be fastest.
MatrixSchedule chooseMatrixSchedule(const GpuTraits &gpu, const MatrixUnit &unit,
                                    const MatrixProblem &problem);

} // namespace ingot::codegen
