#include "compiler/onnx/Node.h"

#include "compiler/onnx/Operators.h"

#include <functional>
#include <vector>

using namespace mlir;

namespace ingot::onnx {

StringRef getName(const NodeProto &node) {
  return node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name;
}

std::string describe(const NodeProto &node) {
  return ("node '" + getName(node) + "' (" + node.opType + ")").str();
}

Tensor importTensor(const TensorProto &tensor, StringRef name, Weights &weights, Builder &builder) {
  try {
    Type type = getElementType(tensor.dataType, builder.host.getContext());
    return builder.getConstant(type, tensor.dims, weights.load(tensor, type), name,
                               isa<FloatType>(type) && weights.isKeptWhole(name));
  } catch (const ImportError &error) {
    refuse("tensor '{0}': {1}", name, error.what());
  }
}

int64_t normalizeAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    refuse("axis {0} does not exist in a tensor of rank {1}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

SmallVector<int64_t> normalizeAxes(ArrayRef<int64_t> axes, int64_t rank) {
  SmallVector<int64_t> normalized;
  for (int64_t axis : axes) {
    if (llvm::is_contained(normalized, normalizeAxis(axis, rank)))
      refuse("the axes [{0}] name axis {1} twice", llvm::iterator_range(axes), axis);
    normalized.push_back(normalizeAxis(axis, rank));
  }
  return normalized;
}

Axes toAxisSet(ArrayRef<int64_t> axes, int64_t rank) {
  Axes set(rank);
  for (int64_t axis : axes)
    set.set(normalizeAxis(axis, rank));
  return set;
}

void Node::ignoreAttributes(ArrayRef<StringRef> names) const {
  for (StringRef name : names)
    findAttribute(name);
}

void Node::ignoreInputs(ArrayRef<size_t> indices) const {
  for (size_t index : indices)
    findInput(index);
}

/// Whether the attribute affects the result of no operator in `opset`.
static bool isHarmless(StringRef attribute, int64_t opset) {
  // ONNX reserves the prefix "__" for a tool's own annotations. 'consumed_inputs' is a hint for
  // memory reuse, and 'broadcast' only permits what later opsets always do.
  return attribute.starts_with("__") || (opset < 6 && attribute == "consumed_inputs") ||
         (opset < 7 && attribute == "broadcast");
}

void Node::requireAllRead() const {
  for (auto [index, attribute] : llvm::enumerate(proto.attributes)) {
    if (readAttributes[index] || isHarmless(attribute.name, opset))
      continue;
    if (llvm::count(llvm::map_range(proto.attributes, std::mem_fn(&AttributeProto::name)),
                    attribute.name) > 1)
      refuse("attribute '{0}' is given more than once; keep one value", attribute.name);
    refuse("attribute '{0}' is not supported in opset {1}; export the model without it",
           attribute.name, opset);
  }
  for (size_t index = 0; index < inputs.size(); ++index)
    if (hasInput(index) && !readInputs[index])
      refuse("input {0} ('{1}') is not supported in opset {2}; export the model without it", index,
             proto.inputs[index], opset);
}

std::optional<Tensor> Node::findInput(size_t index) const {
  return hasInput(index) ? std::optional(getInput(index)) : std::nullopt;
}

const Tensor &Node::getInput(size_t index) const {
  if (!hasInput(index))
    refuse("input {0} is missing, but the operator needs it in opset {1}", index, opset);
  readInputs.set(index);
  return *inputs[index];
}

const Tensor &Node::getInput(size_t index, int64_t minRank, int64_t maxRank) const {
  const Tensor &input = getInput(index);
  bool isLow = input.getRank() < minRank;
  if (isLow || input.getRank() > maxRank)
    refuse("input '{0}' has the shape {1}, but its rank must be {2}{3}", proto.inputs[index],
           describe(input.shape), minRank == maxRank ? "" : (isLow ? "at least " : "at most "),
           isLow ? minRank : maxRank);
  return input;
}

const Tensor &Node::getMatchingInput(size_t index) const {
  const Tensor &input = getInput(index);
  if (input.elementType != getInput(0).elementType)
    refuse("its inputs have the element types {0} and {1}; add a Cast to make them the same",
           getInput(0).elementType, input.elementType);
  return input;
}

Tensor Node::getScalarInput(size_t index) const {
  const Tensor &input = getInput(index);
  builder.requireEqual(product(input.shape), 1,
                       "input " + Twine(index) + " has {0} elements, but must have one");
  return builder.reshape(input, {});
}

Tensor Node::getInputOfShape(size_t index, ArrayRef<Dim> shape) const {
  Tensor input = getInput(index, std::ssize(shape), std::ssize(shape));
  for (auto [axis, extent, wanted] : llvm::enumerate(input.shape, shape))
    extent = builder.requireEqual(extent, wanted,
                                  "input " + Twine(index) + " has the extent {0} on axis " +
                                      Twine(axis) + ", but the other inputs need {1}");
  return builder.refine(input);
}

Dim Node::getIntegerInput(size_t index) const {
  return builder.readIntegers(getScalarInput(index)).front();
}

std::vector<Tensor> Node::getInputs() const {
  std::vector<Tensor> tensors{getInput(0)};
  for (size_t index = 1; index < inputs.size(); ++index)
    tensors.push_back(getMatchingInput(index));
  return tensors;
}

bool Node::hasOutput(size_t index) const {
  return index < proto.outputs.size() && !proto.outputs[index].empty();
}

const AttributeProto *Node::findAttribute(StringRef name) const {
  if (attributeOwner)
    return attributeOwner->findAttribute(name);
  auto found = std::ranges::find(proto.attributes, name, &AttributeProto::name);
  if (found == proto.attributes.end())
    return nullptr;
  readAttributes.set(found - proto.attributes.begin());
  return &*found;
}

/// Whether every value of `attribute` is in `values`, which is one of its lists.
static bool holdsOnly(const AttributeProto &attribute, const auto &values) {
  return attribute.ints.size() + attribute.floats.size() + attribute.strings.size() ==
             values.size() &&
         !attribute.tensor && !attribute.graph && !attribute.hasOtherValue;
}

const AttributeProto &Node::getAttribute(StringRef name) const {
  const AttributeProto *attribute = findAttribute(name);
  if (!attribute)
    refuse("attribute '{0}' is missing, but the operator needs it in opset {1}", name, opset);
  return *attribute;
}

int64_t Node::getInt(StringRef name) const {
  const AttributeProto &attribute = getAttribute(name);
  if (attribute.ints.size() > 1 || !holdsOnly(attribute, attribute.ints))
    refuse("attribute '{0}' must be one integer", name);
  return attribute.ints.empty() ? 0 : attribute.ints.front();
}

int64_t Node::getInt(StringRef name, int64_t fallback) const {
  return findAttribute(name) ? getInt(name) : fallback;
}

int64_t Node::getMode(StringRef name, int64_t fallback, int64_t first, int64_t last) const {
  int64_t mode = getInt(name, fallback);
  Ints modes = llvm::to_vector(llvm::seq_inclusive(first, last));
  if (!llvm::is_contained(modes, mode))
    refuse("attribute '{0}' is {1}; the supported values are {2}", name, mode,
           llvm::iterator_range(modes));
  return mode;
}

double Node::getFloat(StringRef name, double fallback) const {
  const AttributeProto *attribute = findAttribute(name);
  if (!attribute)
    return fallback;
  if (attribute->floats.size() > 1 || !holdsOnly(*attribute, attribute->floats))
    refuse("attribute '{0}' must be one float", name);
  return attribute->floats.empty() ? 0 : attribute->floats.front();
}

Node::Ints Node::getInts(StringRef name) const {
  const AttributeProto &attribute = getAttribute(name);
  if (!holdsOnly(attribute, attribute.ints))
    refuse("attribute '{0}' must be a list of integers", name);
  return {attribute.ints.begin(), attribute.ints.end()};
}

Node::Ints Node::getInts(StringRef name, size_t count, int64_t fallback) const {
  Ints values = findAttribute(name) ? getInts(name) : Ints(count, fallback);
  if (values.size() != count)
    refuse("attribute '{0}' has {1} values, but this input needs {2}", name, values.size(), count);
  return values;
}

StringRef Node::getChoice(StringRef name, ArrayRef<StringRef> choices) const {
  const AttributeProto *attribute = findAttribute(name);
  if (attribute && (attribute->strings.size() > 1 || !holdsOnly(*attribute, attribute->strings)))
    refuse("attribute '{0}' must be one string", name);
  if (!attribute || attribute->strings.empty() || attribute->strings.front().empty())
    return choices.front();
  StringRef choice = attribute->strings.front();
  if (!llvm::is_contained(choices, choice))
    refuse("attribute '{0}' is '{1}'; the supported values are {2}", name, choice,
           llvm::iterator_range(choices));
  return choice;
}

int64_t Node::getCount(StringRef name, std::optional<int64_t> fallback) const {
  int64_t count = fallback ? getInt(name, *fallback) : getInt(name);
  if (count < 1 || count > INT32_MAX)
    refuse("its {0} is {1}, but must be a positive 32-bit number", name, count);
  return count;
}

Type Node::getType(StringRef name, Type fallback) const {
  int64_t dataType = getInt(name, 0);
  return dataType ? getElementType(dataType, builder.host.getContext()) : fallback;
}

Results Node::callGraph(StringRef name, ArrayRef<Tensor> arguments) const {
  const AttributeProto &attribute = getAttribute(name);
  if (!attribute.graph)
    refuse("attribute '{0}' must be a graph", name);
  return caller(readGraph(*attribute.graph), arguments);
}

ArrayRef<float> Node::getFloatList(StringRef name) const {
  const AttributeProto *attribute = findAttribute(name);
  if (attribute && !holdsOnly(*attribute, attribute->floats))
    refuse("attribute '{0}' must be a list of floats", name);
  return attribute ? ArrayRef(attribute->floats) : ArrayRef<float>();
}

Tensor Node::getFloats(StringRef name) const {
  requireAttribute(name);
  ArrayRef<float> values = getFloatList(name);
  return builder.getConstant(builder.host.getF32Type(), std::ssize(values),
                             HeapAsmResourceBlob::allocateAndCopyInferAlign(values), "");
}

Tensor Node::getIntegers(StringRef name) const {
  Ints values = getInts(name);
  return builder.getConstant(builder.host.getI64Type(), std::ssize(values),
                             HeapAsmResourceBlob::allocateAndCopyInferAlign(ArrayRef(values)), "");
}

Tensor Node::getTensor(StringRef name) const {
  const AttributeProto &attribute = getAttribute(name);
  if (!attribute.tensor)
    refuse("attribute '{0}' must be a tensor", name);
  return importTensor(readTensor(*attribute.tensor), getName(), weights, builder);
}

int64_t Node::getAxis(int64_t fallback, int64_t rank) const {
  return normalizeAxis(getInt("axis", fallback), rank);
}

std::optional<SmallVector<Dim>> Node::findList(StringRef name, size_t index, int64_t since) const {
  if (opset < since ? !findAttribute(name) : !hasInput(index))
    return std::nullopt;
  return getList(name, index, since);
}

SmallVector<Dim> Node::getList(StringRef name, size_t index, int64_t since) const {
  if (opset < since)
    return llvm::to_vector_of<Dim>(getInts(name));
  return builder.readIntegers(getInput(index));
}

Results Node::apply(StringRef opType, ArrayRef<std::optional<Tensor>> operands,
                    ArrayRef<AttributeProto> attributes, size_t outputCount) const {
  return importPart({.opType = opType, .attributes = attributes}, operands, outputCount, nullptr);
}

Results Node::delegate(StringRef opType, ArrayRef<std::optional<Tensor>> operands,
                       size_t outputCount) const {
  return importPart({.opType = opType}, operands, outputCount, this);
}

Results Node::importPart(NodeProto part, ArrayRef<std::optional<Tensor>> operands,
                         size_t outputCount, const Node *owner) const {
  part.name = getName();
  part.inputs.assign(operands.size(), "operand");
  part.outputs.assign(outputCount, "result");
  Node node(part, newestOpset, operands, weights, builder, caller);
  node.attributeOwner = owner;
  try {
    return importWith(*findOperator("", part.opType, newestOpset), node, builder);
  } catch (const ImportError &error) {
    refuse("in the {0} that it is made of: {1}", part.opType, error.what());
  }
}

} // namespace ingot::onnx
