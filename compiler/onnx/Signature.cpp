#include "compiler/onnx/Signature.h"

#include "dialects/Util/StateAttrs.h"
#include "dialects/Util/UtilDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace ingot::onnx {

/// Some converters give every unknown extent one placeholder, which does not make them equal.
static StringRef getDimName(const ValueInfoProto::Dimension &dimension) {
  bool isPlaceholder =
      llvm::is_contained({"?", "-1", "none", "null", "unknown", "dynamic"}, dimension.name.lower());
  return dimension.extent || isPlaceholder ? "" : dimension.name;
}

static void untie(MutableArrayRef<ValueInfoProto> inputs, ArrayRef<std::string> names) {
  llvm::SetVector<StringRef> known;
  for (ValueInfoProto &input : inputs) {
    if (!input.shape)
      continue;
    for (ValueInfoProto::Dimension &dimension : *input.shape) {
      if (!dimension.name.empty())
        known.insert(dimension.name);
      if (llvm::is_contained(names, dimension.name))
        dimension.name = "";
    }
  }
  for (StringRef name : names)
    if (!known.contains(name))
      refuse("--untie names the dimension '{0}', but those of the model's inputs are: {1}", name,
             known.empty() ? "all unnamed" : llvm::join(known, ", "));
}

template <typename Action>
static void forInput(const ValueInfoProto &input, Action action) {
  try {
    action();
  } catch (const ImportError &error) {
    refuse("input '{0}': {1}", input.name, error.what());
  }
}

static ValueInfoProto &findInput(MutableArrayRef<ValueInfoProto> inputs, StringRef name,
                                 StringRef flag) {
  auto *found = std::ranges::find(inputs, name, &ValueInfoProto::name);
  if (found != inputs.end())
    return *found;
  auto names = llvm::map_to_vector(inputs, [](const ValueInfoProto &input) { return input.name; });
  refuse("{0} names the input '{1}', but the model's inputs are: {2}", flag, name,
         llvm::iterator_range(names));
}

llvm::StringMap<Tensor> Signature::addInputs(const GraphProto &graph,
                                             const ImportOptions &options) {
  llvm::StringSet<> carried;
  for (const ValueInfoProto &output : graph.outputs)
    for (const auto &carry : options.carries)
      if (std::optional<std::string> input = carry(output.name))
        carried.insert(*input);

  // Up to IR version 3, every initializer had to be listed as an input too.
  llvm::StringSet<> stored;
  for (const TensorProto &initializer : graph.initializers)
    stored.insert(initializer.name);
  SmallVector<ValueInfoProto, 0> inputs;
  for (const ValueInfoProto &input : graph.inputs)
    if (!stored.contains(input.name) || options.boundInputs.contains(input.name.str()))
      inputs.push_back(input);

  untie(inputs, options.untiedDimensions);
  for (const auto &[name, extents] : options.shapes) {
    ValueInfoProto &input = findInput(inputs, name, "--shape");
    forInput(input, [&] { fixExtents(input, extents); });
  }
  llvm::StringMap<Tensor> tensors;
  for (const auto &[name, value] : options.boundInputs) {
    ValueInfoProto &input = findInput(inputs, name, "--bind");
    if (carried.contains(name))
      continue;
    forInput(input, [&] {
      fixExtents(input, value.getType().getShape());
      tensors[name] = bind(input, value);
    });
  }
  for (const ValueInfoProto &input : inputs) {
    if (tensors.contains(input.name))
      continue;
    forInput(input, [&] {
      const Tensor &tensor = tensors[input.name] = addArgument(input);
      if (auto bound = options.boundInputs.find(input.name.str()); carried.contains(input.name))
        markCarried(tensor, bound == options.boundInputs.end() ? nullptr : bound->second);
      else
        suppliedNames.insert_range(llvm::map_range(*input.shape, getDimName));
    });
  }
  return tensors;
}

void Signature::fixExtents(ValueInfoProto &input, ArrayRef<int64_t> extents) {
  if (!input.shape)
    input.shape.emplace(extents.size());
  if (input.shape->size() != extents.size())
    refuse("it has rank {0}, but is given a shape of rank {1}", input.shape->size(),
           extents.size());
  for (auto [axis, dimension, extent] : llvm::enumerate(*input.shape, extents)) {
    if (ShapedType::isDynamic(extent))
      continue;
    if (extent < 0)
      refuse("axis {0} is given the negative extent {1}", axis, extent);
    if (dimension.extent && dimension.extent != extent)
      refuse("the model fixes axis {0} at {1}, so it cannot be {2}", axis, *dimension.extent,
             extent);
    if (StringRef name = getDimName(dimension); !name.empty()) {
      const Dim &earlier = namedExtents.try_emplace(name, extent).first->second;
      if (earlier != extent)
        refuse("dimension '{0}' is given the extent {1} here and {2} elsewhere", name, extent,
               earlier);
    }
    dimension.extent = extent;
  }
}

static Type getInputType(const ValueInfoProto &input, MLIRContext *context) {
  if (!input.dataType)
    refuse("it is not a tensor; sequences, maps and optionals are not supported");
  return getElementType(*input.dataType, context);
}

static DenseElementsAttr convertBound(DenseElementsAttr value, Type type) {
  if (getStorageType(value.getElementType()) != getStorageType(type))
    refuse("it has element type {0}, but is bound to a value of type {1}", type,
           value.getElementType());
  return value.bitcast(getStorageType(type));
}

