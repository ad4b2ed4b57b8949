#pragma once

#include "dialects/HAL/HALOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/codegen/common/Evaluator.h"

#include <memory>

namespace ingot::codegen {

/// One specialisation of a kernel, while a generator writes it. It joins the variant only when it
/// is committed, so a generator can write several schedules and keep the best.
class Draft {
public:
  /// The tensor arguments, the results, and the error records if the kernel has checks.
  size_t countBindings();

  flow::KernelOp kernel;
  ShapeAnalysis &shapes;
  KernelBuilder builder;
  mlir::OwningOpRef<mlir::func::FuncOp> function;
  Evaluator evaluator;

protected:
  /// What a kind of target adds to the function `(bindings..., scalars...)`.
  struct Signature {
    mlir::Attribute bindingSpace;
    llvm::SmallVector<mlir::Type> beforeScalars;
    llvm::SmallVector<mlir::Type> afterScalars;
  };

  Draft(flow::KernelOp kernel, ShapeAnalysis &shapes, const Signature &signature);

  /// The host takes the export only if none of the `slacks` is negative.
  hal::ExportOp createExport(mlir::OpBuilder &variantBuilder, llvm::StringRef name,
                             llvm::ArrayRef<Polynomial> slacks, const Polynomial &workgroups,
                             const Polynomial &scratchBytes);
};

/// Owns the drafts written for one kernel. Those that are not kept must live as long as the
/// others, since the kernel's polynomials are keyed by their values.
template <typename Kind>
class DraftsOf {
public:
  DraftsOf(flow::KernelOp kernel, ShapeAnalysis &shapes) : kernel(kernel), shapes(shapes) {}

  Kind &start(const auto &...arguments) {
    return *drafts.emplace_back(std::make_unique<Kind>(kernel, shapes, arguments...));
  }

  flow::KernelOp kernel;
  ShapeAnalysis &shapes;

private:
  llvm::SmallVector<std::unique_ptr<Kind>> drafts;
};

} // namespace ingot::codegen
