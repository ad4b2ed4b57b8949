// Wide accesses to a product's operands need its depth and columns to be multiples of a vector.
// Where those are dynamic they usually are, so a copy of the kernel assumes it.
#pragma once

#include "passes/codegen/gpu/GpuExport.h"

namespace ingot::codegen {

struct AlignedProduct {
  /// Nothing unless the kernel is a product for a matrix unit, and the assumption says something.
  static std::optional<AlignedProduct> create(GpuDrafts &original);

  /// Guards an export of the copy with the assumption.
  void guard(GpuExport &code) const;

  mlir::OwningOpRef<flow::KernelOp> kernel;
  int64_t multiple;
  llvm::SmallVector<mlir::Value> scalars;
};

} // namespace ingot::codegen
