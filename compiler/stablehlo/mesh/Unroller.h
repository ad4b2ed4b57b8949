#pragma once

#include "compiler/stablehlo/Translator.h"
#include "compiler/stablehlo/mesh/Tiling.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/DenseMap.h"

namespace ingot::stablehlo {

/// A value of the program, as the devices hold it.
struct Spread {
  /// One for each device. Inside a shard_map, whole pieces may differ from each other.
  llvm::SmallVector<mlir::Value, 4> pieces;
  Tiling tiling;

  /// What comes from constants alone is written once, and placement makes it where it is used.
  bool isShared() const { return llvm::all_equal(pieces); }
};

using Spreads = llvm::SmallVector<Spread, 1>;

/// Writes each op of a program once for each device, and each collective once for each group.
class Unroller {
public:
  Unroller(mlir::ModuleOp module, llvm::ArrayRef<mlir::FlatSymbolRefAttr> devices);

  /// Fills `target` from `source`, and gives what the terminator of that has as its operands.
  Spreads unrollInto(mlir::Block &target, mlir::Block &source, llvm::ArrayRef<Spread> arguments);
  Spread reshard(Spread value, const Tiling &tiling);

  /// That of the op at hand, where a refusal is reported.
  mlir::Location location;
  mlir::OpBuilder builder;
  mlir::SymbolTable symbols;
  const ShardingReader shardings;

private:
  Spreads unrollBlock(mlir::Block &block, llvm::ArrayRef<Spread> arguments);
  Spreads unrollOp(mlir::Operation *op, Spreads operands);
  /// Returns nothing for an op that `unrollPlain` copies, whose attributes the importer reads
  /// later.
  std::optional<Spreads> unrollMeshOp(mlir::Operation *op, const Attributes &attributes,
                                      const Spreads &operands);
  Spreads unrollPlain(mlir::Operation *op, Spreads operands);
  Spreads unrollManual(mlir::Operation *op, const Attributes &attributes, Spreads operands);
  Spread unrollConstraint(mlir::Operation *op, const Attributes &attributes, Spread operand);

  Spreads unrollControl(mlir::Operation *op, const Spreads &operands);
  Spreads unrollWhile(mlir::Operation *op, const Spreads &operands);
  Spreads unrollBranches(mlir::Operation *op, const Spreads &operands);
  /// Whether the devices must all take the same way through the regions of `op`.
  bool communicates(mlir::Operation *op, int depth = 0);
  /// One device's `choice`, with a check that the others have made the same.
  mlir::Value agreeOn(const Spread &choice);

  Spread unrollCollective(mlir::Operation *op, const Attributes &attributes, const Spread &operand);
  Spread unrollPermute(llvm::ArrayRef<Group> pairs, const Spread &operand);
  llvm::SmallVector<Group> readGroups(mlir::Operation *op, const Attributes &attributes,
                                      llvm::StringRef name) const;
  /// The rows of attribute `name`, as partition ids under StableHLO's process group strategy.
  llvm::SmallVector<Group> readProcessGroups(mlir::Operation *op, const Attributes &attributes,
                                             llvm::StringRef name) const;
  /// `create` makes a collective of the pieces of one group, and those devices.
  template <typename Create>
  Spread forEachGroup(const Spread &value, llvm::ArrayRef<Group> groups, Create create);
  mlir::Value transfer(mlir::Value value, int64_t device);

  const Spread &lookUp(mlir::Value value);
  mlir::Block &getCallee(const Attributes &call);
  mlir::Value createConstant(mlir::DenseElementsAttr value);
  mlir::Operation *create(llvm::StringRef name, mlir::ValueRange operands, mlir::TypeRange types,
                          llvm::ArrayRef<mlir::NamedAttribute> attributes = {},
                          llvm::MutableArrayRef<std::unique_ptr<mlir::Region>> regions = {});
  Spread makeSpread(mlir::Value shared = {}) const;

  llvm::ArrayRef<mlir::FlatSymbolRefAttr> devices;
  /// All of them, except in a loop or branch that each device runs by itself.
  Group active;
  int nesting = 0;
  int64_t opCount = 0;
  llvm::DenseMap<mlir::Value, Spread> spreads;
  llvm::DenseMap<mlir::Operation *, bool> communicating;
};

bool isCollective(mlir::Operation *op);

/// The block of a region that `op` must have.
mlir::Block &getBody(mlir::Operation *op, unsigned region = 0);

} // namespace ingot::stablehlo
