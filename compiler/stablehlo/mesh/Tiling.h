// How Shardy's attributes divide a tensor among the devices.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/SymbolTable.h"

#include <cstdint>
#include <string>

namespace ingot::stablehlo {

/// Devices, by their partition ids.
using Group = llvm::SmallVector<int64_t, 4>;

/// An axis of a mesh, or a factor of one.
struct MeshAxis {
  std::string name;
  /// The devices that differ along this axis alone, each line in the order of the axis.
  llvm::SmallVector<Group, 1> lines;

  int64_t getSize() const { return static_cast<int64_t>(lines.front().size()); }
  const Group &getLine(int64_t device) const;
  int64_t getCoordinate(int64_t device) const;
  /// Two meshes may have different names for one axis.
  bool operator==(const MeshAxis &other) const { return lines == other.lines; }
};

/// One of `count` equal parts of a dimension.
struct Part {
  int64_t index = 0;
  int64_t count = 1;
};

/// The slowest axis is the first.
Part getPart(llvm::ArrayRef<MeshAxis> axes, int64_t device);

struct Tiling {
  /// The axes that divide each dimension. Dimensions past the end are whole.
  llvm::SmallVector<llvm::SmallVector<MeshAxis, 0>, 0> dimensions;
  /// Whether the program leaves it to the compiler to divide further.
  bool isOpen = false;

  llvm::ArrayRef<MeshAxis> getAxes(size_t dimension) const;
  bool isWhole() const;
  bool divides(mlir::Type whole) const;
  /// The type of what each device holds.
  mlir::Type getPieceType(mlir::Type whole) const;
  Tiling without(llvm::ArrayRef<std::string> axisNames) const;
};

class ShardingReader {
public:
  ShardingReader(mlir::SymbolTable &symbols, int64_t deviceCount)
      : symbols(symbols), deviceCount(deviceCount) {}

  /// A #sdy.sharding. Null means whole, and open.
  Tiling read(mlir::Attribute sharding) const;
  /// A #sdy.sharding_per_value.
  llvm::SmallVector<Tiling> readEach(mlir::Attribute shardings) const;
  /// A #stablehlo.replica_group_mesh_axes: the devices that differ only along the listed axes form
  /// a group, in which the first axis varies slowest.
  llvm::SmallVector<Group> readReplicaGroups(mlir::Attribute groups) const;
  /// A #sdy<manual_axes>.
  static llvm::SmallVector<std::string> readNames(mlir::Attribute axes);

private:
  class Cursor;
  struct Mesh;
  /// Reads a mesh, or a reference to an `sdy.mesh` op.
  Mesh readMesh(Cursor &cursor) const;
  Tiling readSharding(Cursor &cursor) const;

  mlir::SymbolTable &symbols;
  int64_t deviceCount;
};

} // namespace ingot::stablehlo
