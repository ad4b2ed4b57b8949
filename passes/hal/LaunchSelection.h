#pragma once

#include "dialects/HAL/HALOps.h"
#include "dialects/Stream/StreamOps.h"
#include "llvm/ADT/DenseMap.h"

#include <array>

namespace ingot::hal {

/// An export's ordinal, its three workgroup counts, and its scratch bytes.
using Launch = std::array<mlir::Value, 5>;

/// Builds the host code that chooses how to launch a kernel. The choice is a chain of selects,
/// which folds away when there is one candidate or the shapes are static.
class LaunchSelector {
public:
  explicit LaunchSelector(mlir::ModuleOp module);

  mlir::FailureOr<Launch> build(mlir::OpBuilder &builder, stream::CommandDispatchOp dispatch) const;

private:
  struct Candidate {
    ExportOp op;
    int64_t ordinal;
  };
  /// A variant's exports, by kernel.
  using Variant = llvm::DenseMap<mlir::Attribute, llvm::SmallVector<Candidate, 2>>;

  /// By device.
  llvm::DenseMap<mlir::Attribute, llvm::SmallVector<Variant, 1>> variants;
};

} // namespace ingot::hal
