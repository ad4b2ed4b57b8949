#pragma once

#include "mlir/IR/Builders.h"
#include "passes/stream/SizeAnalysis.h"

#include <cstdint>

namespace ingot::stream {

/// Of every offset in an arena or in the constant pool: a cache line, and the widest vector.
inline constexpr int64_t kAlignment = 64;

/// Memory that is in use from step `first` to step `last`, both included.
struct Transient {
  mlir::Value size;
  unsigned first = 0;
  unsigned last = 0;
};

struct ArenaLayout {
  llvm::SmallVector<mlir::Value> offsets;
  mlir::Value size;
};

/// Builds offsets at which no two transients that are in use together overlap, whatever their sizes
/// are at run time. The layout is tightest when they are near their estimates.
ArenaLayout layOutArena(mlir::OpBuilder &builder, mlir::Location loc, SizeAnalysis &sizes,
                        llvm::ArrayRef<Transient> transients);

} // namespace ingot::stream
