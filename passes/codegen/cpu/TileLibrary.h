#pragma once

#include "mlir/IR/SymbolTable.h"
#include "passes/codegen/cpu/Export.h"
#include "passes/structure/Dots.h"

namespace ingot::codegen {

/// `c[rows][width] (+)= a[rows][depth] * b[depth][width]`, where `b` and `c` are dense.
struct PanelProduct {
  Address a;
  Polynomial aRowStride;
  Address b;
  /// The op that widens an element of `b` to the type of `c`, or null.
  mlir::Operation *bCast;
  Address c;
  Polynomial rows;
  Polynomial depth;
  int64_t width;
  /// Whether to add to what `c` holds.
  mlir::Value accumulate;
  /// With a dot, `a` holds its elements, `b` is grouped for it, and `a` is finite to the end of its
  /// last group.
  std::optional<Dot> dot;
  /// What to fetch meanwhile, if not what follows `b`.
  std::optional<Address> upcoming;
  /// How many of the first columns are needed, if not all.
  std::optional<int64_t> usedColumns;
};

/// Generates the register-blocked products of a variant. They know nothing of what is fused around
/// them, so all contractions share a few, which keeps compiling quick and the code in cache.
class TileLibrary {
public:
  TileLibrary(hal::VariantOp variant, const CpuTraits &cpu) : variant(variant), cpu(cpu) {}

  /// How many rows share each load from a panel.
  int64_t getTileRows(mlir::Type type, int64_t width) const;
  void call(KernelBuilder &builder, const PanelProduct &product);
  /// One row against `panels` panels that follow each other, as their parts of `c` do. It is for
  /// f32 on a native CPU, and never accumulates.
  void callForRow(KernelBuilder &builder, const PanelProduct &product, int64_t panels);

private:
  mlir::func::FuncOp getFunction(const PanelProduct &product, mlir::TypeRange argumentTypes);

  hal::VariantOp variant;
  const CpuTraits &cpu;
  llvm::StringMap<mlir::func::FuncOp> functions;
};

} // namespace ingot::codegen
