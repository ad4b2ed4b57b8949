#include "dialects/Stream/PeakMemory.h"
#include "dialects/Stream/StreamOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "passes/stream/HostCode.h"
#include "passes/stream/Passes.h"
#include "passes/stream/SizeFormula.h"
#include "passes/structure/Affinity.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_RECORDPEAKMEMORYPASS
#include "passes/stream/Passes.h.inc"

namespace {

void add(int64_t &total, std::optional<int64_t> bytes) {
  if (!bytes || total == PeakMemory::kDynamic || llvm::AddOverflow(total, *bytes, total))
    total = PeakMemory::kDynamic;
}

/// Whether a global holds `resource`, or a part of it.
bool isKept(Value resource) {
  return llvm::any_of(resource.getUsers(), [](Operation *user) {
    return isa<util::GlobalStoreOp>(user) || (isa<ViewOp>(user) && isKept(user->getResult(0)));
  });
}

/// What loading leaves on a device.
int64_t sumWeights(ModuleOp module, Device device) {
  int64_t total = 0;
  for (auto initializer : module.getOps<util::InitializerOp>()) {
    initializer.walk([&](Operation *op) {
      if (auto alloc = dyn_cast<AllocOp>(op))
        if (getDevice(alloc) == device && alloc.getLifetime() != Lifetime::Transient)
          add(total, getConstantIntValue(alloc.getSize()));
      llvm::TypeSwitch<Operation *>(op).Case<PoolOp, ParameterOp>([&](auto stored) {
        if (getDevice(stored) == device && isKept(stored))
          add(total, stored.getLength());
      });
    });
  }
  return total;
}

/// The host runs ahead of the devices, so all of a call's allocations may exist at once.
PeakMemory sumCall(func::FuncOp function, Device device, const SizeFormula &formulas) {
  PeakMemory peak;
  SmallVector<Value> sizes;
  bool repeats = false;
  function.walk([&](Operation *op) {
    if (auto import = dyn_cast<ImportOp>(op); import && getDevice(import) == device)
      add(peak.inputs, getConstantIntValue(sizes.emplace_back(import.getSize())));
    if (auto alloc = dyn_cast<AllocOp>(op); alloc && getDevice(alloc) == device) {
      bool isInLoop = alloc->getParentOfType<LoopLikeOpInterface>() != nullptr;
      repeats |= isInLoop;
      add(alloc.getLifetime() == Lifetime::External ? peak.outputs : peak.transients,
          isInLoop ? std::nullopt : getConstantIntValue(sizes.emplace_back(alloc.getSize())));
    }
  });
  if (!peak.getTotal() && !repeats)
    peak.formula = formulas.describeSum(sizes);
  return peak;
}

struct RecordPeakMemoryPass : impl::RecordPeakMemoryPassBase<RecordPeakMemoryPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SmallVector<Device> devices = getDevices(module);
    auto weights =
        llvm::map_to_vector(devices, [&](Device device) { return sumWeights(module, device); });
    for (auto function : module.getOps<func::FuncOp>()) {
      SizeFormula formulas(function);
      SmallVector<Attribute> peaks;
      for (auto [device, bytes] : llvm::zip_equal(devices, weights)) {
        PeakMemory peak = sumCall(function, device, formulas);
        peak.weights = bytes;
        peaks.push_back(peak.getAttr(&getContext()));
      }
      function->setAttr(kPeakMemoryAttr, ArrayAttr::get(&getContext(), peaks));
    }
  }
};

} // namespace
} // namespace ingot::stream
