#include "compiler/onnx/Definitions.h"

#include "compiler/importer/Expansion.h"
#include "compiler/onnx/Vocabulary.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"

#include <string>
#include <utility>
#include <vector>

using namespace mlir;

namespace ingot::onnx {

static std::optional<int64_t> findOpset(ArrayRef<OpsetProto> opsets, StringRef domain) {
  for (const OpsetProto &opset : llvm::reverse(opsets))
    if (opset.domain == domain)
      return opset.version;
  return std::nullopt;
}

Definitions::Definitions(const ModelProto &model) : model(model) {
  if (model.opsets.empty())
    refuse("it declares no opset, so it is truncated or not an ONNX model; download or export it "
           "again");
  for (const FunctionProto &function : model.functions)
    functions[{function.domain, function.name, function.overload}] = &function;
}

Definition Definitions::find(const NodeProto &node, const FunctionProto *holder) const {
  Definition definition;
  if (holder)
    definition.opset = findOpset(holder->opsets, node.domain);
  if (!definition.opset)
    definition.opset = findOpset(model.opsets, node.domain);
  // ONNX Runtime's optimizer may leave its domain undeclared, and that has only ever had one
  // version.
  if (!definition.opset && node.domain == "com.microsoft")
    definition.opset = 1;
  if (definition.opset)
    definition.row = findOperator(node.domain, node.opType, *definition.opset);
  auto found = functions.find({node.domain, node.opType, node.overload});
  if (!definition.row && found != functions.end())
    definition.function = found->second;
  return definition;
}

static std::string describeOperator(const NodeProto &node, std::optional<int64_t> opset) {
  return (node.domain + (node.domain.empty() ? "" : ".") + node.opType).str() +
         (opset ? " (opset " + std::to_string(*opset) + ")"
                : " (the model declares no opset for its domain)");
}

void Definitions::checkOperators(const GraphProto &graph) const {
  std::map<std::string, SmallVector<StringRef>> unsupported;
  std::vector<std::pair<StringRef, const FunctionProto *>> graphs;
  std::vector<const FunctionProto *> callees;
  llvm::DenseSet<const FunctionProto *> seen;
  // The model's functions, and then its graph.
  std::vector<FunctionSize> sizes(model.functions.size() + 1);
  auto getPosition = [&](const FunctionProto *function) -> unsigned {
    return function ? function - model.functions.data() : model.functions.size();
  };
  bool isOpsetTooNew = false;
  auto visit = [&](ArrayRef<NodeProto> nodes, const FunctionProto *holder) {
    FunctionSize &size = sizes[getPosition(holder)];
    size.operations += std::ssize(nodes);
    for (const NodeProto &node : nodes) {
      Definition definition = find(node, holder);
      if (!definition.row && !definition.function) {
        unsupported[describeOperator(node, definition.opset)].push_back(getName(node));
        isOpsetTooNew |= node.domain.empty() && definition.opset > newestOpset;
      }
      if (definition.function)
        size.callees.push_back(getPosition(definition.function));
      if (definition.function && seen.insert(definition.function).second)
        callees.push_back(definition.function);
      for (const AttributeProto &attribute : node.attributes)
        if (attribute.graph)
          graphs.emplace_back(*attribute.graph, holder);
    }
  };
  visit(graph.nodes, nullptr);
  while (!graphs.empty() || !callees.empty()) {
    if (graphs.empty()) {
      const FunctionProto *callee = callees.back();
      callees.pop_back();
      visit(callee->nodes, callee);
    } else {
      auto [bytes, holder] = graphs.back();
      graphs.pop_back();
      visit(readGraph(bytes).nodes, holder);
    }
  }
  if (expandsTooFar(sizes))
    refuse("with its functions inlined it has over {0} nodes, which is the limit", kMostOperations);
  if (unsupported.empty())
    return;

  constexpr size_t maxNames = 5;
  std::string list;
  for (const auto &[name, nodes] : unsupported) {
    list += "\n  " + name + (nodes.size() == 1 ? ": node '" : ": nodes '") +
            llvm::join(ArrayRef(nodes).take_front(maxNames), "', '") + "'";
    if (nodes.size() > maxNames)
      list += " and " + std::to_string(nodes.size() - maxNames) + " more";
  }
  if (isOpsetTooNew)
    refuse("the model uses an opset newer than {0}, which may change any operator; export or "
           "convert the model to opset {0} or earlier:{1}",
           newestOpset, list);
  bool isOptimized = llvm::any_of(
      unsupported, [](const auto &entry) { return entry.first.starts_with("com.microsoft"); });
  refuse("it uses unsupported operators; {0}:{1}",
         isOptimized ? "compile the model from before ONNX Runtime optimized it"
                     : "export it without them, or with a newer opset",
         list);
}

} // namespace ingot::onnx
