#include "compiler/onnx/Graph.h"

#include "compiler/importer/Expansion.h"
#include "compiler/onnx/Definitions.h"
#include "compiler/onnx/NodeOrder.h"
#include "compiler/onnx/Operators.h"
#include "compiler/onnx/ProductSources.h"
#include "compiler/onnx/Signature.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace ingot::onnx {
namespace {

using Inputs = ArrayRef<std::optional<Tensor>>;

/// The names of a graph, or of one call of a function.
struct Frame {
  /// The surroundings of a graph that is an attribute, whose names it sees too.
  Frame *outer = nullptr;
  /// The function that the nodes are in, and the call that gives their attributes.
  const FunctionProto *function = nullptr;
  const NodeProto *call = nullptr;
  /// The attributes of `call` that a node of the function has referred to.
  llvm::StringSet<> *referencedAttributes = nullptr;
  int depth = 0;
  /// Whether a matrix product outside the frame may read the frame's outputs.
  bool feedsProduct = false;
  bool hasSparseInitializers = false;
  llvm::StringMap<const TensorProto *> initializers;
  llvm::StringMap<Tensor> tensors;
  /// The function's inputs that the call leaves out.
  llvm::StringSet<> omitted;

  void addInitializers(const GraphProto &graph) {
    hasSparseInitializers = graph.hasSparseInitializers;
    for (const TensorProto &initializer : graph.initializers)
      initializers[initializer.name] = &initializer;
  }

  bool omits(StringRef name) const {
    return name.empty() || omitted.contains(name) || (outer && outer->omits(name));
  }

  int getInnerDepth() const {
    constexpr int maxDepth = 32;
    if (depth == maxDepth)
      refuse("graphs and functions nest more than {0} deep, or a function calls itself", maxDepth);
    return depth + 1;
  }
};

/// Replaces each attribute that refers to one of the call's by that, its default, or nothing.
NodeProto resolveReferences(NodeProto node, const Frame &frame) {
  for (AttributeProto &attribute : node.attributes) {
    frame.referencedAttributes->insert(attribute.reference);
    for (const auto *source : {&frame.call->attributes, &frame.function->defaults}) {
      auto found = std::ranges::find(*source, attribute.reference, &AttributeProto::name);
      if (attribute.reference.empty() || found == source->end())
        continue;
      StringRef name = attribute.name;
      attribute = *found;
      attribute.name = name;
    }
  }
  std::erase_if(node.attributes, [](const AttributeProto &x) { return !x.reference.empty(); });
  return node;
}

/// Rejects an input or attribute of `call` that `callee` neither declares nor refers to.
void requireDeclared(const FunctionProto &callee, const NodeProto &call,
                     const llvm::StringSet<> &referencedAttributes) {
  for (size_t index = callee.inputs.size(); index < call.inputs.size(); ++index)
    if (!call.inputs[index].empty())
      refuse("input {0} ('{1}') is not declared by the function; export the model without it",
             index, call.inputs[index]);
  for (const AttributeProto &attribute : call.attributes)
    if (!referencedAttributes.contains(attribute.name) &&
        !llvm::is_contained(callee.attributes, attribute.name) &&
        std::ranges::count(callee.defaults, attribute.name, &AttributeProto::name) == 0)
      refuse("attribute '{0}' is not declared by the function; export the model without it",
             attribute.name);
}

class GraphImporter {
public:
  GraphImporter(const Definitions &definitions, Weights &weights, func::FuncOp function)
      : definitions(definitions), weights(weights), function(function),
        host(ImplicitLocOpBuilder::atBlockEnd(function.getLoc(), function.addEntryBlock())),
        builder(host) {}

  void run(const GraphProto &graph, const ImportOptions &options) {
    Signature signature(function, builder);
    Frame frame;
    frame.tensors = signature.addInputs(graph, options);
    Results outputs = importGraph(graph, frame);
    host.setLoc(function.getLoc());
    signature.finish(graph, outputs);
    builder.finish();
  }

private:
  /// Initializers load on first use, so that an unused one costs nothing and cannot be refused.
  Tensor lookup(StringRef name, Frame &frame) {
    for (Frame *owner = &frame; owner; owner = owner->outer) {
      // What an inner graph has checked must not reach the outer one's tensors.
      if (auto found = owner->tensors.find(name); found != owner->tensors.end())
        return owner == &frame ? found->second = builder.refine(found->second)
                               : builder.refine(found->second);
      if (const TensorProto *initializer = owner->initializers.lookup(name)) {
        OpBuilder::InsertionGuard guard(host);
        if (host.getInsertionBlock() != &function.front())
          host.setInsertionPointToStart(&function.front());
        return owner->tensors[name] = importTensor(*initializer, name, weights, builder);
      }
    }
    refuse("the value '{0}' is not an input, {1}initializer or the output of a node that can come "
           "first; export the model again",
           name, frame.hasSparseInitializers ? "a dense " : "an ");
  }

