#include "dialects/HAL/HALOps.h"
#include "dialects/Stream/PeakMemory.h"
#include "dialects/Util/Storage.h"
#include "dialects/Util/UtilOps.h"
#include "dialects/VM/VMOps.h"
#include "passes/structure/Programs.h"
#include "passes/vm/ElementType.h"
#include "passes/vm/FunctionLowering.h"
#include "passes/vm/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace ingot::vm {

#define GEN_PASS_DEF_LOWERHOST
#include "passes/vm/Passes.h.inc"

namespace {

using format::Opcode;
using enum format::Opcode;

Type convertHostType(Type type) {
  MLIRContext *context = type.getContext();
  return TypeSwitch<Type, Type>(type)
      .Case([&](hal::BufferType) { return BufferType::get(context); })
      .Case([&](hal::TensorType) { return TensorType::get(context); })
      .Case([&](hal::CommandBufferType) { return CommandBufferType::get(context); })
      .Case([&](hal::FenceType) { return FenceType::get(context); })
      .Case([](VectorType) { return Type(); })
      .Default(getRegisterType);
}

/// What traces call a dispatch. Its kernel cannot say, since every layer of a model may share that.
std::string describeOrigin(Location loc) {
  constexpr size_t mostNames = 8;
  SmallVector<StringAttr> names = getNodeNames(loc);
  if (names.empty()) {
    auto place = loc->findInstanceOf<FileLineColLoc>();
    return place ? "line " + std::to_string(place.getLine()) : "";
  }
  std::string text = llvm::join(llvm::map_range(ArrayRef(names).take_front(mostNames),
                                                [](StringAttr name) { return name.getValue(); }),
                                ", ");
  if (names.size() > mostNames)
    text += " and " + std::to_string(names.size() - mostNames) + " more";
  return text;
}

class HostLowering final : public FunctionLowering {
  Type convertType(Type type) override { return convertHostType(type); }

  FailureOr<Values> lowerOp(Emitter &b, Operation *op, ValueRange operands) override {
    SmallVector<Type> types = convertTypes(op->getResultTypes());
    auto emitWith = [&](Opcode opcode, ValueRange inputs, auto... immediates) {
      return Values(b.exec(opcode, types, inputs, {immediates...})->getResults());
    };
    auto emit = [&](Opcode opcode, auto... immediates) {
      return emitWith(opcode, operands, immediates...);
    };
    auto isRef = [](Type type) { return format::isRef(getLetter(type)); };

    return TypeSwitch<Operation *, FailureOr<Values>>(op)
        .Case([&](util::CheckOp check) { return emit(Check, check.getMessageAttr()); })
        .Case([&](util::RandomKeyOp key) {
          IntegerAttr seed = key.getSeedAttr();
          return emitWith(RandomKey,
                          Values{b.constant(key.getStreamAttr()), b.integer(seed ? 1 : 0),
                                 b.integer(seed ? seed.getInt() : 0)});
        })
        .Case([&](util::GlobalLoadOp load) {
          return emit(isRef(types[0]) ? GlobalLoadRef : GlobalLoad, load.getGlobalAttr());
        })
        .Case([&](util::GlobalStoreOp store) {
          return emit(isRef(operands[0].getType()) ? GlobalStoreRef : GlobalStore,
                      store.getGlobalAttr());
        })
        .Case([&](hal::BufferConstantOp constant) {
          Values range = {b.constant(constant.getOffsetAttr()),
                          b.constant(constant.getLengthAttr())};
          return emitWith(BufferConstant, range, constant.getDeviceAttr());
        })
        .Case([&](hal::BufferParameterOp parameter) {
          Values ordinal = {b.constant(parameter.getOrdinalAttr())};
          return emitWith(BufferParameter, ordinal, parameter.getDeviceAttr());
        })
        .Case([&](hal::BufferAllocateOp allocate) {
          return emit(BufferAllocate, allocate.getDeviceAttr());
        })
        .Case([&](hal::BufferLoadOp load) {
          IntegerAttr bytes = b.getI64IntegerAttr(util::getElementBytes(load.getType()));
          Value bits = b.exec(BufferLoad, b.getI64Type(), operands, bytes)->getResult(0);
          return Values{b.fromBits(bits, load.getType())};
        })
        .Case([&](hal::TensorBufferOp) { return emit(TensorBuffer); })
        .Case([&](hal::TensorOffsetOp) { return emit(TensorOffset); })
        .Case([&](hal::TensorDimOp dim) { return emit(TensorDim, dim.getAxisAttr()); })
        .Case([&](hal::TensorCreateOp create) -> FailureOr<Values> {
          std::optional<format::ElementType> type = encodeElementType(create.getElementType());
          if (!type)
            return emitError(op->getLoc())
                   << "a result cannot have elements of type " << create.getElementType();
          return emit(TensorCreate, b.getI64IntegerAttr(llvm::to_underlying(*type)));
        })
        .Case(
            [&](hal::DeviceVariantOp query) { return emit(DeviceVariant, query.getDeviceAttr()); })
        .Case([&](hal::CommandBeginOp begin) { return emit(CommandBegin, begin.getDeviceAttr()); })
        .Case([&](hal::CommandChecksOp checks) {
          return Values(b.exec(CommandChecks, types, operands, checks.getMessages().getValue())
                            ->getResults());
        })
        .Case([&](hal::CommandDispatchOp dispatch) {
          return emitWith(CommandDispatch, arrangeOperands(b, dispatch, operands),
                          b.getStringAttr(describeOrigin(dispatch.getLoc())));
        })
        .Case([&](hal::CommandCopyOp) { return emit(CommandCopy); })
        .Case([&](hal::CommandBarrierOp) { return emit(CommandBarrier); })
        .Case([&](hal::FenceCreateOp) { return emit(FenceCreate); })
        .Case([&](hal::FenceAwaitOp) { return emit(FenceAwait); })
        .Case([&](hal::QueueSubmitOp submit) {
          // The signal goes before the waits, since a list comes last.
          Values inputs(operands);
          std::rotate(inputs.begin() + (submit.getCommands() ? 1 : 0), inputs.end() - 1,
                      inputs.end());
          return emitWith(submit.getCommands() ? QueueSubmit : FenceJoin, inputs);
        })
        .Default(failure());
  }

