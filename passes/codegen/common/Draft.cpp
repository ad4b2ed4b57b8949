#include "passes/codegen/common/Draft.h"

#include "passes/structure/Checks.h"
#include "passes/structure/Work.h"

using namespace mlir;

namespace ingot::codegen {

/// Creates the function, and points the builder into it.
static func::FuncOp startFunction(KernelBuilder &builder, flow::KernelOp kernel,
                                  Attribute bindingSpace, TypeRange beforeScalars,
                                  TypeRange afterScalars) {
  SmallVector<Type> types;
  for (Value tensor : kernel.getTensorArguments())
    types.push_back(getBufferType(getElementTypeOrSelf(tensor), bindingSpace));
  for (Type tensor : kernel.getResultTypes())
    types.push_back(getBufferType(getElementTypeOrSelf(tensor), bindingSpace));
  if (kernel->hasAttr(kHasChecksAttr))
    types.push_back(getBufferType(builder.getI64Type(), bindingSpace));
  llvm::append_range(types, beforeScalars);
  llvm::append_range(types, ValueRange(kernel.getScalarArguments()).getTypes());
  llvm::append_range(types, afterScalars);
  auto function =
      func::FuncOp::create(builder.getLoc(), kernel.getName(), builder.getFunctionType(types, {}));
  builder.setInsertionPointToStart(function.addEntryBlock());
  return function;
}

Draft::Draft(flow::KernelOp kernel, ShapeAnalysis &shapes, const Signature &signature)
    : kernel(kernel), shapes(shapes), builder(kernel.getLoc(), shapes.getPool()),
      function(startFunction(builder, kernel, signature.bindingSpace, signature.beforeScalars,
                             signature.afterScalars)),
      evaluator(builder, kernel, shapes, function->getArguments().take_front(countBindings()),
                function->getArguments()
                    .drop_front(countBindings() + signature.beforeScalars.size())
                    .drop_back(signature.afterScalars.size())) {}

size_t Draft::countBindings() {
  return kernel.getTensorArguments().size() + kernel.getNumResults() +
         (kernel->hasAttr(kHasChecksAttr) ? 1 : 0);
}

hal::ExportOp Draft::createExport(OpBuilder &variantBuilder, StringRef name,
                                  ArrayRef<Polynomial> slacks, const Polynomial &workgroups,
                                  const Polynomial &scratchBytes) {
  auto op =
      hal::ExportOp::create(variantBuilder, kernel.getLoc(), name, kernel.getName(),
                            countBindings(), kernel.getSourcesAttr(), nullptr, nullptr, nullptr);
  Work work(kernel, shapes);
  op->setAttr(kOperationsAttr, builder.getStringAttr(work.operations));
  op->setAttr(kBytesAttr, builder.getStringAttr(work.bytes));
  KernelBuilder launch(kernel.getLoc(), shapes.getPool());
  Block *block = launch.createBlock(&op.getLaunch());
  for (Value scalar : kernel.getScalarArguments())
    block->addArgument(scalar.getType(), kernel.getLoc());
  emitScalars(launch, kernel, shapes, block->getArguments());
  Value holds;
  for (const Polynomial &slack : slacks)
    holds = launch.both(holds, launch.less(-1, slack));
  holds = launch.both(holds, launch.getBool(true));
  Value count = launch.get(workgroups);
  Value one = launch.get(1);
  hal::LaunchOp::create(launch, holds, count, one, one, launch.get(scratchBytes));
  return op;
}

} // namespace ingot::codegen
