#pragma once

#include "dialects/Flow/FlowOps.h"
#include "passes/shapes/ShapeAnalysis.h"

#include <string>

namespace ingot {

/// On an export: the parts of its kernel's `Work`.
inline constexpr llvm::StringLiteral kOperationsAttr = "flow.operations";
inline constexpr llvm::StringLiteral kBytesAttr = "flow.bytes";

/// `value` as Module.fbs defines formulas, or empty if the kernel's scalars do not decide it.
std::string getFormula(const Polynomial &value, flow::KernelOp kernel);

/// What one dispatch does in the model's own terms, whatever the schedule. Each part is a formula.
struct Work {
  Work(flow::KernelOp kernel, ShapeAnalysis &shapes);

  /// A multiply-add is two, a function such as `exp` is one, and a conversion is none.
  std::string operations;
  /// Each element that is read or written counts once.
  std::string bytes;
};

} // namespace ingot