  /// Turns the scalars into the slots of the kernel ABI, and interleaves the parts of the bindings.
  Values arrangeOperands(Emitter &b, hal::CommandDispatchOp dispatch, ValueRange operands) {
    size_t lists = dispatch.getScalars().size() + 3 * dispatch.getBuffers().size();
    Values inputs(operands.drop_back(lists));
    for (Value scalar : dispatch.getScalars())
      inputs.push_back(b.toBits(lookup(scalar), scalar.getType()));
    for (auto [buffer, offset, length] :
         llvm::zip(dispatch.getBuffers(), dispatch.getOffsets(), dispatch.getLengths()))
      inputs.append({lookup(buffer), lookup(offset), lookup(length)});
    return inputs;
  }
};

LogicalResult lowerFunction(func::FuncOp source) {
  auto properties = source.getProperties();
  auto signature = source->getAttrOfType<TypeAttr>(hal::kSignatureAttr);
  auto peakMemory = source->getAttrOfType<ArrayAttr>(stream::kPeakMemoryAttr);
  FailureOr<FuncOp> function = HostLowering().replace(source, source.getName());
  if (failed(function))
    return failure();
  function->setSymVisibilityAttr(properties.sym_visibility);
  function->setArgAttrsAttr(properties.arg_attrs);
  function->setResAttrsAttr(properties.res_attrs);
  function->setSignatureAttr(signature);
  function->setPeakMemoryAttr(peakMemory);
  return success();
}

LogicalResult lowerInitializer(util::InitializerOp source, SymbolTable &symbols) {
  FailureOr<FuncOp> function = HostLowering().replace(source, "__initialize");
  if (failed(function))
    return failure();
  function->setPrivate();
  function->setInitializer(true);
  symbols.insert(*function);
  return success();
}

LogicalResult lowerGlobal(util::GlobalOp source) {
  if (source.getInitialValue())
    return source.emitOpError() << "still has an initial value; an initializer must store it";
  Type type = convertHostType(source.getType());
  if (!type)
    return emitError(source.getLoc()) << "the virtual machine has no type for " << source.getType();
  OpBuilder b(source);
  GlobalOp::create(b, source.getLoc(), source.getSymName(), type, source.getIsMutable());
  source.erase();
  return success();
}

struct LowerHostPass : impl::LowerHostBase<LowerHostPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    // Only its names are used, to keep those of initializers unique.
    SymbolTable symbols(module);
    for (Operation &op : llvm::make_early_inc_range(module.getOps())) {
      LogicalResult result =
          TypeSwitch<Operation *, LogicalResult>(&op)
              .Case(lowerFunction)
              .Case(lowerGlobal)
              .Case([&](util::InitializerOp source) { return lowerInitializer(source, symbols); })
              .Default(success());
      if (failed(result))
        return signalPassFailure();
    }
  }
};

} // namespace
} // namespace ingot::vm
