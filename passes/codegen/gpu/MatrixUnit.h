// The matrix instructions of each family of GPUs, all seen as products into 16x16 blocks of sums.
#pragma once

#include "dialects/HAL/HALDialect.h"
#include "passes/shapes/Polynomial.h"

#include <array>

namespace ingot::codegen {

/// The rows of any block, and the columns of a block of sums.
inline constexpr int64_t kBlockEdge = 16;
/// What one thread moves in one access, and the unit in which tiles are swizzled.
inline constexpr int64_t kChunkBytes = 16;

/// Which sums of a block each lane holds. The lane's number and the element's are each read as
/// digits, from the lowest, and each digit moves along the rows or the columns.
struct LaneLayout {
  struct Digit {
    int64_t count = 1;
    int64_t rowStep = 0;
    int64_t columnStep = 0;
  };

  Polynomial getRow(const Polynomial &lane, int64_t element) const;
  Polynomial getColumn(const Polynomial &lane, int64_t element) const;
  int64_t countElements() const;
  /// How many elements in turn are neighbours in a row.
  int64_t getRunLength() const { return elements[0].columnStep == 1 ? elements[0].count : 1; }
  /// The bits in which the numbers of the lanes that share a row differ.
  llvm::SmallVector<int64_t> getRowDistances() const;

  std::array<Digit, 2> lanes;
  std::array<Digit, 3> elements;
};

/// One row of the table. An operand's block has 16 *positions*, which are rows of the left operand
/// or columns of the right, by `depthBytes`. A lane's part of a block is its *fragment*.
struct MatrixUnit {
  enum Feature : unsigned {
    /// `simt.load_fragment`. Without it, lane `l` reads neighbouring elements at position `l % 16`.
    LoadsFragments = 1,
    /// `simt.copy`.
    CopiesAsync = 2,
    /// `simt.bulk_copy` and signals.
    CopiesInBulk = 4,
    /// `simt.team_multiply`, in place of `simt.multiply`.
    MultipliesInTeams = 8,
    /// `simt.cluster_barrier` and `simt.cluster_load`.
    FormsClusters = 16,
  };

  /// The unit with which the target multiplies elements of this type, or null.
  static const MatrixUnit *find(hal::TargetAttr target, mlir::Type element);

  bool has(Feature feature) const { return (features & feature) != 0; }
  MatrixUnit without(Feature feature) const;
  /// The subgroups that multiply together, with a block of rows each.
  int64_t getTeamSize() const { return has(MultipliesInTeams) ? 4 : 1; }
  int64_t getDepth(mlir::Type element) const;
  /// Whether a tile may have its positions next to each other, and not its depth.
  bool readsTransposed(mlir::Type element) const;

  llvm::StringRef family;
  int64_t depthBytes;
  int64_t fragmentBytes;
  LaneLayout sums;
  unsigned features;
};

/// The type in which a matrix unit adds up products of `element`.
mlir::Type getSumType(mlir::Type element);

} // namespace ingot::codegen
