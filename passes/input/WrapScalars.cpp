#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/input/Dialects.h"
#include "passes/input/Passes.h"

using namespace mlir;

namespace ingot::input {

#define GEN_PASS_DEF_WRAPSCALARSPASS
#include "passes/input/Passes.h.inc"

namespace {

Type getWrapped(Type type) {
  if (isa<RankedTensorType>(type))
    return type;
  return RankedTensorType::get({}, type.isIndex() ? IntegerType::get(type.getContext(), 64) : type);
}

void wrap(OpOperand &use) {
  Value scalar = use.get();
  if (isa<RankedTensorType>(scalar.getType()))
    return;
  OpBuilder builder(use.getOwner());
  Location loc = use.getOwner()->getLoc();
  if (scalar.getType().isIndex())
    scalar = arith::IndexCastOp::create(builder, loc, builder.getI64Type(), scalar);
  use.set(tensor::FromElementsOp::create(builder, loc, getWrapped(scalar.getType()), scalar));
}

/// Turns `value` into a tensor, from which its users read the scalar.
void unwrap(Value value) {
  Type scalarType = value.getType();
  if (isa<RankedTensorType>(scalarType))
    return;
  OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  value.setType(getWrapped(scalarType));
  auto read = tensor::ExtractOp::create(builder, value.getLoc(), value, ValueRange());
  Value scalar = read;
  if (scalarType.isIndex())
    scalar = arith::IndexCastOp::create(builder, value.getLoc(), scalarType, scalar);
  value.replaceAllUsesExcept(scalar, read);
}

void wrapSignature(func::FuncOp function) {
  llvm::for_each(function.getArguments(), unwrap);
  for (auto terminator : function.getOps<func::ReturnOp>())
    llvm::for_each(terminator->getOpOperands(), wrap);
  function.setType(FunctionType::get(function.getContext(),
                                     llvm::map_to_vector(function.getArgumentTypes(), getWrapped),
                                     llvm::map_to_vector(function.getResultTypes(), getWrapped)));
}

void wrapGlobal(util::GlobalOp global) {
  global.setType(getWrapped(global.getType()));
  auto type = cast<RankedTensorType>(global.getType());
  Attribute value = global.getInitialValueAttr();
  if (auto integer = dyn_cast_or_null<IntegerAttr>(value))
    global.setInitialValueAttr(DenseElementsAttr::get(type, integer.getValue()));
  else if (isa_and_nonnull<FloatAttr>(value))
    global.setInitialValueAttr(DenseElementsAttr::get(type, value));
}

struct WrapScalarsPass : impl::WrapScalarsPassBase<WrapScalarsPass> {
  void runOnOperation() override {
    // A call that survived inlining is recursive. The verifier will say so, about unchanged types.
    if (getOperation().walk([](func::CallOp) { return WalkResult::interrupt(); }).wasInterrupted())
      return;
    getOperation().walk([](Operation *op) {
      if (auto function = dyn_cast<func::FuncOp>(op); function && !function.isExternal())
        wrapSignature(function);
      else if (auto global = dyn_cast<util::GlobalOp>(op))
        wrapGlobal(global);
      else if (auto load = dyn_cast<util::GlobalLoadOp>(op))
        unwrap(load.getResult());
      else if (auto store = dyn_cast<util::GlobalStoreOp>(op))
        wrap(store.getValueMutable());
    });
  }
};

} // namespace
} // namespace ingot::input
