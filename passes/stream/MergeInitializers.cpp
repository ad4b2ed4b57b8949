#include "dialects/Flow/FlowOps.h"
#include "dialects/Util/Storage.h"
#include "dialects/Util/UtilOps.h"
#include "passes/stream/HostCode.h"
#include "passes/stream/Passes.h"

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_MERGEINITIALIZERSPASS
#include "passes/stream/Passes.h.inc"

namespace {

LogicalResult verifyInitialValue(util::GlobalOp global) {
  Attribute value = global.getInitialValueAttr();
  auto tensor = dyn_cast<RankedTensorType>(global.getType());
  if (tensor
          ? tensor.hasStaticShape() && (util::hasStorage(value) || isa<flow::ParameterAttr>(value))
          : arith::ConstantOp::isBuildableWith(value, global.getType()))
    return success();
  return global.emitOpError("has an initial value whose data is not in the module");
}

Value buildInitialValue(OpBuilder &builder, util::GlobalOp global) {
  Attribute value = global.getInitialValueAttr();
  if (isa<RankedTensorType>(global.getType()))
    return flow::TensorConstantOp::create(builder, global.getLoc(), global.getType(), value,
                                          global.getAffinityAttr());
  return arith::ConstantOp::create(builder, global.getLoc(), cast<TypedAttr>(value));
}

struct MergeInitializersPass : impl::MergeInitializersPassBase<MergeInitializersPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    Block &body = getBody(getOrCreateInitializer(module));
    auto initializers = llvm::to_vector(module.getOps<util::InitializerOp>());
    for (util::InitializerOp later : llvm::drop_begin(initializers)) {
      body.getTerminator()->erase();
      body.getOperations().splice(body.end(), getBody(later).getOperations());
      later.erase();
    }

    DenseSet<Attribute> stored;
    body.walk([&](util::GlobalStoreOp store) { stored.insert(store.getGlobalAttr()); });
    DenseMap<Attribute, util::GlobalOp> constants;
    auto builder = OpBuilder::atBlockBegin(&body);
    for (auto global : module.getOps<util::GlobalOp>()) {
      if (!global.getInitialValue())
        continue;
      if (failed(verifyInitialValue(global)))
        return signalPassFailure();
      auto name = FlatSymbolRefAttr::get(global.getSymNameAttr());
      if (!global.getIsMutable() && !stored.contains(name)) {
        constants[name] = global;
        continue;
      }
      util::GlobalStoreOp::create(builder, global.getLoc(), buildInitialValue(builder, global),
                                  name);
      global.removeInitialValueAttr();
    }

    for (Operation *function : getHostFunctions(module))
      function->walk([&](util::GlobalLoadOp load) {
        if (util::GlobalOp global = constants.lookup(load.getGlobalAttr())) {
          builder.setInsertionPoint(load);
          load.replaceAllUsesWith(buildInitialValue(builder, global));
          load.erase();
        }
      });
    for (util::GlobalOp global : llvm::make_second_range(constants))
      global.erase();
  }
};

} // namespace
} // namespace ingot::stream
