#include "dialects/Flow/FlowOps.h"
#include "dialects/HAL/HALOps.h"
#include "dialects/Stream/StreamOps.h"
#include "passes/hal/Passes.h"
#include "passes/stream/HostCode.h"

using namespace mlir;

namespace ingot::hal {

#define GEN_PASS_DEF_MATERIALIZEEXECUTABLESPASS
#include "passes/hal/Passes.h.inc"

namespace {

using KernelNames = DenseSet<Attribute>;

/// The devices that will share an executable, and its kernels.
struct Plan {
  DeviceOp first;
  SmallVector<Attribute> devices;
  KernelNames kernels;
};

SmallVector<Plan> planExecutables(ModuleOp module) {
  DenseMap<Attribute, KernelNames> dispatched;
  for (Operation *function : stream::getHostFunctions(module))
    function->walk([&](stream::CommandDispatchOp dispatch) {
      dispatched[stream::getDevice(dispatch.getOutputs().front())].insert(
          dispatch.getKernelAttr().getAttr());
    });

  SmallVector<Plan> plans;
  for (auto device : module.getOps<DeviceOp>()) {
    auto name = FlatSymbolRefAttr::get(device.getSymNameAttr());
    const KernelNames &kernels = dispatched[name];
    Plan *plan = llvm::find_if(plans, [&](Plan &other) {
      size_t common =
          llvm::count_if(kernels, [&](Attribute name) { return other.kernels.contains(name); });
      return other.first.getTargets() == device.getTargets() &&
             2 * common > std::min(kernels.size(), other.kernels.size());
    });
    if (plan == plans.end())
      plan = &plans.emplace_back(Plan{device});
    plan->devices.push_back(name);
    plan->kernels.insert_range(kernels);
  }
  return plans;
}

void buildExecutable(const Plan &plan, ArrayRef<flow::KernelOp> kernels, SymbolTable &symbols) {
  DeviceOp device = plan.first;
  OpBuilder builder(device.getContext());
  Location loc = device.getLoc();
  auto executable = ExecutableOp::create(builder, loc, (device.getName() + ".kernels").str(),
                                         builder.getArrayAttr(plan.devices));
  symbols.insert(executable, std::next(device->getIterator()));
  executable.getRegion().emplaceBlock();

  SymbolTable variants(executable);
  for (auto target : device.getTargets().getAsRange<TargetAttr>()) {
    auto variant =
        VariantOp::create(builder, loc, target.getName(), target, StringAttr(), StringAttr());
    variants.insert(variant);
    Block &body = variant.getRegion().emplaceBlock();
    for (flow::KernelOp kernel : kernels)
      if (plan.kernels.contains(kernel.getSymNameAttr()))
        body.push_back(kernel->clone());
  }
}

struct MaterializeExecutablesPass
    : impl::MaterializeExecutablesPassBase<MaterializeExecutablesPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    auto kernels = llvm::to_vector(module.getOps<flow::KernelOp>());
    for (const Plan &plan : planExecutables(module))
      buildExecutable(plan, kernels, symbols);
    for (flow::KernelOp kernel : kernels)
      symbols.erase(kernel);
  }
};

} // namespace
} // namespace ingot::hal
