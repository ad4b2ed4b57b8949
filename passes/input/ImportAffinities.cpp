#include "dialects/Flow/FlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/input/Dialects.h"
#include "passes/input/Passes.h"
#include "passes/structure/Affinity.h"
#include "passes/structure/Programs.h"

using namespace mlir;

namespace ingot::input {

#define GEN_PASS_DEF_IMPORTAFFINITIESPASS
#include "passes/input/Passes.h.inc"

namespace {

constexpr StringLiteral kAbiAffinity = "iree.abi.affinity";
constexpr StringLiteral kStreamAffinity = "stream.affinity";

/// `fallback` is the affinity of the function as a whole, or null.
SmallVector<DictionaryAttr> rename(ArrayRef<DictionaryAttr> dictionaries, Attribute fallback) {
  return llvm::map_to_vector(dictionaries, [&](DictionaryAttr dictionary) {
    NamedAttrList attrs(dictionary);
    Attribute own = attrs.erase(kAbiAffinity);
    if (!attrs.get(util::kAffinityAttr) && (own || fallback))
      attrs.set(util::kAffinityAttr, own ? own : fallback);
    return attrs.getDictionary(dictionary.getContext());
  });
}

void importSignature(func::FuncOp function, Attribute fallback) {
  SmallVector<DictionaryAttr> arguments, results;
  function.getAllArgAttrs(arguments);
  function.getAllResultAttrs(results);
  auto empty = DictionaryAttr::get(function.getContext());
  llvm::replace(arguments, DictionaryAttr(), empty);
  llvm::replace(results, DictionaryAttr(), empty);
  function.setAllArgAttrs(rename(arguments, fallback));
  function.setAllResultAttrs(rename(results, nullptr));
}

/// Lowering would lose an attribute, but an op runs where its operands are.
void transferOperands(Operation *op, Device device) {
  OpBuilder builder(op);
  for (OpOperand &use : op->getOpOperands())
    if (isa<RankedTensorType>(use.get().getType()))
      use.set(flow::TensorTransferOp::create(builder, op->getLoc(), use.get().getType(), use.get(),
                                             device));
}

WalkResult importAffinity(Operation *op) {
  Attribute named = op->removeDiscardableAttr(kStreamAffinity);
  auto device = dyn_cast_if_present<Device>(named);
  if (named && !device)
    return emitError(op->getLoc()) << "'" << kStreamAffinity << "' names a device, as in "
                                   << "#hal.device.promise<@gpu>, but this is " << named;
  if (auto function = dyn_cast<func::FuncOp>(op))
    importSignature(function, device);
  else if (device && isa<util::GlobalOp>(op))
    setAffinity(op, device);
  else if (device)
    transferOperands(op, device);
  return WalkResult::advance();
}

/// Done before any node is folded away.
LogicalResult checkMatches(ModuleOp module, const NodeRule &rule) {
  llvm::SetVector<StringRef> examples;
  WalkResult result = module.walk([&](Operation *op) {
    for (StringAttr name : getNodeNames(op->getLoc()))
      if (examples.size() < 3 && llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>))
        examples.insert(name);
    return rule.matches(op->getLoc()) ? WalkResult::interrupt() : WalkResult::advance();
  });
  if (result.wasInterrupted())
    return success();
  return emitError(UnknownLoc::get(module.getContext()))
         << "--place=" << rule.text << "=" << rule.device.getValue()
         << " matches no node that computes a tensor; "
         << (examples.empty() ? "no such node has a name"
                              : "the first are '" + llvm::join(examples, "', '") + "'");
}

struct ImportAffinitiesPass : impl::ImportAffinitiesPassBase<ImportAffinitiesPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<SmallVector<NodeRule>> rules = getNodeRules(module);
    auto isMatched = [&](const NodeRule &rule) { return succeeded(checkMatches(module, rule)); };
    if (failed(rules) || !llvm::all_of(*rules, isMatched) ||
        module.walk(importAffinity).wasInterrupted())
      signalPassFailure();
  }
};

} // namespace
} // namespace ingot::input
