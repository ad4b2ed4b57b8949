// One generator for each class of kernel.
#pragma once

#include "passes/codegen/gpu/GpuExport.h"
#include "passes/structure/Contraction.h"

namespace ingot::codegen {

/// The ways to run one kernel, from the fastest to the surest. Two may be the same draft.
struct GpuSchedules {
  GpuExport *fast;
  /// Leaves room in the registers for 64-bit indices.
  GpuExport *modest;
  /// Always fits: a thread for each result, with no vectors and no workgroup memory.
  GpuExport *plain;
  /// Guarded, and tried before the others.
  llvm::SmallVector<GpuExport *, 2> special;
};

/// Elementwise kernels, row reductions and windows. `root` is the first reduction, if there is one.
GpuSchedules generateGpuRows(GpuDrafts &drafts, mlir::linalg::GenericOp root);

/// An elementwise kernel that stores `source`, or null unless it reads along another dimension.
GpuExport *generateGpuTranspose(GpuDrafts &drafts, mlir::Value source);

GpuSchedules generateGpuContraction(GpuDrafts &drafts, const Contraction &contraction);

struct Product;
/// All but the plain schedule, or none if the GPU has no matrix unit for the product's types.
GpuSchedules generateMatrixTiles(GpuDrafts &drafts, const Product &product);
/// Null unless the product has, or may have, very few rows.
GpuExport *generateMatrixVector(GpuDrafts &drafts, const Product &product);

/// Scans, sorts and scatters, with a thread for each row.
GpuSchedules generateGpuSequential(GpuDrafts &drafts, mlir::Operation *root);

/// The kernel that gives a weight the `#flow.packed` encoding at load time.
GpuSchedules generateGpuPacking(GpuDrafts &drafts, mlir::linalg::GenericOp copy);

} // namespace ingot::codegen
