#include "dialects/Stream/StreamOps.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace ingot::stream {

using ParsedOperands = ArrayRef<OpAsmParser::UnresolvedOperand>;

static ParseResult parseSharedType(OpAsmParser &parser, ParsedOperands inputs,
                                   ParsedOperands outputs, SmallVectorImpl<Type> &inputTypes,
                                   SmallVectorImpl<Type> &outputTypes) {
  Type type;
  if (parser.parseType(type))
    return failure();
  inputTypes.assign(inputs.size(), type);
  outputTypes.assign(outputs.size(), type);
  return success();
}

static void printSharedType(OpAsmPrinter &printer, Operation *, ValueRange, ValueRange, TypeRange,
                            TypeRange outputTypes) {
  printer << outputTypes.front();
}

static LogicalResult verifyOneDevice(Operation *op, ValueRange inputs, ValueRange outputs) {
  if (outputs.empty())
    return op->emitOpError("must write at least one resource");
  FlatSymbolRefAttr device = getDevice(outputs.front());
  for (ValueRange values : {inputs, outputs})
    for (Value value : values)
      if (getDevice(value) != device)
        return op->emitOpError("mixes resources on ") << getDevice(value) << " and " << device;
  return success();
}

bool isTransfer(Operation *op) {
  return TypeSwitch<Operation *, bool>(op)
      .Case<CollectOp, CommandCollectOp>([](auto) { return true; })
      .Case([](CloneOp op) { return op.getSource().getType() != op.getType(); })
      .Case([](CommandCopyOp op) { return op.getSource().getType() != op.getTarget().getType(); })
      .Default(false);
}

OperandRange getInputs(Operation *op) {
  return TypeSwitch<Operation *, OperandRange>(op)
      .Case<DispatchOp, CommandDispatchOp>([](auto op) { return op.getInputs(); })
      .Case<CollectOp, CommandCollectOp>([](auto op) { return op.getSources(); })
      .Default([](Operation *op) {
        return op->getOperands().take_front(isa<CloneOp, CommandCopyOp>(op) ? 1 : 0);
      });
}

Value getStatedSize(Value resource) {
  auto result = dyn_cast<OpResult>(resource);
  if (!result)
    return {};
  return TypeSwitch<Operation *, Value>(result.getOwner())
      .Case<ImportOp, EmptyOp, CloneOp, CollectOp, AllocOp, ViewOp>(
          [](auto op) { return op.getSize(); })
      .Case([&](DispatchOp op) { return op.getSizes()[result.getResultNumber()]; })
      .Default(Value());
}

OpFoldResult SizeOp::fold(FoldAdaptor) { return getStatedSize(getSource()); }

OpFoldResult JoinOp::fold(FoldAdaptor) {
  return !getWaits().empty() && llvm::all_equal(getWaits()) ? getWaits().front() : Value();
}

LogicalResult ExportOp::verify() {
  if (getDynamicDims().size() != getType().getNumDynamicDims())
    return emitOpError("has ") << getDynamicDims().size() << " dims, but its type has "
                               << getType().getNumDynamicDims() << " dynamic ones";
  return success();
}

static OpOperand *getTiedInput(DispatchOp op, std::optional<ArrayRef<int64_t>> ties,
                               unsigned index) {
  return ties && (*ties)[index] >= 0 ? &op->getOpOperand((*ties)[index]) : nullptr;
}

OpOperand *DispatchOp::getUpdatedInput(unsigned index) {
  return getTiedInput(*this, getUpdates(), index);
}

OpOperand *DispatchOp::getReusableInput(unsigned index) {
  return getTiedInput(*this, getReuses(), index);
}

static LogicalResult verifyTies(DispatchOp op, StringRef name,
                                std::optional<ArrayRef<int64_t>> ties) {
  if (!ties)
    return success();
  if (ties->size() != op.getNumResults())
    return op.emitOpError("has ") << ties->size() << " entries in '" << name << "' for "
                                  << op.getNumResults() << " results";
  auto inputCount = static_cast<int64_t>(op.getInputs().size());
  for (int64_t input : *ties)
    if (input < -1 || input >= inputCount)
      return op.emitOpError() << name << " input " << input << ", but has " << inputCount;
  return success();
}

LogicalResult DispatchOp::verify() {
  if (getSizes().size() != getNumResults())
    return emitOpError("has ") << getSizes().size() << " sizes for " << getNumResults()
                               << " results";
  return success(succeeded(verifyOneDevice(*this, getInputs(), getOutputs())) &&
                 succeeded(verifyTies(*this, "updates", getUpdates())) &&
                 succeeded(verifyTies(*this, "reuses", getReuses())));
}

LogicalResult CommandDispatchOp::verify() {
  return verifyOneDevice(*this, getInputs(), getOutputs());
}

void SubmitOp::build(OpBuilder &builder, OperationState &state, FlatSymbolRefAttr device,
                     ValueRange yielded) {
  state.getOrAddProperties<Properties>().device = device;
  state.addTypes(builder.getType<TimepointType>());
  state.addTypes(yielded.getTypes());
  OpBuilder::InsertionGuard guard(builder);
  builder.createBlock(state.addRegion());
  YieldOp::create(builder, state.location, yielded);
}

void YieldOp::build(OpBuilder &, OperationState &) {}

LogicalResult SubmitOp::verifyRegions() {
  if (!llvm::equal(getBody()->getTerminator()->getOperandTypes(), getOutputs().getTypes()))
    return emitOpError("must yield the types of its results");
  auto work = getBody()->without_terminator();
  for (Operation &op : work) {
    if (isa<CommandBarrierOp>(op))
      continue;
    if (!isDeviceWork(&op) && !isCommand(&op))
      return op.emitOpError("runs on the host, so it cannot be part of a submission");
    FlatSymbolRefAttr device =
        stream::getDevice(isDeviceWork(&op) ? Value(op.getResult(0)) : op.getOperands().back());
    if (device != getDeviceAttr())
      return op.emitOpError("writes to ") << device << " in a submission to " << getDeviceAttr();
    if (isTransfer(&op) && !llvm::hasSingleElement(work))
      return op.emitOpError("is a transfer, so it needs a submission to itself");
  }
  return success();
}

} // namespace ingot::stream

#define GET_OP_CLASSES
#include "dialects/Stream/StreamOps.cpp.inc"
