#include "dialects/Flow/FlowOps.h"
#include "dialects/Util/FunctionSyntax.h"
#include "dialects/Util/ShapedSyntax.h"

using namespace mlir;

namespace ingot::flow {

LogicalResult RegionOp::verify() { return util::verifyResultDims(*this, getResultDims()); }

ParseResult KernelOp::parse(OpAsmParser &parser, OperationState &result) {
  return util::parseFunction<KernelOp>(parser, result);
}

void KernelOp::print(OpAsmPrinter &printer) { util::printFunction(printer, *this); }

static bool isTensor(Value value) { return isa<RankedTensorType>(value.getType()); }

Block::BlockArgListType KernelOp::getTensorArguments() {
  return getArguments().take_front(llvm::count_if(getArguments(), isTensor));
}

Block::BlockArgListType KernelOp::getScalarArguments() {
  return getArguments().drop_front(getTensorArguments().size());
}

OperandRange KernelOp::getReturned() { return getBody().front().getTerminator()->getOperands(); }

LogicalResult KernelOp::verify() {
  if (llvm::any_of(getScalarArguments(), isTensor))
    return emitOpError() << "must take its tensors before its scalars";
  return success();
}

LogicalResult ReturnOp::verify() {
  Operation *parent = (*this)->getParentOp();
  auto kernel = dyn_cast<KernelOp>(parent);
  TypeRange expected =
      kernel ? TypeRange(kernel.getResultTypes()) : TypeRange(parent->getResults());
  if (getValues().getTypes() != expected)
    return emitOpError() << "gives (" << getValues().getTypes() << "), but its parent promises ("
                         << expected << ")";
  return success();
}

static LogicalResult verifyTies(DispatchOp op, StringRef name,
                                std::optional<ArrayRef<int64_t>> ties) {
  if (!ties)
    return success();
  if (ties->size() != op.getNumResults())
    return op.emitOpError() << "has " << op.getNumResults() << " results, but '" << name << "' has "
                            << ties->size() << " entries";
  for (int64_t tensor : *ties)
    if (tensor < -1 || std::cmp_greater_equal(tensor, op.getTensors().size()))
      return op.emitOpError() << name << " tensor " << tensor << ", but has only "
                              << op.getTensors().size();
  return success();
}

LogicalResult DispatchOp::verify() {
  return success(succeeded(util::verifyResultDims(*this, getResultDims())) &&
                 succeeded(verifyTies(*this, "updates", getUpdates())) &&
                 succeeded(verifyTies(*this, "reuses", getReuses())));
}

LogicalResult DispatchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel = symbols.lookupNearestSymbolFrom<KernelOp>(*this, getKernelAttr());
  if (!kernel)
    return emitOpError() << "refers to " << getKernelAttr() << ", which is not a kernel";
  SmallVector<Type> inputs(getTensors().getTypes());
  llvm::append_range(inputs, getScalars().getTypes());
  auto type = FunctionType::get(getContext(), inputs, getResultTypes());
  if (type != kernel.getFunctionType()) {
    InFlightDiagnostic error = emitOpError() << "has type " << type << ", but the kernel has "
                                             << kernel.getFunctionType();
    error.attachNote(kernel.getLoc()) << "the kernel is here";
    return error;
  }
  return success();
}

} // namespace ingot::flow
