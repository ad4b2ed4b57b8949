// One generator for each class of kernel.
#pragma once

#include "passes/codegen/cpu/Export.h"
#include "passes/structure/Attention.h"
#include "passes/structure/Contraction.h"

namespace ingot::codegen {

class TileLibrary;

using Drafts = DraftsOf<Export>;

/// Elementwise kernels, row reductions and windows. `root` is the first reduction, if there is one.
Export &generateLoops(Drafts &drafts, const CpuTraits &cpu, mlir::linalg::GenericOp root);

/// An elementwise kernel that reads along another dimension than it writes, or null.
Export *generateTranspose(Drafts &drafts, const CpuTraits &cpu);

/// A guarded export for a window that slides across channels-last pixels, or null.
Export *generateWindow(Drafts &drafts, const CpuTraits &cpu, mlir::linalg::GenericOp root);

Export &generateContraction(Drafts &drafts, const CpuTraits &cpu, const Contraction &contraction,
                            TileLibrary &tiles);

/// For at most one row, if the right operand is decoded from words of narrow codes. Else null.
Export *generateRowTimesCodes(Drafts &drafts, const CpuTraits &cpu, const Contraction &contraction);

/// A 3x3 convolution with a packed weight, in output tiles of this edge.
Export &generateWinograd(Drafts &drafts, const CpuTraits &cpu, const Contraction &contraction,
                         TileLibrary &tiles, int64_t edge);

Export &generateAttention(Drafts &drafts, const CpuTraits &cpu, const Attention &attention,
                          TileLibrary &tiles);
/// An export that is guarded to run only with this number of rows, which is small.
Export &generateDirectAttention(Drafts &drafts, const CpuTraits &cpu, const Attention &attention,
                                int64_t rows);

/// Scans, sorts and scatters.
Export &generateSequential(Drafts &drafts, const CpuTraits &cpu, mlir::Operation *root);

/// The kernel that gives a weight the `#flow.packed` encoding at load time.
Export &generatePacking(Drafts &drafts, const CpuTraits &cpu, mlir::linalg::GenericOp copy);

} // namespace ingot::codegen
