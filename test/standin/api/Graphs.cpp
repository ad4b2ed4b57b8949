#include "test/standin/api/Api.h"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

namespace ingot::standin::api {
namespace {

struct OperationGraph : Graph {
  struct Node {
    Operation operation;
    std::set<size_t> predecessors;
  };

  /// A node's handle is its address, which must therefore stay.
  std::deque<Node> nodes;
  /// The graph as it was captured, which owns the handles of the nodes.
  Handle source = nullptr;
};

std::deque<OperationGraph::Node> &getNodes(Graph &graph) {
  return static_cast<OperationGraph &>(graph).nodes;
}

bool isSingleChain(Graph &graph) {
  size_t index = 0;
  return std::ranges::all_of(getNodes(graph), [&](const OperationGraph::Node &node) {
    size_t own = index++;
    return own == 0 || node.predecessors.contains(own - 1);
  });
}

/// Returns false if `defect` makes the capture fail.
bool applyDefect(Graph &graph, BranchDefect defect) {
  std::map<std::set<size_t>, size_t> successorCounts;
  for (OperationGraph::Node &node : getNodes(graph)) {
    // A stream's previous node may also be implied by another predecessor, and is not parallel to
    // it.
    std::set<size_t> parallel = node.predecessors;
    for (size_t predecessor : node.predecessors)
      for (size_t implied : getNodes(graph)[predecessor].predecessors)
        parallel.erase(implied);
    if (parallel.size() < 2)
      continue;
    size_t successorCount = ++successorCounts[parallel];
    if (defect == BranchDefect::FailsCapture && successorCount == 2)
      return false;
    if (defect == BranchDefect::LosesEdge && successorCount == 3)
      node.predecessors.erase(*parallel.rbegin());
  }
  return true;
}

} // namespace

Result enqueue(Call &call, Handle handle, Operation operation) {
  std::shared_ptr<Stream> stream = call.findCurrentStream(handle);
  if (!stream)
    return call.error;
  Capture &capture = stream->capture;
  if (!capture.isActive())
    return operation(call, *stream);
  auto &nodes = getNodes(*capture.graph);
  nodes.push_back({std::move(operation), std::exchange(capture.last, {nodes.size()})});
  return Success;
}

Result beginCapture(Call &call, Handle handle) {
  std::shared_ptr<Stream> stream = call.findCurrentStream(handle);
  if (!stream)
    return call.error;
  if (stream->capture.isActive())
    return call.refuse(InvalidValue, "the stream is already capturing");
  stream->capture = {std::make_shared<OperationGraph>()};
  return Success;
}

Result endCapture(Call &call, Handle handle, NewHandle graph, BranchDefect defect) {
  std::shared_ptr<Stream> stream = call.find(call.machine.streams, handle, "stream");
  if (!stream)
    return call.error;
  if (!stream->capture.isActive())
    return call.refuse(InvalidValue, "the stream is not capturing");
  Capture capture = std::exchange(stream->capture, {});
  capture.graph->isOpen = false;
  if (Result error = getStickyError(stream->gpu))
    return error;
  std::set<size_t> awaited = capture.last;
  for (const OperationGraph::Node &node : getNodes(*capture.graph))
    awaited.insert(node.predecessors.begin(), node.predecessors.end());
  if (awaited.size() != getNodes(*capture.graph).size())
    return call.refuse(InvalidValue, "a stream that joined the capture was never awaited");
  if (!applyDefect(*capture.graph, defect))
    return InvalidValue;
  call.machine.graphs.add(graph.place, capture.graph);
  static_cast<OperationGraph &>(*capture.graph).source = *graph.place;
  return Success;
}

Result instantiateGraph(Call &call, NewHandle instance, Handle handle) {
  if (std::shared_ptr<Graph> graph = call.find(call.machine.graphs, handle, "graph"))
    call.machine.graphs.add(instance.place, graph);
  return call.error;
}

/// Takes the nodes in any order that the edges allow, so that a missing edge shows.
Result launchGraph(Call &call, Handle instance, Handle streamHandle) {
  std::shared_ptr<Graph> graph = call.find(call.machine.graphs, instance, "graph");
  std::shared_ptr<Stream> stream = call.findCurrentStream(streamHandle);
  if (!graph || !stream)
    return call.error;
  ++stream->gpu.replays;
  stream->gpu.branchedReplays += isSingleChain(*graph) ? 0 : 1;
  const auto &nodes = getNodes(*graph);
  std::vector<bool> isDone(nodes.size());
  for (size_t step = 0; step < nodes.size(); ++step) {
    std::vector<size_t> ready;
    for (size_t index = 0; index < nodes.size(); ++index)
      if (!isDone[index] && std::ranges::all_of(nodes[index].predecessors,
                                                [&](size_t other) { return isDone[other]; }))
        ready.push_back(index);
    size_t chosen = ready[call.machine.random() % ready.size()];
    isDone[chosen] = true;
    if (Result error = nodes[chosen].operation(call, *stream))
      return error;
  }
  return Success;
}

Result listLastNodes(Call &call, Handle handle, std::vector<Handle> &nodes) {
  std::shared_ptr<Stream> stream = call.findCurrentStream(handle);
  if (stream && stream->capture.isActive())
    for (size_t index : stream->capture.last)
      nodes.push_back(&getNodes(*stream->capture.graph)[index]);
  return call.error;
}

Result replaceNode(Call &call, Handle instance, Handle handle, Operation operation) {
  std::shared_ptr<Graph> graph = call.find(call.machine.graphs, instance, "graph");
  if (!graph)
    return call.error;
  if (!call.machine.graphs.find(static_cast<OperationGraph &>(*graph).source))
    return call.refuse(InvalidValue, "the graph that had the node has been destroyed");
  for (OperationGraph::Node &node : getNodes(*graph)) {
    if (&node == handle) {
      node.operation = std::move(operation);
      return Success;
    }
  }
  return call.refuse(InvalidValue, "the graph has no such node");
}

Result destroyGraph(Call &call, Handle graph) {
  if (call.find(call.machine.graphs, graph, "graph"))
    call.machine.graphs.remove(graph);
  return call.error;
}

} // namespace ingot::standin::api
