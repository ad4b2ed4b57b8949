// A node as its operator's importer sees it.
#pragma once

#include "compiler/onnx/AxisList.h"
#include "compiler/onnx/Proto.h"
#include "compiler/onnx/Vocabulary.h"
#include "compiler/onnx/Weights.h"

#include <optional>
#include <string>
#include <vector>

namespace ingot::onnx {

/// The node's name, or else that of its first output.
llvm::StringRef getName(const NodeProto &node);

/// Text such as "node 'fc1' (Gemm)".
std::string describe(const NodeProto &node);

/// Loads a stored tensor, naming it in a refusal.
Tensor importTensor(const TensorProto &tensor, llvm::StringRef name, Weights &weights,
                    Builder &builder);

/// `axis` counted from the front. Refuses one outside `[-rank, rank)`.
int64_t normalizeAxis(int64_t axis, int64_t rank);
/// The same for a list, which may not name an axis twice.
llvm::SmallVector<int64_t> normalizeAxes(llvm::ArrayRef<int64_t> axes, int64_t rank);
Axes toAxisSet(llvm::ArrayRef<int64_t> axes, int64_t rank);

/// Every accessor without a fallback refuses a node that lacks what it asks for.
///
/// The node records which attributes and inputs its accessors return, and `requireAllRead` rejects
/// the rest. An importer passes a valid one that cannot affect the result to an `ignore` method.
class Node {
public:
  using Ints = llvm::SmallVector<int64_t>;
  /// Imports a graph that sees the node's surroundings, given the values of its inputs.
  using GraphCaller = llvm::function_ref<Results(const GraphProto &, llvm::ArrayRef<Tensor>)>;

  Node(const NodeProto &proto, int64_t opset, llvm::ArrayRef<std::optional<Tensor>> inputs,
       Weights &weights, Builder &builder, GraphCaller caller)
      : proto(proto), opset(opset), inputs(inputs), weights(weights), builder(builder),
        caller(caller), readAttributes(proto.attributes.size()), readInputs(inputs.size()) {}
  Node(const Node &) = delete;
  Node &operator=(const Node &) = delete;

  void ignoreAttributes(llvm::ArrayRef<llvm::StringRef> names) const;
  void ignoreInputs(llvm::ArrayRef<size_t> indices) const;
  void requireAllRead() const;

  llvm::StringRef getName() const { return onnx::getName(proto); }
  llvm::StringRef getOpType() const { return proto.opType; }
  /// The version of the node's domain that the model declares.
  int64_t getOpset() const { return opset; }

  size_t getInputCount() const { return inputs.size(); }
  bool hasInput(size_t index) const { return index < inputs.size() && inputs[index]; }
  llvm::StringRef getInputName(size_t index) const { return proto.inputs[index]; }
  /// Does not count as a read of any input.
  llvm::ArrayRef<std::optional<Tensor>> peekInputs() const { return inputs; }
  std::optional<Tensor> findInput(size_t index) const;
  const Tensor &getInput(size_t index) const;
  const Tensor &getInput(size_t index, int64_t minRank, int64_t maxRank = INT64_MAX) const;
  /// An input that must have the element type of the first.
  const Tensor &getMatchingInput(size_t index) const;
  void requireMatchingType(size_t index) const { getMatchingInput(index); }
  /// An input whose extents must be `shape`.
  Tensor getInputOfShape(size_t index, llvm::ArrayRef<Dim> shape) const;
  /// The only element of an integer input.
  Dim getIntegerInput(size_t index) const;
  /// An input with one element, as rank 0.
  Tensor getScalarInput(size_t index) const;
  /// At least one.
  std::vector<Tensor> getInputs() const;

  size_t getOutputCount() const { return proto.outputs.size(); }
  bool hasOutput(size_t index) const;

  const AttributeProto *findAttribute(llvm::StringRef name) const;
  void requireAttribute(llvm::StringRef name) const { getAttribute(name); }
  int64_t getInt(llvm::StringRef name) const;
  int64_t getInt(llvm::StringRef name, int64_t fallback) const;
  /// An integer attribute that selects a mode from `first` to `last`, with the default `fallback`.
  int64_t getMode(llvm::StringRef name, int64_t fallback, int64_t first, int64_t last) const;
  bool getFlag(llvm::StringRef name, bool fallback = false) const {
    return getMode(name, fallback, 0, 1) != 0;
  }
  /// Rejects an integer attribute whose value is not `supported`, which is also its default.
  void requireDefault(llvm::StringRef name, int64_t supported = 0) const {
    getMode(name, supported, supported, supported);
  }
  double getFloat(llvm::StringRef name, double fallback) const;
  Ints getInts(llvm::StringRef name) const;
  /// `count` values, which are all `fallback` if the attribute is absent.
  Ints getInts(llvm::StringRef name, size_t count, int64_t fallback) const;
  /// One of `choices`, the first being the default.
  llvm::StringRef getChoice(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> choices) const;
  /// An attribute that counts something, and so must be positive.
  int64_t getCount(llvm::StringRef name, std::optional<int64_t> fallback = std::nullopt) const;
  /// An attribute that names an element type, where 0 means `fallback` too.
  mlir::Type getType(llvm::StringRef name, mlir::Type fallback) const;
  /// Imports the graph in the attribute `name`, and gives its outputs.
  Results callGraph(llvm::StringRef name, llvm::ArrayRef<Tensor> arguments) const;
  /// An absent attribute is an empty list.
  llvm::ArrayRef<float> getFloatList(llvm::StringRef name) const;
  /// A list of floats, as f32.
  Tensor getFloats(llvm::StringRef name) const;
  /// A list of integers, as i64.
  Tensor getIntegers(llvm::StringRef name) const;
  Tensor getTensor(llvm::StringRef name) const;
  /// The attribute `axis`, counted from the front.
  int64_t getAxis(int64_t fallback, int64_t rank) const;

  /// A list that is the attribute `name` in old opsets, and input `index` from opset `since` on.
  std::optional<llvm::SmallVector<Dim>> findList(llvm::StringRef name, size_t index,
                                                 int64_t since) const;
  llvm::SmallVector<Dim> getList(llvm::StringRef name, size_t index, int64_t since) const;

  /// Imports an operator of the default domain and the newest opset on `operands`.
  Results apply(llvm::StringRef opType, llvm::ArrayRef<std::optional<Tensor>> operands,
                llvm::ArrayRef<AttributeProto> attributes = {}, size_t outputCount = 1) const;
  /// Like `apply`, for an operator that reads this node's attributes.
  Results delegate(llvm::StringRef opType, llvm::ArrayRef<std::optional<Tensor>> operands,
                   size_t outputCount = 1) const;

private:
  const AttributeProto &getAttribute(llvm::StringRef name) const;
  Results importPart(NodeProto part, llvm::ArrayRef<std::optional<Tensor>> operands,
                     size_t outputCount, const Node *owner) const;

  const NodeProto &proto;
  int64_t opset;
  llvm::ArrayRef<std::optional<Tensor>> inputs;
  Weights &weights;
  Builder &builder;
  GraphCaller caller;
  /// If set, the node whose attributes this node reads.
  const Node *attributeOwner = nullptr;
  mutable llvm::SmallBitVector readAttributes, readInputs;
};

} // namespace ingot::onnx
