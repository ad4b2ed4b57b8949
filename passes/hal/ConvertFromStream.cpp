#include "dialects/HAL/HALOps.h"
#include "dialects/Stream/StreamOps.h"
#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "passes/hal/GlobalLayout.h"
#include "passes/hal/LaunchSelection.h"
#include "passes/hal/Passes.h"
#include "passes/stream/ControlFlow.h"
#include "passes/stream/HostCode.h"
#include "passes/structure/Affinity.h"
#include "passes/structure/Checks.h"
#include "runtime/format/ErrorRecord.h"

using namespace mlir;

namespace ingot::hal {

#define GEN_PASS_DEF_CONVERTFROMSTREAMPASS
#include "passes/hal/Passes.h.inc"

namespace {

struct Range {
  Value buffer;
  Value offset;
  Value length;
};

/// The error records of a submission, of which its dispatches have bound `usedBytes` so far.
struct ErrorRecords {
  Value buffer;
  int64_t usedBytes = 0;
};

bool hasStreamType(Value value) {
  return isa<stream::ResourceType, stream::TimepointType>(value.getType());
}

/// The submission that can signal the caller itself: all else precedes it, and nothing after it can
/// fail. Null if there is none.
Operation *findFinalSubmission(Block &body) {
  auto exit = dyn_cast_if_present<stream::ExitOp>(body.back().getPrevNode());
  if (!exit || exit.getWaits().size() != 1)
    return nullptr;
  Operation *op = exit->getPrevNode();
  while (op && (isPure(op) || isa<stream::ExportOp, util::GlobalStoreOp>(op)))
    op = op->getPrevNode();
  return isa_and_present<stream::SubmitOp>(op) && op == exit.getWaits().front().getDefiningOp()
             ? op
             : nullptr;
}

/// Builds hal ops beside the stream ops in program order, then erases the stream ops.
class FunctionConverter {
public:
  FunctionConverter(Operation *function, FlatSymbolRefAttr defaultDevice, GlobalLayout &globals,
                    const LaunchSelector &launches)
      : function(function), defaultDevice(defaultDevice), globals(globals), launches(launches),
        builder(function->getContext()) {}

  LogicalResult run();

private:
  LogicalResult convertBlock(Block &block);
  LogicalResult convertControlFlow(Operation *op);
  LogicalResult convertSubmit(stream::SubmitOp op);
  LogicalResult recordCommand(Operation *op, Value commands, ErrorRecords &records);
  bool convertResourceOp(Operation *op);
  bool convertTimepointOp(Operation *op);
  void convertExport(stream::ExportOp op);
  void addArguments();
  void updateSignature(func::FuncOp func, unsigned argumentCount);

  Value constant(Location loc, int64_t value) {
    return arith::ConstantIndexOp::create(builder, loc, value);
  }
  Value add(Value a, Value b) { return builder.createOrFold<arith::AddIOp>(a.getLoc(), a, b); }
  void bind(Value value, ValueRange parts) {
    if (value.getType() == parts.front().getType())
      value.replaceAllUsesWith(parts.front());
    else
      lowered[value] = SmallVector<Value, 3>(parts);
  }
  SmallVector<Value> lower(ValueRange values) const {
    SmallVector<Value> result;
    for (Value value : values)
      result.append(lowered.lookup_or(value, SmallVector<Value, 3>{value}));
    return result;
  }
  Range getRange(Value resource) const {
    SmallVector<Value> parts = lower(resource);
    return {parts[0], parts[1], parts[2]};
  }

