#include "passes/structure/DeviceTargets.h"

#include "dialects/HAL/HALOps.h"

using namespace mlir;

namespace ingot {

DeviceTargets::DeviceTargets(ModuleOp module) {
  for (auto device : module.getOps<hal::DeviceOp>()) {
    auto own = device.getTargets().getAsRange<hal::TargetAttr>();
    targets.try_emplace(Attribute(), own);
    targets.try_emplace(Device::get(device.getSymNameAttr()), own);
  }
}

ArrayRef<hal::TargetAttr> DeviceTargets::getTargets(Operation *op) const {
  auto found = targets.find(getAffinity(op));
  return found == targets.end() ? ArrayRef<hal::TargetAttr>() : found->second;
}

} // namespace ingot
