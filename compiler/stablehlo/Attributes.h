// The attributes of an op in generic form. No verifier has seen them, so each getter refuses one
// that is missing or malformed. Each getter also records the read, so that an attribute which no
// handler implements is an error.
#pragma once

#include "compiler/importer/Builder.h"
#include "compiler/importer/ElementTypes.h"
#include "compiler/importer/ImportError.h"
#include "mlir/IR/Operation.h"

#include <memory>
#include <optional>
#include <set>
#include <string>

namespace ingot::stablehlo {

using namespace importer;

using Ints = llvm::SmallVector<int64_t>;

class Attributes {
public:
  /// Includes those that a composite or a custom call holds in a dictionary.
  explicit Attributes(mlir::Operation &operation);

  /// Null if there is none.
  mlir::Attribute find(llvm::StringRef name) const;

  /// Whether every attribute has been read, or cannot affect the op's results.
  bool areAllRead() const { return unreadNames->empty(); }
  /// Throws an `ImportError` that names the first unread attribute, unless `areAllRead()`.
  void rejectUnreadAttributes() const;

  int64_t getInt(llvm::StringRef name, std::optional<int64_t> fallback = std::nullopt) const;
  bool getFlag(llvm::StringRef name) const { return getInt(name, 0) != 0; }
  /// A list or table, flattened. A missing one is empty.
  Ints getInts(llvm::StringRef name) const;
  /// Exactly `count` values. A missing list has `fallback` for each.
  Ints getInts(llvm::StringRef name, size_t count,
               std::optional<int64_t> fallback = std::nullopt) const;
  /// Strides or dilations: positive, and 1 by default.
  Ints getSteps(llvm::StringRef name, size_t count) const;
  int64_t getAxis(llvm::StringRef name, int64_t rank) const;
  /// Distinct axes.
  Ints getAxes(llvm::StringRef name, int64_t rank) const;

  /// A string, or the name of a symbol.
  llvm::StringRef getString(llvm::StringRef name) const;
  /// What follows the dialect's name in an attribute such as `#stablehlo.conv<...>`.
  llvm::StringRef getText(llvm::StringRef name) const;
  /// The `LT` of `#stablehlo<comparison_direction LT>`, which must be one of `enumerators`.
  llvm::StringRef getEnum(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> enumerators) const;
  /// The fields of an attribute such as `#stablehlo.gather<offset_dims = [1], ...>`. A field that
  /// is neither an integer nor a list is a string. Unread fields count as unread attributes.
  Attributes getStruct(llvm::StringRef name) const;

private:
  Attributes() = default;
  mlir::Attribute require(llvm::StringRef name) const;

  mlir::NamedAttrList values;
  /// "dimension_numbers." for the fields of that attribute, and empty for an op.
  std::string namePrefix;
  /// Qualified names. An op shares the set with the results of `getStruct`.
  std::shared_ptr<std::set<std::string>> unreadNames = std::make_shared<std::set<std::string>>();
};

/// The attributes of a `stablehlo.compare`.
struct Comparison {
  /// EQ, NE, LT, LE, GT or GE.
  llvm::StringRef direction;
  /// Whether floats use IEEE 754's total order.
  bool isTotalOrder;
};
Comparison readComparison(const Attributes &attributes, mlir::Operation &compare);

inline Shape toShape(llvm::ArrayRef<int64_t> values) { return Shape(values); }
/// The axes in any of `lists`, which must be distinct and less than `rank`.
Axes toAxes(llvm::ArrayRef<llvm::ArrayRef<int64_t>> lists, int64_t rank);
/// The axes that are in none of them, in order.
Ints getOtherAxes(llvm::ArrayRef<llvm::ArrayRef<int64_t>> lists, int64_t rank);
/// Returns `steps`, which must be positive and moderate.
Ints checkSteps(Ints steps, llvm::StringRef name);

} // namespace ingot::stablehlo
