// Moves values between known tensors, the IR and the host.
#include "compiler/importer/Builder.h"

#include "compiler/importer/ElementTypes.h"
#include "compiler/importer/ImportError.h"
#include "dialects/NN/NNDialect.h"
#include "dialects/Util/UtilDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/Support/CheckedArithmetic.h"

#include <cstring>

using namespace mlir;

namespace ingot::importer {

void loadBuiltDialects(MLIRContext *context) {
  context->loadDialect<arith::ArithDialect, func::FuncDialect, linalg::LinalgDialect,
                       math::MathDialect, scf::SCFDialect, tensor::TensorDialect, nn::NNDialect,
                       util::UtilDialect>();
}

Tensor Builder::getKnown(Type elementType, ArrayRef<Dim> shape, Tensor::Elements elements) {
  checkRank(shape.size());
  return {elementType, Shape(shape), Value(),
          std::make_shared<const Tensor::Elements>(std::move(elements))};
}

Tensor Builder::getConstant(Type elementType, ArrayRef<int64_t> extents, AsmResourceBlob bytes,
                            StringRef name, bool opaque) {
  checkRank(extents.size());
  Shape shape(extents);
  if (opaque || !isSmall(shape)) {
    auto resource = DenseResourceElementsAttr::get(
        getType(shape, elementType), name.empty() ? "weight" : name, std::move(bytes));
    return {elementType, shape, arith::ConstantOp::create(host, resource)};
  }

  Tensor::Elements elements;
  int64_t byteWidth = getByteWidth(elementType);
  unsigned bitWidth = getStorageType(elementType).getIntOrFloatBitWidth();
  for (ArrayRef<char> rest = bytes.getData(); !rest.empty(); rest = rest.drop_front(byteWidth)) {
    uint64_t bits = 0;
    std::memcpy(&bits, rest.data(), byteWidth);
    elements.emplace_back(encodeElement(APInt(bitWidth, bits)));
  }
  return getKnown(elementType, shape, std::move(elements));
}

Tensor Builder::getConstant(Type elementType, DenseElementsAttr value) {
  Shape shape(value.getType().getShape());
  if (!isSmall(shape))
    return {elementType, shape, arith::ConstantOp::create(host, value)};

  Tensor::Elements elements;
  if (value.getElementType().isFloat())
    for (const APFloat &element : value.getValues<APFloat>())
      elements.emplace_back(encodeElement(element.bitcastToAPInt()));
  else
    for (const APInt &element : value.getValues<APInt>())
      elements.emplace_back(encodeElement(element));
  return getKnown(elementType, shape, std::move(elements));
}

Tensor Builder::refine(Tensor tensor) {
  tensor.shape = simplify(tensor.shape);
  if (tensor.isKnown() && !getStaticShape(*tensor.elements)) {
    Shape elements = simplify(*tensor.elements);
    return getKnown(tensor.elementType, tensor.shape, {elements.begin(), elements.end()});
  }
  return tensor;
}

RankedTensorType Builder::getType(ArrayRef<Dim> shape, Type elementType) {
  checkRank(shape.size());
  Shape extents = simplify(shape);
  std::optional<int64_t> bytes = getByteWidth(elementType);
  for (const Dim &extent : extents) {
    bytes = llvm::checkedMul(*bytes, extent.getConstant().value_or(1));
    if (!bytes || *bytes < 0)
      refuse("a tensor of shape {0} would not fit in a 64-bit address space", describe(extents));
  }
  return getTensorType(extents, getStorageType(elementType));
}

Value Builder::getValue(const Tensor &tensor) {
  RankedTensorType type = getType(tensor.shape, tensor.elementType);
  if (!tensor.isKnown()) {
    if (tensor.value.getType() == type)
      return tensor.value;
    return tensor::CastOp::create(host, type, tensor.value);
  }
  if (std::optional<SmallVector<int64_t>> constants = getStaticShape(*tensor.elements)) {
    auto attributes = llvm::map_to_vector(*constants, [&](int64_t element) -> Attribute {
      return decodeElement(element, tensor.elementType);
    });
    return arith::ConstantOp::create(host, DenseElementsAttr::get(type, attributes));
  }
  auto values = llvm::map_to_vector(readScalars(tensor), [](Scalar x) { return x.value; });
  return tensor::FromElementsOp::create(host, type, values);
}

SmallVector<Scalar> Builder::readScalars(const Tensor &tensor) {
  Type type = tensor.elementType;
  if (tensor.isKnown())
    return llvm::map_to_vector(*tensor.elements, [&](const Dim &element) -> Scalar {
      if (std::optional<int64_t> constant = element.getConstant())
        return {arith::ConstantOp::create(host, decodeElement(*constant, type)), type, &host};
      return convert(toScalar(element), type);
    });

  // Reading back takes an op for each element.
  constexpr int64_t maxCount = 1 << 16;
  std::optional<SmallVector<int64_t>> extents = getStaticShape(simplify(tensor.shape));
  if (!extents)
    refuse("an input that gives a shape or parameters has the shape {0}, so its length is "
           "unknown; fix that with --shape",
           describe(tensor.shape));
  int64_t count = ShapedType::getNumElements(*extents);
  if (count > maxCount)
    refuse("an input that gives a shape or parameters has {0} elements; the limit is {1}", count,
           maxCount);

  Value source = getValue(tensor);
  SmallVector<int64_t> strides = computeStrides(*extents);
  SmallVector<Scalar> scalars;
  for (int64_t position = 0; position < count; ++position) {
    auto indices = llvm::map_to_vector(delinearize(position, strides),
                                       [&](int64_t index) { return materialize(index); });
    scalars.push_back({tensor::ExtractOp::create(host, source, indices), type, &host});
  }
  return scalars;
}

SmallVector<Dim> Builder::readIntegers(const Tensor &tensor) {
  if (!tensor.elementType.isInteger())
    refuse("an input that gives a shape, axes or positions has element type {0}; cast it to int64",
           tensor.elementType);
  if (tensor.isKnown() && !tensor.elementType.isUnsignedInteger())
    return SmallVector<Dim>(simplify(*tensor.elements));
  return llvm::map_to_vector(readScalars(tensor), [&](Scalar x) { return toDim(x); });
}

Shape Builder::readShape(const Tensor &tensor) {
  checkRank(simplify(product(tensor.shape)).getConstant().value_or(0));
  return Shape(readIntegers(tensor));
}

Scalar Builder::toScalar(const Dim &value) {
  return {materialize(value), host.getIndexType(), &host};
}

Dim Builder::toDim(Scalar value) { return getInteger(convert(value, host.getIndexType()).value); }

} // namespace ingot::importer
