// Sequences of tensors, as exporters write them around a split or a join. None reaches the IR.
#include "compiler/onnx/Operators.h"

#include <array>
#include <utility>
#include <vector>

using namespace mlir;

namespace ingot::onnx {
namespace {

Tensor wrap(Builder &b, Sequence sequence) {
  return {.elementType = b.host.getTupleType({}),
          .sequence = std::make_shared<const Sequence>(std::move(sequence))};
}

int64_t requireConstant(const Dim &value, StringRef what) {
  if (!value.getConstant())
    refuse("{0} is known only at run time; make it a constant, or fix extents with --shape", what);
  return *value.getConstant();
}

Tensor wrapList(Builder &b, Results items) {
  Dim length = std::ssize(items);
  return wrap(b, {length, [items = std::move(items)](const Dim &position) {
                    return items[requireConstant(position, "its position")];
                  }});
}

Results unwrapList(const Node &node, Builder &b) {
  constexpr int64_t maxLength = 4096;
  const Sequence &sequence = *node.getInput(0).sequence;
  int64_t length = requireConstant(b.simplify(sequence.length), "the length of its sequence");
  if (length > maxLength)
    refuse("its sequence has {0} tensors; the limit is {1}", length, maxLength);
  return llvm::map_to_vector<1>(llvm::seq(length),
                                [&](int64_t position) { return b.refine(sequence.get(position)); });
}

/// Input `index`, or else `last`, counted from the front and checked to be at most `last`.
Dim getPosition(const Node &node, Builder &b, size_t index, const Dim &last) {
  const Dim &length = node.getInput(0).sequence->length;
  Dim given = node.hasInput(index) ? node.getIntegerInput(index) : last;
  Dim position = b.where(b.less(given, 0), given + length, given);
  b.require(min(b.atMost(0, position), b.atMost(position, last)),
            "position {0} is outside its sequence of {1}", {given, length});
  return b.simplify(max(position, 0));
}

Results importEmpty(const Node &node, Builder &b) {
  // The tensors that are inserted later carry their own element type.
  node.ignoreAttributes({"dtype"});
  return {wrapList(b, {})};
}

Results importConstruct(const Node &node, Builder &b) {
  return {wrapList(b, Results(ArrayRef(node.getInputs())))};
}

Results importLength(const Node &node, Builder &b) {
  return {b.getKnown(b.host.getI64Type(), {}, {node.getInput(0).sequence->length})};
}

Results importAt(const Node &node, Builder &b) {
  const Sequence &sequence = *node.getInput(0).sequence;
  return {sequence.get(getPosition(node, b, 1, sequence.length - 1))};
}

Results importInsert(const Node &node, Builder &b) {
  Results items = unwrapList(node, b);
  int64_t position = requireConstant(getPosition(node, b, 2, std::ssize(items)), "its position");
  items.insert(items.begin() + position, node.getInput(1));
  return {wrapList(b, std::move(items))};
}

Results importErase(const Node &node, Builder &b) {
  Results items = unwrapList(node, b);
  Dim position = getPosition(node, b, 1, std::ssize(items) - 1);
  items.erase(items.begin() + requireConstant(position, "its position"));
  return {wrapList(b, std::move(items))};
}

/// With one size for all parts, their number and the position of the one taken may both be dynamic.
Results importSplit(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 1);
  int64_t axis = node.getAxis(0, x.getRank());
  bool dropsAxis = !node.getFlag("keepdims", true) && !node.hasInput(1);
  if (node.hasInput(1) && node.getInput(1, 0, 1).getRank() == 1)
    return {wrapList(
        b, node.delegate("Split", {x, node.getInput(1)}, b.readIntegers(node.getInput(1)).size()))};

  Dim size = node.hasInput(1) ? node.getIntegerInput(1) : 1;
  b.requireAtMost(1, size, "its parts have the size {1}, which must be positive");
  size = b.simplify(max(size, 1));
  return {wrap(b, {ceilDiv(x.shape[axis], size), [=, &b](const Dim &position) {
                     if (dropsAxis)
                       return b.pick(x, axis, position);
                     Dim offset = position * size;
                     return b.sliceAxis(x, axis, offset, min(max(x.shape[axis] - offset, 0), size));
                   }})};
}

Results importConcat(const Node &node, Builder &b) {
  std::vector<std::optional<Tensor>> parts;
  for (const Tensor &item : unwrapList(node, b))
    parts.emplace_back(
        node.getFlag("new_axis") ? b.insertAxis(item, node.getAxis(0, item.getRank() + 1)) : item);
  if (parts.empty())
    refuse("its sequence is empty, so its result has no rank");
  return node.delegate("Concat", parts);
}

} // namespace

ArrayRef<Operator> getListOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"SequenceEmpty", importEmpty, Any, 11},
      {"SequenceConstruct", importConstruct, Any, 11},
      {"SplitToSequence", importSplit, Any, 11},
      {"SequenceLength", importLength, Sequences, 11},
      {"SequenceAt", importAt, Sequences, 11},
      {"SequenceInsert", importInsert, Sequences, 11},
      {"SequenceErase", importErase, Sequences, 11},
      {"ConcatFromSequence", importConcat, Sequences, 11},
  });
  return rows;
}

} // namespace ingot::onnx
