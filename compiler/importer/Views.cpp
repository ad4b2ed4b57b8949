// Rearrangements of a tensor's elements.
#include "compiler/importer/Builder.h"
#include "compiler/importer/ElementTypes.h"
#include "dialects/NN/NNOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "passes/shapes/Slices.h"

#include <vector>

using namespace mlir;

namespace ingot::importer {

Tensor Builder::reshape(const Tensor &tensor, ArrayRef<Dim> newShape) {
  Shape shape = simplify(newShape);
  if (shape == simplify(tensor.shape))
    return refine(tensor);
  if (tensor.isKnown() && isSmall(shape))
    return {tensor.elementType, shape, Value(), tensor.elements};
  Value source = getValue(tensor);
  RankedTensorType type = getType(shape, tensor.elementType);
  return {tensor.elementType, shape,
          nn::ReshapeOp::create(host, type, source, getDynamicDims(shape))};
}

Tensor Builder::transpose(const Tensor &tensor, ArrayRef<int64_t> permutation) {
  if (isIdentityPermutation(permutation))
    return tensor;
  Shape shape(applyPermutation(tensor.shape, permutation));
  Indices indices =
      applyPermutation(loops(0, tensor.getRank()), invertPermutationVector(permutation));
  return generate(shape, Access{tensor, indices}, [](Point &point) { return point[0]; });
}

Tensor Builder::slice(const Tensor &tensor, ArrayRef<Dim> offsets, ArrayRef<Dim> sizes,
                      ArrayRef<Dim> steps) {
  Shape shape = simplify(sizes);
  auto allAre = [&](ArrayRef<Dim> values, int64_t number) {
    return llvm::all_of(values, [&](const Dim &value) { return simplify(value) == number; });
  };
  if (shape == simplify(tensor.shape) && allAre(offsets, 0) && allAre(steps, 1))
    return refine(tensor);

  // A slice that starts at the end is empty whatever its size's formula, and MLIR rejects it.
  for (auto [size, offset, extent] :
       llvm::zip_equal(shape, simplify(offsets), simplify(tensor.shape)))
    if (isAtMost(extent, offset))
      size = 0;

  bool goesForward = llvm::all_of(steps, [](const Dim &step) { return isLess(0, step); });
  if (goesForward && !(tensor.isKnown() && isSmall(shape)) && !llvm::is_contained(shape, 0)) {
    Value source = getValue(tensor);
    SmallVector<OpFoldResult> mixedOffsets = getMixed(offsets), mixedSizes = getMixed(shape);
    return {
        tensor.elementType, shape,
        tensor::ExtractSliceOp::create(host, source, mixedOffsets, mixedSizes, getMixed(steps))};
  }
  return generate(shape, {}, [&](Point &point) {
    SmallVector<Scalar> position = point.indices(0, tensor.getRank());
    for (auto [index, offset, step] : llvm::zip_equal(position, offsets, steps)) {
      Scalar scaled = index * point.get(step);
      index = scaled + point.get(offset);
    }
    return point.extract(tensor, position);
  });
}

Tensor Builder::sliceAxis(const Tensor &tensor, int64_t axis, const Dim &offset, const Dim &size) {
  Shape offsets(tensor.getRank(), 0), sizes = tensor.shape;
  offsets[axis] = offset;
  sizes[axis] = size;
  return slice(tensor, offsets, sizes, Shape(tensor.getRank(), 1));
}

Tensor Builder::pick(const Tensor &tensor, int64_t axis, const Dim &position) {
  return reshape(sliceAxis(tensor, axis, position, 1),
                 dropAxes(tensor.shape, getAxisRange(tensor.getRank(), axis, axis + 1)));
}

Tensor Builder::insertAxis(const Tensor &tensor, int64_t axis) {
  Shape shape = tensor.shape;
  shape.insert(shape.begin() + axis, 1);
  return reshape(tensor, shape);
}

Tensor Builder::moveAxis(const Tensor &tensor, int64_t from, int64_t to) {
  auto order = llvm::to_vector(llvm::seq(tensor.getRank()));
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return transpose(tensor, order);
}

Tensor Builder::reverse(const Tensor &tensor, int64_t axis) {
  Shape offsets(tensor.getRank(), 0), steps(tensor.getRank(), 1);
  offsets[axis] = tensor.shape[axis] - 1;
  steps[axis] = -1;
  return slice(tensor, offsets, tensor.shape, steps);
}

Tensor Builder::concat(ArrayRef<Tensor> allParts, int64_t axis) {
  std::vector<Tensor> parts;
  Shape shape = allParts.front().shape;
  shape[axis] = 0;
  for (const Tensor &part : allParts) {
    shape[axis] = simplify(shape[axis] + part.shape[axis]);
    if (simplify(part.shape[axis]) != 0)
      parts.push_back(part);
  }
  if (parts.size() <= 1)
    return refine(parts.empty() ? allParts.front() : parts.front());

  // A short list of int64 with a known part is a shape in the making. Reading the other parts back
  // keeps what is known.
  Type type = parts.front().elementType;
  bool isShape = shape.size() == 1 && type.isSignlessInteger(64) &&
                 llvm::any_of(parts, std::mem_fn(&Tensor::isKnown));
  shape = simplify(shape);
  if (isSmall(shape) && (isShape || llvm::all_of(parts, std::mem_fn(&Tensor::isKnown)))) {
    Tensor::Elements elements;
    int64_t rows = *product(ArrayRef(shape).take_front(axis)).getConstant();
    for (int64_t row = 0; row < rows && !llvm::is_contained(shape, 0); ++row) {
      for (const Tensor &part : parts) {
        auto all = part.isKnown() ? llvm::to_vector(*part.elements) : readIntegers(part);
        size_t length = all.size() / rows;
        llvm::append_range(elements, ArrayRef(all).slice(row * length, length));
      }
    }
    return getKnown(type, shape, std::move(elements));
  }

  auto values = llvm::map_to_vector(parts, [&](const Tensor &part) { return getValue(part); });
  return {type, shape, tensor::ConcatOp::create(host, getType(shape, type), axis, values)};
}

Tensor Builder::overwrite(const Tensor &target, const Tensor &part, ArrayRef<Dim> offsets) {
  if (simplify(part.shape) == simplify(target.shape))
    return refine(part);
  if (llvm::is_contained(simplify(part.shape), 0))
    return refine(target);
  Value source = getValue(part), destination = getValue(target);
  SmallVector<OpFoldResult> starts = getMixed(offsets), sizes = getMixed(part.shape);
  return {target.elementType, simplify(target.shape),
          createInsertion(host, host.getLoc(), source, destination, starts, sizes)};
}

Tensor Builder::pad(const Tensor &tensor, ArrayRef<Dim> low, ArrayRef<Dim> high,
                    const Tensor &filler) {
  Shape shape = tensor.shape;
  for (auto [extent, before, after] : llvm::zip_equal(shape, low, high))
    extent = simplify(before + extent + after);
  if (shape == simplify(tensor.shape))
    return refine(tensor);
  if (llvm::is_contained(simplify(tensor.shape), 0))
    return expand(reshape(filler, {}), shape);

  Value source = getValue(tensor), padding = readScalars(filler).front().value;
  SmallVector<OpFoldResult> before = getMixed(low), after = getMixed(high);
  RankedTensorType type = getType(shape, tensor.elementType);
  return {tensor.elementType, shape,
          tensor::PadOp::create(host, type, source, before, after, padding)};
}

} // namespace ingot::importer
