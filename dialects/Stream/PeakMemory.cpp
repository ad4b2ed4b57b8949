#include "dialects/Stream/PeakMemory.h"

#include "mlir/IR/Builders.h"

#include <utility>

using namespace mlir;

namespace ingot::stream {

static constexpr std::pair<StringLiteral, int64_t PeakMemory::*> kParts[] = {
    {"weights", &PeakMemory::weights},
    {"inputs", &PeakMemory::inputs},
    {"outputs", &PeakMemory::outputs},
    {"transients", &PeakMemory::transients}};

PeakMemory PeakMemory::fromAttr(DictionaryAttr attr) {
  PeakMemory peak;
  for (auto [name, part] : kParts) {
    auto bytes = attr.getAs<IntegerAttr>(name);
    peak.*part = bytes ? bytes.getInt() : kDynamic;
  }
  if (auto formula = attr.getAs<StringAttr>("formula"))
    peak.formula = formula.str();
  return peak;
}

DictionaryAttr PeakMemory::getAttr(MLIRContext *context) const {
  Builder builder(context);
  NamedAttrList attrs;
  for (auto [name, part] : kParts)
    if (this->*part != kDynamic)
      attrs.set(name, builder.getI64IntegerAttr(this->*part));
  if (!formula.empty())
    attrs.set("formula", builder.getStringAttr(formula));
  return attrs.getDictionary(context);
}

std::optional<double> PeakMemory::getTotal() const {
  double total = 0;
  for (auto [name, part] : kParts) {
    if (this->*part == kDynamic)
      return std::nullopt;
    total += static_cast<double>(this->*part);
  }
  return total;
}

} // namespace ingot::stream
