#include "passes/hal/LaunchSelection.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"
#include "passes/structure/Checks.h"

using namespace mlir;

namespace ingot::hal {

LaunchSelector::LaunchSelector(ModuleOp module) {
  for (auto executable : module.getOps<ExecutableOp>())
    for (auto variant : executable.getOps<VariantOp>()) {
      Variant exports;
      int64_t ordinal = 0;
      for (auto op : variant.getOps<ExportOp>())
        exports[op.getKernelAttr()].push_back({op, ordinal++});
      for (Attribute device : executable.getDevices())
        variants[device].push_back(exports);
    }
}

/// Returns the operands of the region's `hal.launch`, for these scalars.
static SmallVector<Value> inlineLaunch(OpBuilder &builder, ExportOp exported, ValueRange scalars) {
  Block &body = exported.getLaunch().front();
  IRMapping mapping;
  mapping.map(body.getArguments(), scalars);
  for (Operation &op : body.without_terminator()) {
    SmallVector<Value> folded;
    if (succeeded(builder.tryFold(builder.clone(op, mapping), folded)))
      mapping.map(op.getResults(), folded);
  }
  return llvm::map_to_vector(body.getTerminator()->getOperands(),
                             [&](Value value) { return mapping.lookup(value); });
}

/// Makes `launch` be `preferred` when `condition` holds, or always if there is no fallback yet.
static void prefer(OpBuilder &builder, Value condition, const Launch &preferred, Launch &launch) {
  for (auto [chosen, value] : llvm::zip(launch, preferred))
    chosen = chosen
                 ? builder.createOrFold<arith::SelectOp>(value.getLoc(), condition, value, chosen)
                 : value;
}

static bool accepts(ExportOp exported, stream::CommandDispatchOp dispatch) {
  size_t bindingCount = dispatch.getInputs().size() + dispatch.getOutputs().size() +
                        (getCheckMessages(dispatch).empty() ? 0 : 1);
  return exported.getBindings() == bindingCount &&
         llvm::equal(exported.getLaunch().getArgumentTypes(), dispatch.getScalars().getTypes()) &&
         isa<LaunchOp>(exported.getLaunch().front().getTerminator());
}

FailureOr<Launch> LaunchSelector::build(OpBuilder &builder,
                                        stream::CommandDispatchOp dispatch) const {
  Location loc = dispatch.getLoc();
  FlatSymbolRefAttr device = stream::getDevice(dispatch.getOutputs().front());
  auto ofDevice = variants.find(device);
  if (ofDevice == variants.end())
    return dispatch.emitOpError("runs on ") << device << ", which has no executable";

  Launch launch;
  for (size_t index : llvm::reverse(llvm::seq(ofDevice->second.size()))) {
    auto candidates = ofDevice->second[index].lookup(dispatch.getKernelAttr().getAttr());
    if (candidates.empty())
      return dispatch.emitOpError("needs ") << dispatch.getKernelAttr() << ", which variant "
                                            << index << " of " << device << " does not export";
    Launch ofVariant;
    for (auto [exported, ordinal] : llvm::reverse(candidates)) {
      if (!accepts(exported, dispatch))
        return dispatch.emitOpError("does not match the bindings and scalars of export ")
               << exported.getNameAttr();
      SmallVector<Value> values = inlineLaunch(builder, exported, dispatch.getScalars());
      Value position = arith::ConstantIndexOp::create(builder, loc, ordinal);
      prefer(builder, values[0], {position, values[1], values[2], values[3], values[4]}, ofVariant);
    }
    Value isChosen = arith::CmpIOp::create(
        builder, loc, arith::CmpIPredicate::eq, DeviceVariantOp::create(builder, loc, device),
        arith::ConstantIndexOp::create(builder, loc, static_cast<int64_t>(index)));
    prefer(builder, isChosen, ofVariant, launch);
  }
  return launch;
}

} // namespace ingot::hal
