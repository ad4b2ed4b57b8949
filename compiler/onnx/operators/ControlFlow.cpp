// Operators that hold graphs, and optionals whose presence is known.
#include "compiler/onnx/Operators.h"

#include <array>
#include <optional>

using namespace mlir;

namespace ingot::onnx {
namespace {

Dim readCondition(Builder &b, const Tensor &condition) {
  if (!isBool(condition.elementType))
    refuse("its condition has element type {0}; cast it to bool", condition.elementType);
  b.requireEqual(product(condition.shape), 1, "its condition has {0} elements, but must have one");
  return 1 - b.equal(b.readIntegers(b.reshape(condition, {})).front(), 0);
}

Results getInputsFrom(const Node &node, size_t first) {
  Results inputs;
  for (size_t index = first; index < node.getInputCount(); ++index)
    inputs.push_back(node.getInput(index));
  return inputs;
}

/// Divides a body's outputs into the `carried` first and the rest.
Builder::Step toStep(ArrayRef<Tensor> outputs, size_t carried) {
  if (outputs.size() < carried)
    refuse("its body gives {0} values, but {1} are carried to the next iteration", outputs.size(),
           carried);
  return {Results(outputs.take_front(carried)), Results(outputs.drop_front(carried))};
}

Results importIf(const Node &node, Builder &b) {
  // A constant condition imports only one branch.
  node.ignoreAttributes({"then_branch", "else_branch"});
  return b.branch(readCondition(b, node.getInput(0)), [&](bool holds) {
    return node.callGraph(holds ? "then_branch" : "else_branch", {});
  });
}

Results importLoop(const Node &node, Builder &b) {
  std::optional<Dim> count;
  if (node.hasInput(0))
    count = max(node.getIntegerInput(0), 0);
  Dim starts = node.hasInput(1) ? readCondition(b, node.getInput(1)) : 1;
  Shape conditionShape(node.hasInput(1) ? node.getInput(1).getRank() : 0, 1);
  return b.repeat(count, starts, getInputsFrom(node, 2),
                  [&](const Dim &index, ArrayRef<Tensor> carried) {
                    Results arguments{b.getKnown(b.host.getI64Type(), {}, {index}),
                                      b.getKnown(b.host.getI1Type(), conditionShape, {1})};
                    llvm::append_range(arguments, carried);
                    Results outputs = node.callGraph("body", arguments);
                    if (outputs.empty())
                      refuse("its body has no outputs, but must give a condition");
                    Builder::Step step = toStep(ArrayRef(outputs).drop_front(), carried.size());
                    step.proceeds = readCondition(b, outputs.front());
                    return step;
                  });
}

/// `inputs` are the states, then the sequences.
Results scanSequences(const Node &node, Builder &b, ArrayRef<Tensor> inputs) {
  size_t count = node.getCount("num_scan_inputs");
  if (count > inputs.size())
    refuse("its num_scan_inputs is {0}, but it has only {1} inputs", count, inputs.size());
  Node::Ints axes = node.getInts("scan_input_axes", count, 0);
  Node::Ints backward =
      node.getInts(node.getOpset() < 9 ? "directions" : "scan_input_directions", count, 0);
  ArrayRef<Tensor> states = inputs.drop_back(count), sequences = inputs.take_back(count);
  std::optional<Dim> length;
  for (auto [sequence, axis] : llvm::zip_equal(sequences, axes)) {
    axis = normalizeAxis(axis, sequence.getRank());
    length = b.requireEqual(length.value_or(sequence.shape[axis]), sequence.shape[axis],
                            "its sequences have the lengths {0} and {1}");
  }

  Results results = b.repeat(length, 1, states, [&](const Dim &index, ArrayRef<Tensor> carried) {
    Results arguments(carried);
    for (auto [sequence, axis, isBackward] : llvm::zip_equal(sequences, axes, backward))
      arguments.push_back(b.pick(sequence, axis, isBackward ? *length - 1 - index : index));
    return toStep(node.callGraph("body", arguments), carried.size());
  });

  auto stacks = MutableArrayRef(results).drop_front(states.size());
  for (auto [stack, axis, isBackward] :
       llvm::zip_equal(stacks, node.getInts("scan_output_axes", stacks.size(), 0),
                       node.getInts("scan_output_directions", stacks.size(), 0)))
    stack = b.moveAxis(isBackward ? b.reverse(stack, 0) : stack, 0,
                       normalizeAxis(axis, stack.getRank()));
  return results;
}

Results importScan(const Node &node, Builder &b) {
  return scanSequences(node, b, getInputsFrom(node, 0));
}

/// In opset 8, every input and output has a batch axis first.
Results importBatchedScan(const Node &node, Builder &b) {
  if (node.hasInput(0))
    refuse("sequence_lens is not supported; export the model with opset 9 or later");
  Dim batch = node.getInput(1, 1).shape[0];
  for (size_t index = 2; index < node.getInputCount(); ++index)
    b.requireEqual(batch, node.getInput(index, 1).shape[0], "it has batches of {0} and {1}");
  return b.repeat(batch, 1, {}, [&](const Dim &index, ArrayRef<Tensor>) {
    Results entries = getInputsFrom(node, 1);
    for (Tensor &entry : entries)
      entry = b.pick(entry, 0, index);
    return Builder::Step{{}, scanSequences(node, b, entries)};
  });
}

Results importOptionalHasElement(const Node &node, Builder &b) {
  return {b.getNumber(node.findInput(0).has_value(), b.host.getI1Type())};
}

Results importOptionalGetElement(const Node &node, Builder &) { return {node.getInput(0)}; }

} // namespace

ArrayRef<Operator> getControlFlowOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"If", importIf, Booleans},
      {"Loop", importLoop, Stored},
      {"Scan", importBatchedScan, Stored, 8, 8},
      {"Scan", importScan, Stored, 9},
      {"OptionalHasElement", importOptionalHasElement, Any, 18},
      {"OptionalGetElement", importOptionalGetElement, Any, 18},
  });
  return rows;
}

} // namespace ingot::onnx
