#include "passes/structure/Affinity.h"

#include "dialects/Flow/FlowOps.h"
#include "dialects/HAL/HALOps.h"
#include "dialects/Util/UtilDialect.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/structure/Programs.h"

using namespace mlir;

namespace ingot {

/// Flow ops and globals declare an attribute of this name. On other ops it is discardable.
static constexpr StringLiteral kOpAffinityAttr = "affinity";

SmallVector<Device> getDevices(ModuleOp module) {
  SmallVector<Device> devices;
  for (auto device : module.getOps<hal::DeviceOp>())
    devices.push_back(Device::get(device.getSymNameAttr()));
  return devices;
}

Device getAffinity(Operation *op) { return op->getAttrOfType<Device>(kOpAffinityAttr); }

void setAffinity(Operation *op, Device device) {
  if (device)
    op->setAttr(kOpAffinityAttr, device);
  else
    op->removeDiscardableAttr(kOpAffinityAttr);
}

static LogicalResult verifyDeclared(Location loc, Attribute named, ArrayRef<Device> devices) {
  if (!named || llvm::is_contained(devices, named))
    return success();
  auto device = dyn_cast<Device>(named);
  if (!device)
    return emitError(loc) << "an affinity names a device, as in @gpu or "
                          << "#hal.device.promise<@gpu>, but this is " << named;
  InFlightDiagnostic error = emitError(loc);
  error << "device '" << device.getValue()
        << "' is not declared; add --target=" << device.getValue() << "=TARGET, or name one of: ";
  llvm::interleaveComma(devices, error, [&](Device other) { error << other.getValue(); });
  return error;
}

static SmallVector<Attribute> getNamedDevices(Operation *op) {
  if (auto transfer = dyn_cast<flow::TensorTransferOp>(op))
    return {transfer.getTargetAttr()};
  if (auto collect = dyn_cast<flow::TensorCollectOp>(op))
    return {collect.getTargetAttr()};
  auto function = dyn_cast<func::FuncOp>(op);
  if (!function)
    return {op->getAttr(kOpAffinityAttr)};
  SmallVector<Attribute> named;
  for (unsigned index : llvm::seq(function.getNumArguments()))
    named.push_back(function.getArgAttr(index, util::kAffinityAttr));
  for (unsigned index : llvm::seq(function.getNumResults()))
    named.push_back(function.getResultAttr(index, util::kAffinityAttr));
  return named;
}

LogicalResult verifyAffinities(ModuleOp module) {
  SmallVector<Device> devices = getDevices(module);
  WalkResult result = module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    for (Attribute named : getNamedDevices(op))
      if (failed(verifyDeclared(op->getLoc(), named, devices)))
        return WalkResult::interrupt();
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

bool NodeRule::matches(Location loc) const {
  return llvm::any_of(getNodeNames(loc), [&](StringAttr name) { return glob.match(name); });
}

FailureOr<SmallVector<NodeRule>> getNodeRules(ModuleOp module) {
  SmallVector<NodeRule> rules;
  auto list = module->getAttrOfType<ArrayAttr>(kNodeRulesAttr);
  for (Attribute item : list ? list.getValue() : ArrayRef<Attribute>()) {
    auto pair = dyn_cast<ArrayAttr>(item);
    if (!pair || pair.size() != 2 || !isa<StringAttr>(pair[0]))
      return emitError(module.getLoc()) << "expected a glob and a device, but found " << item;
    StringRef text = cast<StringAttr>(pair[0]);
    llvm::Expected<llvm::GlobPattern> glob = llvm::GlobPattern::create(text);
    if (!glob)
      return emitError(module.getLoc()) << llvm::toString(glob.takeError());
    if (failed(verifyDeclared(module.getLoc(), pair[1], getDevices(module))))
      return failure();
    rules.push_back({text, std::move(*glob), cast<Device>(pair[1])});
  }
  return rules;
}

} // namespace ingot