  Operation *function;
  FlatSymbolRefAttr defaultDevice;
  GlobalLayout &globals;
  const LaunchSelector &launches;
  OpBuilder builder;
  DenseMap<Value, SmallVector<Value, 3>> lowered;
  SmallVector<Operation *> replaced;
  SmallVector<BlockArgument> replacedArguments;
  Value waitFence;
  Value signalFence;
  Operation *finalSubmission = nullptr;
};

LogicalResult FunctionConverter::run() {
  Block &body = stream::getBody(function);
  auto func = dyn_cast<func::FuncOp>(function);
  unsigned argumentCount = body.getNumArguments();
  if (func)
    addArguments();
  finalSubmission = findFinalSubmission(body);
  if (failed(convertBlock(body)))
    return failure();

  for (Operation *op : replaced)
    op->dropAllReferences();
  for (Operation *op : replaced)
    op->erase();
  for (BlockArgument argument : replacedArguments)
    argument.getOwner()->eraseArgument(argument.getArgNumber());
  if (func)
    updateSignature(func, argumentCount);
  stream::eraseDeadCode(function);
  return success();
}

void FunctionConverter::addArguments() {
  Block &body = stream::getBody(function);
  for (BlockArgument argument : llvm::to_vector(body.getArguments())) {
    lowered[argument] = {body.addArgument(builder.getType<TensorType>(), argument.getLoc())};
    replacedArguments.push_back(argument);
  }
  waitFence = body.addArgument(builder.getType<FenceType>(), function->getLoc());
  signalFence = body.addArgument(builder.getType<FenceType>(), function->getLoc());
}

void FunctionConverter::updateSignature(func::FuncOp func, unsigned argumentCount) {
  SmallVector<DictionaryAttr> attrs;
  func.getAllArgAttrs(attrs);
  attrs.resize(argumentCount + 2, builder.getDictionaryAttr({}));
  func->setAttr(kSignatureAttr, func.getFunctionTypeAttr());
  Block &body = func.front();
  func.setFunctionType(
      builder.getFunctionType(body.getArgumentTypes(), body.getTerminator()->getOperandTypes()));
  func.setAllArgAttrs(attrs);
}

LogicalResult FunctionConverter::convertBlock(Block &block) {
  for (Operation &op : block) {
    builder.setInsertionPoint(&op);
    if (auto submit = dyn_cast<stream::SubmitOp>(op)) {
      if (failed(convertSubmit(submit)))
        return failure();
    } else if (isControlFlow(&op)) {
      if (failed(convertControlFlow(&op)))
        return failure();
    } else if (!convertResourceOp(&op) && !convertTimepointOp(&op)) {
      if (llvm::any_of(op.getResults(), hasStreamType))
        return op.emitOpError("cannot be lowered; the stream phase must run first");
      op.setOperands(lower(op.getOperands()));
      continue;
    }
    replaced.push_back(&op);
  }
  return success();
}

LogicalResult FunctionConverter::convertControlFlow(Operation *op) {
  SmallVector<Type> types;
  for (Type type : op->getResultTypes())
    types.append(lowerType(type));
  Operation *newOp = stream::rebuild(op, lower(op->getOperands()), types);
  ResultRange results = newOp->getResults();
  for (Value result : op->getResults()) {
    size_t count = lowerType(result.getType()).size();
    bind(result, results.take_front(count));
    results = results.drop_front(count);
  }

  for (Region &region : newOp->getRegions())
    for (Block &block : region) {
      for (BlockArgument argument : llvm::to_vector(block.getArguments())) {
        SmallVector<Value> parts;
        for (Type type : lowerType(argument.getType()))
          parts.push_back(block.addArgument(type, argument.getLoc()));
        bind(argument, parts);
        replacedArguments.push_back(argument);
      }
      if (failed(convertBlock(block)))
        return failure();
    }
  return success();
}

LogicalResult FunctionConverter::convertSubmit(stream::SubmitOp op) {
  Location loc = op.getLoc();
  Value commands = CommandBeginOp::create(builder, loc, op.getDeviceAttr());
  SmallVector<Attribute> messages;
  for (Operation &command : *op.getBody())
    llvm::append_range(messages, getCheckMessages(&command));
  ErrorRecords records;
  if (!messages.empty())
    records.buffer =
        CommandChecksOp::create(builder, loc, commands, builder.getArrayAttr(messages));
  for (Operation &command : op.getBody()->without_terminator())
    if (failed(recordCommand(&command, commands, records)))
      return failure();
  Value done = op == finalSubmission ? signalFence : FenceCreateOp::create(builder, loc);
  QueueSubmitOp::create(builder, loc, op.getDeviceAttr(), commands, lower(op.getWaits()), done);
  bind(op.getDone(), done);
  return success();
}

LogicalResult FunctionConverter::recordCommand(Operation *op, Value commands,
                                               ErrorRecords &records) {
  Location loc = op->getLoc();
  if (isa<stream::CommandBarrierOp>(op)) {
    CommandBarrierOp::create(builder, loc, commands);
    return success();
  }
  if (auto copy = dyn_cast<stream::CommandCopyOp>(op)) {
    Range source = getRange(copy.getSource());
    Range target = getRange(copy.getTarget());
    CommandCopyOp::create(builder, loc, commands, source.buffer, source.offset, target.buffer,
                          target.offset, target.length);
    return success();
  }
  if (auto collect = dyn_cast<stream::CommandCollectOp>(op)) {
    Range target = getRange(collect.getTarget());
    for (Value resource : collect.getSources()) {
      Range source = getRange(resource);
      CommandCopyOp::create(builder, loc, commands, source.buffer,
                            add(source.offset, collect.getOffset()), target.buffer, target.offset,
                            collect.getLength());
      target.offset = add(target.offset, collect.getLength());
    }
    return success();
  }
  auto dispatch = dyn_cast<stream::CommandDispatchOp>(op);
  if (!dispatch)
    return op->emitOpError("has not been given memory; the stream phase must run first");

  std::optional<Launch> launch = launches.build(builder, dispatch);
  if (!launch)
    return failure();
  SmallVector<Value> buffers;
  SmallVector<Value> offsets;
  SmallVector<Value> lengths;
  for (Value binding : llvm::make_filter_range(op->getOperands(), stream::isResource)) {
    Range range = getRange(binding);
    buffers.push_back(range.buffer);
    offsets.push_back(range.offset);
    lengths.push_back(range.length);
  }
  if (int64_t bytes = std::ssize(getCheckMessages(op)) * int64_t{sizeof(format::ErrorRecord)}) {
    buffers.push_back(records.buffer);
    offsets.push_back(constant(loc, records.usedBytes));
    lengths.push_back(constant(loc, bytes));
    records.usedBytes += bytes;
  }
  auto [ordinal, x, y, z, scratch] = *launch;
  CommandDispatchOp::create(builder, loc, commands, ordinal, x, y, z, scratch,
                            dispatch.getScalars(), buffers, offsets, lengths);
  return success();
}

/// Returns whether `op` was one to convert.
bool FunctionConverter::convertResourceOp(Operation *op) {
  Location loc = op->getLoc();
  if (auto alloc = dyn_cast<stream::AllocOp>(op)) {
    // A variable's memory is replaced by later calls, so it does gain from the allocator's cache.
    Value buffer =
        BufferAllocateOp::create(builder, loc, stream::getDevice(alloc).getValue(), alloc.getSize(),
                                 alloc.getLifetime() == stream::Lifetime::Constant);
    bind(alloc, {buffer, constant(loc, 0), alloc.getSize()});
  } else if (auto pool = dyn_cast<stream::PoolOp>(op)) {
    Value buffer = BufferConstantOp::create(builder, loc, stream::getDevice(pool),
                                            pool.getOffsetAttr(), pool.getLengthAttr());
    bind(pool, {buffer, constant(loc, 0), constant(loc, pool.getLengthAttr().getInt())});
  } else if (auto parameter = dyn_cast<stream::ParameterOp>(op)) {
    Value buffer = BufferParameterOp::create(builder, loc, stream::getDevice(parameter),
                                             parameter.getOrdinalAttr());
    bind(parameter, {buffer, constant(loc, 0), constant(loc, parameter.getLengthAttr().getInt())});
  } else if (auto view = dyn_cast<stream::ViewOp>(op)) {
    Range source = getRange(view.getSource());
    bind(view, {source.buffer, add(source.offset, view.getOffset()), view.getSize()});
  } else if (auto size = dyn_cast<stream::SizeOp>(op)) {
    bind(size, getRange(size.getSource()).length);
  } else if (auto load = dyn_cast<stream::LoadOp>(op)) {
    Range source = getRange(load.getSource());
    Value offset = add(source.offset, load.getOffset());
    bind(load,
         BufferLoadOp::create(builder, loc, load.getType(), source.buffer, offset)->getResults());
  } else if (auto imported = dyn_cast<stream::ImportOp>(op)) {
    Value tensor = lower(imported.getTensor()).front();
    bind(imported, {TensorBufferOp::create(builder, loc, tensor),
                    TensorOffsetOp::create(builder, loc, tensor), imported.getSize()});
  } else if (auto exported = dyn_cast<stream::ExportOp>(op)) {
    convertExport(exported);
  } else if (auto dim = dyn_cast<tensor::DimOp>(op); dim && dim.getConstantIndex()) {
    Value tensor = lower(dim.getSource()).front();
    bind(dim, TensorDimOp::create(builder, loc, tensor, *dim.getConstantIndex())->getResults());
  } else if (auto load = dyn_cast<util::GlobalLoadOp>(op); load && hasStreamType(load)) {
    bind(load, globals.load(builder, load));
  } else if (auto store = dyn_cast<util::GlobalStoreOp>(op);
             store && hasStreamType(store.getValue())) {
    globals.store(builder, store, lower(store.getValue()));
  } else {
    return false;
  }
  return true;
}

void FunctionConverter::convertExport(stream::ExportOp op) {
  RankedTensorType type = op.getType();
  SmallVector<Value> dims;
  for (auto [axis, extent] : llvm::enumerate(type.getShape()))
    dims.push_back(ShapedType::isDynamic(extent)
                       ? op.getDynamicDims()[type.getDynamicDimIndex(axis)]
                       : constant(op.getLoc(), extent));
  Type element = type.getElementType();
  for (OpOperand &use : op->getUses())
    if (auto exit = dyn_cast<func::ReturnOp>(use.getOwner());
        exit && element.isInteger() && !element.isInteger(1) &&
        exit.getParentOp().getResultAttr(use.getOperandNumber(), util::kUnsignedAttr))
      element = builder.getIntegerType(element.getIntOrFloatBitWidth(), /*isSigned=*/false);
  Range range = getRange(op.getSource());
  bind(op, TensorCreateOp::create(builder, op.getLoc(), range.buffer, range.offset, dims, element)
               ->getResults());
}

/// Returns whether `op` was one to convert.
bool FunctionConverter::convertTimepointOp(Operation *op) {
  Location loc = op->getLoc();
  if (auto entry = dyn_cast<stream::EntryOp>(op)) {
    bind(entry, waitFence);
  } else if (auto join = dyn_cast<stream::JoinOp>(op)) {
    Value fence = FenceCreateOp::create(builder, loc);
    QueueSubmitOp::create(builder, loc, defaultDevice, Value(), lower(join.getWaits()), fence);
    bind(join, fence);
  } else if (auto await = dyn_cast<stream::AwaitOp>(op)) {
    FenceAwaitOp::create(builder, loc, lower(await.getTimepoint()).front());
  } else if (auto exit = dyn_cast<stream::ExitOp>(op)) {
    if (!finalSubmission)
      QueueSubmitOp::create(builder, loc, defaultDevice, Value(), lower(exit.getWaits()),
                            signalFence);
  } else {
    return false;
  }
  return true;
}

struct ConvertFromStreamPass : impl::ConvertFromStreamPassBase<ConvertFromStreamPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SmallVector<FlatSymbolRefAttr> devices = getDevices(module);
    if (devices.empty()) {
      emitError(module.getLoc(), "the module declares no device");
      return signalPassFailure();
    }
    GlobalLayout globals(module);
    LaunchSelector launches(module);
    // The initializer comes first, and its stores show which parts of a global are constant.
    for (Operation *function : stream::getHostFunctions(module))
      if (failed(FunctionConverter(function, devices.front(), globals, launches).run()))
        return signalPassFailure();
  }
};

} // namespace
} // namespace ingot::hal
