// Decides which ops share a kernel.
#pragma once

#include "passes/structure/Attention.h"
#include "passes/structure/DeviceTargets.h"

namespace ingot::flow {

struct FusionGroup {
  /// Each after those that it uses. It includes the views that the group reads through, which other
  /// groups may include too.
  llvm::SmallVector<mlir::Operation *> ops;
  /// The values that the kernel stores.
  llvm::SmallVector<mlir::Value> results;
};

/// The attentions that are quicker as one kernel on the devices that run them.
std::vector<Attention> findAttentions(mlir::Block &block, ShapeAnalysis &shapes,
                                      const DeviceTargets &devices);

/// Groups the tensor ops of one block. A group can run in the place of its last op. Each of the
/// `attentions` starts one.
llvm::SmallVector<FusionGroup> planFusion(mlir::Block &block, ShapeAnalysis &shapes,
                                          llvm::ArrayRef<Attention> attentions);

} // namespace ingot::flow
