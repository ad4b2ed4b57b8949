// `--carry`, which turns an output and an input into one mutable global.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/LogicalResult.h"

#include <optional>
#include <string>

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace ingot {

/// Each `*` in `input` stands for what the same one in `output` matched.
struct CarryRule {
  static llvm::Expected<CarryRule> parse(llvm::StringRef text);

  /// The input that the output called `name` becomes, if it matches.
  std::optional<std::string> apply(llvm::StringRef name) const;

  std::string output;
  std::string input;
};

/// Takes the inputs and outputs that `rules` name out of the public functions. Functions that have
/// an input of one name share its global.
llvm::LogicalResult applyCarries(mlir::ModuleOp module, llvm::ArrayRef<CarryRule> rules);

} // namespace ingot
