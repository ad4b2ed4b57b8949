#include "compiler/MemoryReport.h"

#include "dialects/Stream/PeakMemory.h"
#include "passes/structure/Affinity.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace ingot {

using stream::PeakMemory;

static constexpr double kLargeBytes = 1 << 30;

static std::string describeBytes(double bytes) {
  std::string text = llvm::formatv("{0:F0} bytes", bytes);
  for (StringRef unit : {"KiB", "MiB", "GiB"}) {
    bytes /= 1024;
    if (bytes >= 1)
      text = llvm::formatv("{0:F1} {1}", bytes, unit);
  }
  return text;
}

static std::string describe(const PeakMemory &peak) {
  auto part = [](int64_t bytes) {
    return bytes == PeakMemory::kDynamic ? "an unknown size"
                                         : describeBytes(static_cast<double>(bytes));
  };
  if (std::optional<double> total = peak.getTotal())
    return describeBytes(*total) + " (weights " + part(peak.weights) + ", inputs " +
           part(peak.inputs) + ", outputs " + part(peak.outputs) + ", transients " +
           part(peak.transients) + ")";
  return part(peak.weights) + " of weights plus " +
         (peak.formula.empty() ? "an amount that loops or the data decide"
                               : "about " + peak.formula + " bytes");
}

void reportMemory(ModuleOp module, bool always) {
  SmallVector<Device> devices = getDevices(module);
  for (auto function : module.getOps<func::FuncOp>()) {
    auto peaks = function->getAttrOfType<ArrayAttr>(stream::kPeakMemoryAttr);
    for (auto [device, attr] : llvm::zip_equal(devices, peaks.getAsRange<DictionaryAttr>())) {
      PeakMemory peak = PeakMemory::fromAttr(attr);
      if (!always && peak.getTotal().value_or(peak.weights) < kLargeBytes)
        continue;
      emitRemark(UnknownLoc::get(module.getContext()))
          << "peak memory of '" << function.getName() << "'"
          << (devices.size() > 1 ? " on '" + device.getValue().str() + "'" : "") << " is "
          << describe(peak);
    }
  }
}

} // namespace ingot
