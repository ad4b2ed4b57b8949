#include "passes/structure/Checks.h"

#include "dialects/NN/NNOps.h"
#include "passes/structure/Programs.h"

using namespace mlir;

namespace ingot {

/// An importer leaves the full description of its node in the location's metadata, where it does
/// not keep CSE from merging equal checks.
static std::string describeOrigin(Location loc) {
  auto described = loc->findInstanceOf<FusedLocWith<StringAttr>>();
  return escapePlaceholders(described ? described.getMetadata().str() : describe(loc));
}

std::optional<std::string> getCheckMessage(Operation *op) {
  if (auto check = dyn_cast<nn::CheckRangeOp>(op))
    return describeOrigin(op->getLoc()) + ": " + check.getMessage().str();
  if (op->hasAttr(kChecksOverflowAttr))
    return describeOrigin(op->getLoc()) +
           ": a value exceeds 65504, the largest f16; compile with --precision=bf16";
  return std::nullopt;
}

ArrayRef<Attribute> getCheckMessages(Operation *dispatch) {
  auto messages = dispatch->getAttrOfType<ArrayAttr>(kCheckMessagesAttr);
  return messages ? messages.getValue() : ArrayRef<Attribute>();
}

void setCheckMessages(Operation *dispatch, ArrayRef<Attribute> messages) {
  if (!messages.empty())
    dispatch->setAttr(kCheckMessagesAttr, ArrayAttr::get(dispatch->getContext(), messages));
}

} // namespace ingot