Tensor Signature::bind(const ValueInfoProto &input, DenseElementsAttr value) {
  Type type = getInputType(input, function.getContext());
  return builder.getConstant(type, convertBound(value, type));
}

Tensor Signature::addArgument(const ValueInfoProto &input) {
  Tensor tensor{getInputType(input, function.getContext())};
  if (!input.shape)
    refuse("the model does not give its rank; state one, as in --shape={0}=1x?x8", input.name);
  checkRank(input.shape->size());

  SmallVector<int64_t> extents;
  SmallVector<StringRef> names;
  for (const ValueInfoProto::Dimension &dimension : *input.shape) {
    std::optional<int64_t> extent = dimension.extent;
    if (auto *named = namedExtents.find(getDimName(dimension)); named != namedExtents.end())
      extent = named->second.getConstant();
    extents.push_back(extent.value_or(ShapedType::kDynamic));
    names.push_back(extent ? "" : getDimName(dimension));
  }

  (void)function.insertArgument(function.getNumArguments(),
                                RankedTensorType::get(extents, getStorageType(tensor.elementType)),
                                getAttributes(input.name, tensor, names),
                                NameLoc::get(builder.host.getStringAttr(input.name)));
  tensor.value = function.getArguments().back();
  for (auto [axis, extent, name] : llvm::enumerate(extents, names)) {
    if (ShapedType::isStatic(extent)) {
      tensor.shape.emplace_back(extent);
    } else if (namedExtents.contains(name)) {
      tensor.shape.push_back(namedExtents[name]);
    } else {
      Value read = tensor::DimOp::create(builder.host, tensor.value, axis);
      tensor.shape.push_back(builder.getExtent(read));
      if (!name.empty())
        namedExtents[name] = tensor.shape.back();
    }
  }
  // Refuses a shape that is too large to address.
  builder.getType(tensor.shape, tensor.elementType);
  return tensor;
}

void Signature::markCarried(const Tensor &argument, DenseElementsAttr first) {
  if (first && failed(verifyCompatibleShape(first.getType(), argument.value.getType())))
    refuse("it is {0}, so it cannot start as {1}", argument.value.getType(), first.getType());
  function.setArgAttr(cast<BlockArgument>(argument.value).getArgNumber(), util::kCarriedAttr,
                      first ? Attribute(convertBound(first, argument.elementType))
                            : builder.host.getUnitAttr());
  carriedArguments.push_back(argument);
}

bool isCarried(const Tensor &tensor) {
  auto argument = dyn_cast_if_present<BlockArgument>(tensor.value);
  auto function = argument ? dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp()) : nullptr;
  return function && function.getArgAttr(argument.getArgNumber(), util::kCarriedAttr);
}

void Signature::refineCarried(const Tensor &argument) {
  auto value = cast<BlockArgument>(argument.value);
  auto declared = cast<RankedTensorType>(value.getType());
  SmallVector<int64_t> extents(declared.getShape());
  auto names = llvm::to_vector(
      function.getArgAttrOfType<ArrayAttr>(value.getArgNumber(), util::kDimsAttr).getValue());
  for (auto [extent, name, required] :
       llvm::zip_equal(extents, names, builder.simplify(argument.shape))) {
    extent = required.getConstant().value_or(extent);
    for (const auto &[other, given] : namedExtents)
      if (ShapedType::isDynamic(extent) && suppliedNames.contains(other) &&
          builder.simplify(given) == required)
        name = builder.host.getStringAttr(other);
  }
  function.setArgAttr(value.getArgNumber(), util::kDimsAttr, builder.host.getArrayAttr(names));
  if (declared.getShape() == ArrayRef(extents))
    return;
  value.setType(declared.clone(extents));
  auto entry = OpBuilder::atBlockBegin(&function.front());
  auto widened = tensor::CastOp::create(entry, value.getLoc(), declared, value);
  value.replaceAllUsesExcept(widened, widened);
}

DictionaryAttr Signature::getAttributes(StringRef name, const Tensor &tensor,
                                        ArrayRef<StringRef> dimNames) {
  NamedAttrList attributes;
  attributes.set(util::kNameAttr, builder.host.getStringAttr(name));
  attributes.set(util::kDimsAttr, builder.host.getStrArrayAttr(dimNames));
  if (crossesAsUnsigned(tensor.elementType))
    attributes.set(util::kUnsignedAttr, builder.host.getUnitAttr());
  return attributes.getDictionary(function.getContext());
}

void Signature::finish(const GraphProto &graph, ArrayRef<Tensor> outputs) {
  std::map<Dim, StringRef, Dim::KeyOrder> extentNames;
  for (const auto &[name, extent] : namedExtents)
    if (!builder.simplify(extent).getConstant())
      extentNames.emplace(builder.simplify(extent), name);

  SmallVector<Value> values;
  SmallVector<DictionaryAttr> resultAttributes;
  for (auto [info, output] : llvm::zip_equal(graph.outputs, outputs)) {
    auto names = llvm::map_to_vector(output.shape, [&](const Dim &extent) {
      auto found = extentNames.find(builder.simplify(extent));
      return found == extentNames.end() ? StringRef() : found->second;
    });
    values.push_back(builder.getValue(output));
    resultAttributes.push_back(getAttributes(info.name, output, names));
  }
  func::ReturnOp::create(builder.host, values);
  for (const Tensor &argument : carriedArguments)
    refineCarried(argument);
  function.setType(builder.host.getFunctionType(function.front().getArgumentTypes(),
                                                ValueRange(values).getTypes()));
  function.setAllResultAttrs(resultAttributes);
}

} // namespace ingot::onnx
