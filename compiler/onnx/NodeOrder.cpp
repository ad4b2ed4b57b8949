#include "compiler/onnx/NodeOrder.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"

#include <utility>

using llvm::SmallVector;
using llvm::StringRef;

namespace ingot::onnx {

/// The node's inputs, and every name that its graphs use.
static SmallVector<StringRef> getReads(const NodeProto &node) {
  SmallVector<StringRef> reads, graphs;
  auto visit = [&](const NodeProto &reader) {
    llvm::append_range(reads, reader.inputs);
    for (const AttributeProto &attribute : reader.attributes)
      if (attribute.graph)
        graphs.push_back(*attribute.graph);
  };
  visit(node);
  while (!graphs.empty()) {
    GraphProto graph = readGraph(graphs.pop_back_val());
    llvm::for_each(graph.nodes, visit);
    for (const ValueInfoProto &output : graph.outputs)
      reads.push_back(output.name);
  }
  return reads;
}

std::vector<const NodeProto *> sortNodes(llvm::ArrayRef<NodeProto> nodes) {
  llvm::DenseMap<StringRef, const NodeProto *> producers;
  for (const NodeProto &node : nodes)
    for (StringRef output : node.outputs)
      if (!output.empty())
        producers.try_emplace(output, &node);

  std::vector<const NodeProto *> sorted;
  llvm::DenseSet<const NodeProto *> seen;
  std::vector<std::pair<const NodeProto *, SmallVector<StringRef>>> waiting;
  auto enter = [&](const NodeProto *node) {
    if (node && seen.insert(node).second)
      waiting.emplace_back(node, getReads(*node));
  };
  for (const NodeProto &node : nodes) {
    enter(&node);
    while (!waiting.empty()) {
      auto &[reader, reads] = waiting.back();
      if (!reads.empty()) {
        enter(producers.lookup(reads.pop_back_val()));
        continue;
      }
      sorted.push_back(reader);
      waiting.pop_back();
    }
  }
  return sorted;
}

} // namespace ingot::onnx
