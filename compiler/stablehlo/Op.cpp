#include "compiler/stablehlo/Op.h"

#include "compiler/stablehlo/Translator.h"
#include "runtime/format/Limits.h"

using namespace mlir;

namespace ingot::stablehlo {

static bool isSupportedElement(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return !integer.isSigned() && integer.getWidth() <= 64 &&
           llvm::isPowerOf2_32(integer.getWidth()) && !type.isUnsignedInteger(1);
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type, Float8E4M3FNType,
             Float8E4M3FNUZType, Float8E5M2Type, Float8E5M2FNUZType, Float8E8M0FNUType,
             Float4E2M1FNType>(type);
}

RankedTensorType checkType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (auto opaque = dyn_cast<OpaqueType>(type); opaque && opaque.getTypeData() == "token")
    refuse("tokens are not supported; remove the program's side effects, such as jax.debug.print");
  if (!tensor || tensor.getEncoding() || tensor.getShape().size() > format::highestRank)
    refuse("type {0} is not supported; values must be tensors of rank {1} at most, with no bounds",
           type, format::highestRank);
  if (isa<ComplexType>(tensor.getElementType()))
    refuse("complex numbers are not supported; compute the real and imaginary parts of {0} apart",
           type);
  if (!isSupportedElement(tensor.getElementType()))
    refuse("element type {0} is not supported; convert to a more common one",
           tensor.getElementType());
  return tensor;
}

Tensor requireLike(Builder &b, const Tensor &tensor, ArrayRef<Dim> shape, Type type) {
  if (type && tensor.elementType != type)
    refuse("it has a value of element type {0} where it needs {1}", tensor.elementType, type);
  if (tensor.shape.size() != shape.size())
    refuse("it has a value of shape {0} where it needs {1}", describe(tensor.shape),
           describe(shape));
  Tensor checked = tensor;
  for (auto [axis, extent, needed] : llvm::enumerate(checked.shape, shape))
    extent = b.requireEqual(extent, needed,
                            "axis " + Twine(axis) + " of a value has extent {0}, but needs {1}");
  return b.refine(checked);
}

std::vector<Access> readAll(Builder &b, ArrayRef<Tensor> tensors) {
  std::vector<Access> reads;
  for (const Tensor &tensor : tensors)
    reads.push_back(b.identity(tensor));
  return reads;
}

Scalars getElements(const Point &point, size_t count) {
  return llvm::map_to_vector(llvm::seq(count), [&](size_t input) { return point[input]; });
}

Builder &Op::getBuilder() const { return translator.builder; }

std::string Op::getName() const {
  StringRef name = operation.getName().getStringRef();
  if (name == "stablehlo.custom_call")
    return "@" + getString("call_target_name").str();
  return name.str();
}

bool Op::isDynamicForm() const { return StringRef(getName()).contains("dynamic_"); }

ArrayRef<Tensor> Op::getOperands() const {
  unreadOperands.reset();
  return operands;
}

void Op::rejectUnreadOperands() const {
  // With symbolic shapes, a custom call also takes the shapes of its results, which the handlers
  // derive from the other operands.
  Ints shapeOperands = getName().front() == '@' ? getInts("indices_of_shape_operands") : Ints();
  for (int index : unreadOperands.set_bits())
    if (!llvm::is_contained(shapeOperands, index))
      refuse("operand {0} is not supported", index);
}

const Tensor &Op::operator[](size_t index) const {
  if (index >= operands.size())
    refuse("it has {0} operands, but needs at least {1}", operands.size(), index + 1);
  unreadOperands.reset(index);
  return operands[index];
}

Tensor Op::getOperand(size_t index, ArrayRef<Dim> shape, Type type) const {
  return requireLike(translator.builder, (*this)[index], shape, type);
}

Shape Op::readList(size_t index, int64_t count) const {
  return Shape(translator.builder.readIntegers(getOperand(index, Dim(count))));
}

Shape Op::readExtents(size_t index, int64_t count) const {
  Shape shape = readList(index, count);
  for (Dim &extent : shape)
    extent = translator.builder.requireExtent(extent, "it is given the negative extent {0}");
  return translator.builder.simplify(shape);
}

RankedTensorType Op::getResultType(unsigned result) const {
  if (result >= operation.getNumResults())
    refuse("it has {0} results, but needs at least {1}", operation.getNumResults(), result + 1);
  return checkType(operation.getResult(result).getType());
}

Type Op::getElementType(unsigned result) const { return getResultType(result).getElementType(); }

int64_t Op::getRank(unsigned result) const { return getResultType(result).getRank(); }

Shape Op::getShape(unsigned result) const {
  RankedTensorType type = getResultType(result);
  if (!type.hasStaticShape())
    refuse("its result has type {0}, but must have a static shape", type);
  Shape shape(type.getShape());
  translator.builder.getType(shape, type.getElementType());
  return shape;
}

Block &Op::getBody(unsigned index) const {
  if (index < operation.getNumRegions())
    return getOnlyBlock(operation.getRegion(index));
  auto called = dyn_cast_or_null<ArrayAttr>(find("called_computations"));
  if (!called || index >= called.size() || !isa<FlatSymbolRefAttr>(called[index]))
    refuse("it has {0} regions, but needs at least {1}", operation.getNumRegions(), index + 1);
  return translator.getFunctionBody(cast<FlatSymbolRefAttr>(called[index]).getValue());
}

Results Op::inlineRegion(unsigned index, ArrayRef<Tensor> arguments) const {
  return translator.importBlock(getBody(index), arguments);
}

Results Op::call(StringRef function, ArrayRef<Tensor> arguments) const {
  return translator.importBlock(translator.getFunctionBody(function), arguments);
}

StringRef Op::getCallee() const {
  if (getName() != "stablehlo.composite")
    return getString("callee");
  // The decomposition defines the composite, whatever its name, version and attributes.
  find("version");
  auto properties = dyn_cast_or_null<DictionaryAttr>(operation.getPropertiesAsAttribute());
  auto attributes = properties ? properties.getAs<DictionaryAttr>("composite_attributes")
                               : operation.getAttrOfType<DictionaryAttr>("composite_attributes");
  for (NamedAttribute attribute : NamedAttrList(attributes))
    find(attribute.getName());
  getString("name");
  return getString("decomposition");
}

Scalars Op::evaluate(unsigned index, Point &point, ArrayRef<Scalar> arguments) const {
  Block &body = getBody(index);
  return translator.evaluate(body, point, arguments, body.back().getOperands());
}

Scalars Op::combine(Point &point, ArrayRef<Scalar> a, ArrayRef<Scalar> b, unsigned index) const {
  Scalars arguments(a);
  llvm::append_range(arguments, b);
  Scalars results = evaluate(index, point, arguments);
  if (!llvm::all_of_zip(a, results, [](Scalar x, Scalar y) { return x.type == y.type; }))
    refuse("its body must return one element for each input, of the input's type");
  return results;
}

Scalar Op::test(Point &point, ArrayRef<Scalar> arguments) const {
  Scalars results = evaluate(0, point, arguments);
  if (results.size() != 1 || !isBool(results.front().type))
    refuse("its body must return one boolean");
  return results.front();
}

} // namespace ingot::stablehlo
