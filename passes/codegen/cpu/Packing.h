// Copying a contraction's operands into the forms that the tiles read.
#pragma once

#include "passes/codegen/cpu/Export.h"
#include "passes/structure/Contraction.h"

namespace ingot::codegen {

/// Memory for consecutive panels of `[depth / group][width][group]` elements.
struct Panels {
  Address start;
  int64_t width;
  int64_t group;
  Polynomial depth;
};

/// Fills as many panels as `columns` need from `element(k, column)`, and pads them with zeros.
void fillPanels(
    Export &code, const CpuTraits &cpu, const Panels &panels, const Polynomial &columns,
    llvm::function_ref<mlir::Value(const Polynomial &k, const Polynomial &column)> element);

/// How many elements past its row `copyWindow` may overwrite.
inline constexpr int64_t kMostOverhang = 64;

/// Copies the window of one row of a convolution to `place`, in a few whole vectors, if it lies in
/// plain memory and clear of the padding. Returns the run-time condition under which it did not,
/// which is null if it never does.
mlir::Value copyWindow(Export &code, const CpuTraits &cpu, const Contraction &contraction,
                       const Polynomial &batch, const Polynomial &row, const Address &place,
                       llvm::function_ref<mlir::Value(mlir::Value)> widen);

} // namespace ingot::codegen
