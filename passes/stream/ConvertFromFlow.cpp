#include "dialects/Flow/FlowOps.h"
#include "dialects/Stream/StreamOps.h"
#include "dialects/Util/Storage.h"
#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "passes/stream/ControlFlow.h"
#include "passes/stream/HostCode.h"
#include "passes/stream/Passes.h"
#include "passes/structure/Affinity.h"
#include "passes/structure/Checks.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_CONVERTFROMFLOWPASS
#include "passes/stream/Passes.h.inc"

namespace {

bool isTensor(Value value) { return isa<RankedTensorType>(value.getType()); }

/// Builds stream ops beside the flow ops, and swaps the values only at the end, since a tensor's
/// dimensions are read from the flow op that made it.
class FunctionConverter {
public:
  FunctionConverter(Operation *function, const SymbolTable &symbols, Device defaultDevice)
      : function(function), symbols(symbols), defaultDevice(defaultDevice),
        builder(function->getContext()) {}

  void run() {
    SmallVector<Operation *> ops;
    getBody(function).walk<WalkOrder::PreOrder>([&](Operation *op) { ops.push_back(op); });
    importArguments();
    for (Operation *op : ops) {
      builder.setInsertionPoint(op);
      convert(op);
    }

    for (auto [tensor, resource] : replacements)
      tensor.replaceUsesWithIf(
          resource, [](OpOperand &use) { return !isa<tensor::DimOp, ImportOp>(use.getOwner()); });
    for (Operation *op : llvm::reverse(converted)) {
      if (isa<flow::TensorReshapeOp>(op))
        op->getResult(0).replaceAllUsesWith(op->getOperand(0));
      op->erase();
    }
    retypeSlots();
    splitEmpties();
  }

private:
  void importArguments();
  void convert(Operation *op);
  void convertCollect(flow::TensorCollectOp op);
  void convertLoad(flow::TensorLoadOp op);
  void convertReturn(func::ReturnOp op);
  void retypeSlots();
  void splitEmpties();

  Type getResourceType(Device device) { return ResourceType::get(device ? device : defaultDevice); }
  Value buildSize(Value tensor) {
    return flow::buildStorageBytes(builder, tensor.getLoc(),
                                   cast<RankedTensorType>(tensor.getType()),
                                   flow::getDynamicDims(tensor));
  }
  /// Builds the op that replaces `op`, whose results take the place of the old ones.
  template <typename NewOp, typename... Args>
  Operation *replace(Operation *op, Args &&...args) {
    Operation *newOp = NewOp::create(builder, op->getLoc(), std::forward<Args>(args)...);
    llvm::append_range(replacements, llvm::zip(op->getResults(), newOp->getResults()));
    converted.push_back(op);
    return newOp;
  }

