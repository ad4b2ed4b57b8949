#pragma once

#include "dialects/Flow/FlowOps.h"
#include "passes/shapes/ShapeAnalysis.h"

namespace ingot {

/// The class of a kernel, which its root decides and which picks its generator.
enum class KernelKind : uint8_t {
  Elementwise,
  Reduction,
  Contraction,
  Attention,
  Packing,
  Sequential
};

struct KernelRoot {
  KernelKind kind;
  /// An attention's last contraction, or the first reduction, or else the op whose result the
  /// kernel returns.
  mlir::Operation *op;
};

KernelRoot findRoot(flow::KernelOp kernel, ShapeAnalysis &shapes);

} // namespace ingot