  Results importGraph(const GraphProto &graph, Frame &frame) {
    frame.addInitializers(graph);
    importNodes(graph.nodes, frame);
    return llvm::map_to_vector<1>(graph.outputs, [&](const ValueInfoProto &output) {
      Tensor result = lookup(output.name, frame);
      if (result.sequence)
        refuse("the output '{0}' is a sequence, but a graph can give only tensors", output.name);
      return result;
    });
  }

  Results callGraph(const GraphProto &graph, ArrayRef<Tensor> arguments, Frame &outer) {
    if (arguments.size() != graph.inputs.size())
      refuse("its graph has {0} inputs, but is given {1}", graph.inputs.size(), arguments.size());
    Frame frame{&outer,
                outer.function,
                outer.call,
                outer.referencedAttributes,
                outer.getInnerDepth(),
                builder.assumesNonEmpty};
    for (auto [input, argument] : llvm::zip_equal(graph.inputs, arguments))
      frame.tensors[input.name] = argument;
    return importGraph(graph, frame);
  }

  Results callFunction(const FunctionProto &callee, const NodeProto &call, Inputs inputs,
                       const Frame &caller) {
    llvm::StringSet<> referencedAttributes;
    Frame frame{nullptr,
                &callee,
                &call,
                &referencedAttributes,
                caller.getInnerDepth(),
                builder.assumesNonEmpty};
    for (auto [index, name] : llvm::enumerate(callee.inputs)) {
      if (index < inputs.size() && inputs[index])
        frame.tensors[name] = *inputs[index];
      else
        frame.omitted.insert(name);
    }
    importNodes(callee.nodes, frame);
    requireDeclared(callee, call, referencedAttributes);
    return llvm::map_to_vector<1>(ArrayRef(callee.outputs).take_front(call.outputs.size()),
                                  [&](StringRef name) { return lookup(name, frame); });
  }

  void importNodes(ArrayRef<NodeProto> nodes, Frame &frame) {
    std::vector<const NodeProto *> sorted = sortNodes(nodes);
    llvm::BitVector feedsProduct = findProductSources(sorted, [&](const NodeProto &node) {
      return definitions.find(node, frame.function).function != nullptr;
    });
    for (auto [index, node] : llvm::enumerate(llvm::make_pointee_range(sorted))) {
      llvm::SaveAndRestore assumption(builder.assumesNonEmpty,
                                      frame.feedsProduct || feedsProduct[index]);
      try {
        if (frame.call)
          importNode(resolveReferences(node, frame), frame);
        else
          importNode(node, frame);
      } catch (const ImportError &error) {
        refuse("{0}: {1}", describe(node), error.what());
      }
    }
  }

  /// Makes the ops and checks that follow speak of `node`.
  void enter(const NodeProto &node) {
    host.setLoc(NameLoc::get(host.getStringAttr(getName(node))));
    builder.setOrigin(describe(node));
  }

  Results importOperation(const NodeProto &node, Inputs inputs, Frame &frame) {
    Definition definition = definitions.find(node, frame.function);
    if (definition.function)
      return callFunction(*definition.function, node, inputs, frame);
    if (!definition.row)
      refuse("the operator is not supported; export the model without it");
    auto call = [&](const GraphProto &graph, ArrayRef<Tensor> arguments) {
      Results results = callGraph(graph, arguments, frame);
      enter(node);
      return results;
    };
    return importWith(*definition.row,
                      Node(node, *definition.opset, inputs, weights, builder, call), builder);
  }

  void importNode(const NodeProto &node, Frame &frame) {
    // The count beforehand misses graphs that are read several times, as a loop's body may be.
    if (++nodeCount > kMostOperations)
      refuse("the model expands to over {0} nodes, which is the limit", kMostOperations);
    enter(node);
    SmallVector<std::optional<Tensor>, 3> inputs;
    for (StringRef name : node.inputs)
      inputs.push_back(frame.omits(name) ? std::nullopt : std::optional(lookup(name, frame)));
    Results results = importOperation(node, inputs, frame);

    for (auto [index, name] : llvm::enumerate(node.outputs)) {
      if (name.empty())
        continue;
      if (index >= results.size() || !results[index].elementType)
        refuse("output {0} ('{1}') is not supported; export the model without it", index, name);
      if (!frame.tensors.try_emplace(name, std::move(results[index])).second)
        refuse("its output '{0}' is already defined; give each value its own name", name);
    }
  }

  const Definitions &definitions;
  Weights &weights;
  func::FuncOp function;
  ImplicitLocOpBuilder host;
  Builder builder;
  int64_t nodeCount = 0;
};

} // namespace

void importGraph(const ModelProto &model, Weights &weights, const ImportOptions &options,
                 ModuleOp module) {
  if (!model.graph)
    refuse("it holds no graph, so it is truncated or not an ONNX model; download or export it "
           "again");
  Definitions definitions(model);
  definitions.checkOperators(*model.graph);

  auto builder = OpBuilder::atBlockEnd(module.getBody());
  auto function =
      func::FuncOp::create(builder, module.getLoc(), "main", builder.getFunctionType({}, {}));
  GraphImporter(definitions, weights, function).run(*model.graph, options);
}

} // namespace ingot::onnx