  Operation *function;
  const SymbolTable &symbols;
  Device defaultDevice;
  OpBuilder builder;
  SmallVector<std::tuple<Value, Value>> replacements;
  SmallVector<Operation *> converted;
};

void FunctionConverter::importArguments() {
  builder.setInsertionPointToStart(&getBody(function));
  for (BlockArgument argument : getBody(function).getArguments()) {
    Location loc = argument.getLoc();
    auto type = cast<RankedTensorType>(argument.getType());
    SmallVector<Value> dims;
    for (int64_t axis : llvm::seq(type.getRank()))
      if (type.isDynamicDim(axis))
        dims.push_back(tensor::DimOp::create(builder, loc, argument, axis));
    auto device = cast<func::FuncOp>(function).getArgAttrOfType<FlatSymbolRefAttr>(
        argument.getArgNumber(), util::kAffinityAttr);
    Value size = flow::buildStorageBytes(builder, loc, type, dims);
    replacements.emplace_back(
        argument, ImportOp::create(builder, loc, getResourceType(device), argument, size));
  }
}

void FunctionConverter::convert(Operation *op) {
  Location loc = op->getLoc();
  TypeSwitch<Operation *>(op)
      .Case([&](flow::DispatchOp old) {
        SmallVector<Type> types(old.getNumResults(), getResourceType(old.getAffinityAttr()));
        auto sizes = llvm::map_to_vector(old.getResults(), [&](Value v) { return buildSize(v); });
        Operation *dispatch =
            replace<DispatchOp>(op, types, old.getKernelAttr(), old.getTensors(), old.getScalars(),
                                sizes, old.getUpdatesAttr(), old.getReusesAttr());
        setCheckMessages(dispatch, getCheckMessages(old));
      })
      .Case([&](flow::TensorConstantOp old) {
        replace<ConstantOp>(op, getResourceType(old.getAffinityAttr()), old.getValue());
      })
      .Case([&](flow::TensorEmptyOp old) {
        replace<EmptyOp>(op, getResourceType(old.getAffinityAttr()), buildSize(old));
      })
      .Case([&](flow::TensorTransferOp old) {
        Value source = old.getSource();
        Value size = flow::findDynamicDims(source) ? buildSize(source)
                                                   : SizeOp::create(builder, loc, source);
        replace<CloneOp>(op, getResourceType(old.getTargetAttr()), source, size);
      })
      .Case([&](util::GlobalLoadOp old) {
        auto global = symbols.lookup<util::GlobalOp>(old.getGlobalAttr().getAttr());
        if (isTensor(old))
          replace<util::GlobalLoadOp>(op, getResourceType(global.getAffinityAttr()),
                                      old.getGlobalAttr());
      })
      .Case([&](flow::TensorReshapeOp) { converted.push_back(op); })
      .Case([&](flow::TensorCollectOp old) { convertCollect(old); })
      .Case([&](flow::TensorLoadOp old) { convertLoad(old); })
      .Case([&](func::ReturnOp old) { convertReturn(old); });
}

void FunctionConverter::convertCollect(flow::TensorCollectOp op) {
  Location loc = op.getLoc();
  RankedTensorType piece = op.getType().clone(op.getType().getShape().drop_front());
  Value length = flow::buildStorageBytes(builder, loc, piece, flow::getDynamicDims(op));
  Value part =
      arith::ConstantIndexOp::create(builder, loc, static_cast<int64_t>(op.getPart().value_or(0)));
  Value offset = builder.createOrFold<arith::MulIOp>(loc, length, part);
  replace<CollectOp>(op, getResourceType(op.getTargetAttr()), op.getSources(), offset, length,
                     buildSize(op));
}

void FunctionConverter::convertLoad(flow::TensorLoadOp op) {
  Location loc = op.getLoc();
  auto constant = [&](int64_t n) -> Value {
    return arith::ConstantIndexOp::create(builder, loc, n);
  };
  RankedTensorType type = op.getSource().getType();
  ValueRange dims = flow::getDynamicDims(op.getSource());
  Value element = constant(0);
  for (auto [axis, index] : llvm::enumerate(op.getIndices())) {
    Value extent = type.isDynamicDim(axis) ? dims[type.getDynamicDimIndex(axis)]
                                           : constant(type.getDimSize(axis));
    // In an arena or the pool, the bytes beside a tensor belong to another.
    Value isInside =
        builder.createOrFold<arith::CmpIOp>(loc, arith::CmpIPredicate::ult, index, extent);
    if (!matchPattern(isInside, m_One()))
      util::CheckOp::create(builder, loc, isInside,
                            "index {0} is outside a dimension of extent {1}",
                            ValueRange{index, extent});
    element = builder.createOrFold<arith::AddIOp>(
        loc, builder.createOrFold<arith::MulIOp>(loc, element, extent), index);
  }
  Value offset = builder.createOrFold<arith::MulIOp>(loc, element,
                                                     constant(util::getElementBytes(op.getType())));
  replace<LoadOp>(op, op.getType(), op.getSource(), offset);
}

void FunctionConverter::convertReturn(func::ReturnOp op) {
  for (OpOperand &result : op->getOpOperands()) {
    Value tensor = result.get();
    result.set(ExportOp::create(builder, op.getLoc(), tensor.getType(), tensor,
                                flow::getDynamicDims(tensor)));
  }
}

void FunctionConverter::retypeSlots() {
  function->walk([](Operation *op, const WalkStage &) {
    for (const Slot &slot : getSlots(op))
      for (Value value : slot.values)
        value.setType(slot.sources.front()->get().getType());
  });
}

/// Gives each use of an empty resource its own, so that none is ever worth copying.
void FunctionConverter::splitEmpties() {
  for (Value resource : llvm::map_range(replacements, [](auto pair) { return std::get<1>(pair); }))
    if (auto empty = resource.getDefiningOp<EmptyOp>())
      for (OpOperand &use : llvm::make_early_inc_range(resource.getUses())) {
        Operation *user = use.getOwner();
        if (isa<ExportOp, util::GlobalStoreOp>(user))
          continue;
        builder.setInsertionPoint(user);
        use.set(builder.clone(*empty)->getResult(0));
      }
  eraseDeadCode(function);
}

struct ConvertFromFlowPass : impl::ConvertFromFlowPassBase<ConvertFromFlowPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    SmallVector<Device> devices = getDevices(module);
    if (devices.empty()) {
      emitError(module.getLoc(), "the module declares no device");
      return signalPassFailure();
    }
    for (Operation *function : getHostFunctions(module))
      FunctionConverter(function, symbols, devices.front()).run();
    for (auto global : module.getOps<util::GlobalOp>())
      if (isa<RankedTensorType>(global.getType())) {
        Device device = global.getAffinityAttr();
        global.setType(ResourceType::get(device ? device : devices.front()));
        global.removeAffinityAttr();
      }
  }
};

} // namespace
} // namespace ingot::stream
