// Loop nests, which become linalg.generic ops unless the evaluator can run them.
#include "compiler/importer/Builder.h"
#include "compiler/importer/ElementTypes.h"
#include "compiler/importer/Evaluator.h"
#include "compiler/importer/ImportError.h"
#include "dialects/NN/NNOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <limits>
#include <vector>

using namespace mlir;

namespace ingot::importer {

static Operand getLowest(Type type) {
  if (type.isFloat())
    return -std::numeric_limits<double>::infinity();
  return isUnsigned(type) ? 0 : llvm::minIntN(type.getIntOrFloatBitWidth());
}

static Operand getHighest(Type type) {
  if (type.isFloat())
    return std::numeric_limits<double>::infinity();
  return isUnsigned(type) ? -1 : llvm::maxIntN(type.getIntOrFloatBitWidth());
}

const Combiner Combiner::sum{[](Type) -> Operand { return 0; }, operator+ };
const Combiner Combiner::product{[](Type) -> Operand { return 1; }, operator* };
const Combiner Combiner::min{getHighest, minimum};
const Combiner Combiner::max{getLowest, maximum};

Shape dropAxes(ArrayRef<Dim> shape, const Axes &axes) {
  Shape kept;
  for (auto [axis, extent] : llvm::enumerate(shape))
    if (!axes[axis])
      kept.push_back(extent);
  return kept;
}

Axes getAxisRange(int64_t rank, int64_t begin, int64_t end) { return Axes(rank).set(begin, end); }

/// Whether a body can hold the tensor's only element itself, with no operand.
static bool isInlinable(const Access &read) {
  return read.tensor.isKnown() && read.tensor.elements->size() == 1;
}

Point::Point(Builder &owner, ArrayRef<Access> inputs)
    : owner(owner), block(std::make_unique<Block>()),
      builder(owner.host.getLoc(), owner.host.getContext()) {
  builder.setInsertionPointToEnd(block.get());
  for (const Access &read : inputs) {
    Type type = read.tensor.elementType;
    if (!isInlinable(read)) {
      arguments.push_back(read);
      elements.push_back(
          {block->addArgument(getStorageType(type), builder.getLoc()), type, &builder});
      continue;
    }
    elements.push_back(decode(read.tensor.elements->front(), type));
  }
}

Scalar Point::decode(const Dim &element, Type type) {
  if (std::optional<int64_t> bits = element.getConstant())
    return {arith::ConstantOp::create(builder, decodeElement(*bits, type)), type, &builder};
  return convert(get(element), type);
}

Scalar Point::index(int64_t loop) {
  return {linalg::IndexOp::create(builder, loop), builder.getIndexType(), &builder};
}

SmallVector<Scalar> Point::indices(int64_t begin, int64_t end) {
  return llvm::map_to_vector(llvm::seq(begin, end), [&](int64_t loop) { return index(loop); });
}

Scalar Point::flatten(ArrayRef<Scalar> indices, ArrayRef<Dim> shape) {
  Scalar flat = get(0);
  for (auto [index, extent] : llvm::zip_equal(indices, shape))
    flat = flat * get(extent) + index;
  return flat;
}

Scalar Point::get(const Dim &value) {
  Dim known = owner.simplify(value);
  if (std::optional<int64_t> number = known.getConstant())
    return constant(*number, builder.getIndexType());
  Value captured = owner.materialize(known);
  capturedDims[captured] = known;
  return {captured, builder.getIndexType(), &builder};
}

Scalar Point::extract(const Tensor &tensor, ArrayRef<Scalar> indices) {
  Value source = owner.getValue(tensor);
  capturedTensors[source] = tensor;
  auto values = llvm::map_to_vector(indices, [](Scalar index) { return index.value; });
  return {tensor::ExtractOp::create(builder, source, values), tensor.elementType, &builder};
}

Scalar Point::checkRange(Scalar value, const Dim &low, const Dim &high, const Twine &noun,
                         const Twine &suffix) {
  Scalar index = convert(value, builder.getIndexType()), first = get(low), last = get(high);
  Location loc = builder.getFusedLoc(builder.getLoc(), builder.getStringAttr(owner.getOrigin()));
  index.value =
      nn::CheckRangeOp::create(builder, loc, index.value, first.value, last.value,
                               builder.getStringAttr(noun + " {0} is outside [{1}, {2}]" + suffix));
  return index;
}

AffineExpr Builder::loop(int64_t position) { return host.getAffineDimExpr(position); }

Indices Builder::loops(int64_t begin, int64_t end) {
  return llvm::map_to_vector(llvm::seq(begin, end), [&](int64_t index) { return loop(index); });
}

Access Builder::readReduced(const Tensor &reduced, const Axes &axes) {
  Axes kept = ~axes;
  return {reduced, llvm::map_to_vector(kept.set_bits(), [&](int axis) { return loop(axis); })};
}

Shape Builder::broadcastShapes(ArrayRef<Dim> a, ArrayRef<Dim> b) {
  Shape shape(std::max(a.size(), b.size()));
  for (size_t back = 1; back <= shape.size(); ++back)
    shape[shape.size() - back] = broadcast(back <= a.size() ? a[a.size() - back] : 1,
                                           back <= b.size() ? b[b.size() - back] : 1);
  return simplify(shape);
}

Access Builder::broadcastTo(const Tensor &tensor, ArrayRef<Dim> shape, int64_t trailing) {
  int64_t rank = tensor.getRank() - trailing;
  int64_t skipped = static_cast<int64_t>(shape.size()) - rank;
  if (skipped < 0)
    refuse("an input of shape {0} cannot be broadcast to the shape {1}, whose rank is lower",
           describe(tensor.shape), describe(shape));

  Indices indices;
  Shape stretched = tensor.shape;
  Axes undecided(tensor.getRank());
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Dim &extent = tensor.shape[axis], &target = shape[skipped + axis];
    if (equal(extent, target) != 1) {
      if (simplify(extent) == 1) {
        indices.push_back(host.getAffineConstantExpr(0));
        continue;
      }
      requireEqual(broadcast(extent, target), target,
                   "cannot broadcast an extent of {0} to {1}; it must be equal, or 1");
      undecided[axis] = equal(extent, target) != 1;
      stretched[axis] = target;
    }
    indices.push_back(loop(skipped + axis));
  }
  if (undecided.none())
    return {tensor, indices};

  // Only the run will show whether these extents are 1, which no indexing map can say.
  Tensor gathered = generate(stretched, {}, [&](Point &point) {
    SmallVector<Scalar> position = point.indices(0, tensor.getRank());
    for (int axis : undecided.set_bits())
      position[axis] = position[axis] * point.get(1 - equal(tensor.shape[axis], 1));
    return point.extract(tensor, position);
  });
  return {gathered, indices};
}

void Builder::requireReadable(const Dim &extent, ArrayRef<Dim> shape) {
  Dim count = simplify(product(shape));
  if (!divideExactly(count, simplify(extent)))
    require(max(atMost(1, extent), equal(count, 0)), "it reads elements from an axis of extent 0");
}

Tensor Builder::getEmpty(ArrayRef<Dim> shape, Type elementType) {
  RankedTensorType type = getType(shape, elementType);
  return {elementType, simplify(shape), tensor::EmptyOp::create(host, type, getDynamicDims(shape))};
}

/// The loops whose extents no operand's shape gives, such as those over a pooling window.
static Axes findUnboundLoops(const Axes &reduced, ArrayRef<Access> operands) {
  Axes unbound = reduced;
  for (const Access &operand : operands)
    for (AffineExpr index : operand.indices)
      if (auto loop = dyn_cast<AffineDimExpr>(index))
        unbound.reset(loop.getPosition());
  return unbound;
}

Tensor Builder::buildNest(ArrayRef<Dim> loopExtents, const Axes &reduced, ArrayRef<Access> inputs,
                          const Combiner *combiner, Body body) {
  Point point(*this, inputs);
  Scalar result = body(point);
  Type type = result.type;
  Block &block = *point.block;
  Scalar accumulator{block.addArgument(getStorageType(type), host.getLoc()), type, &point.builder};
  Value identity;
  if (combiner) {
    identity = combiner->getIdentity(type).build(host, type).value;
    result = combiner->combine(accumulator, result);
  }

  Shape extents = simplify(loopExtents);
  Shape shape = dropAxes(extents, reduced);
  if (auto elements = Evaluator(point, result.value).run(extents, reduced, identity))
    return getKnown(type, shape, std::move(*elements));

  Tensor output = getEmpty(shape, type);
  if (combiner)
    output.value = linalg::FillOp::create(host, identity, output.value).getResult(0);
  return createGeneric(point, extents, reduced, {output}, result).front();
}

Results Builder::createGeneric(Point &point, ArrayRef<Dim> extents, const Axes &reduced,
                               Results outputs, ArrayRef<Scalar> yielded) {
  if (llvm::is_contained(extents, 0))
    return outputs;

  std::vector<Access> operands = point.arguments;
  auto loopsIn = [&](const Axes &axes) {
    return llvm::map_to_vector(axes.set_bits(), [&](int position) { return loop(position); });
  };
  if (Axes unbound = findUnboundLoops(reduced, operands); unbound.any()) {
    Type type = outputs.front().elementType;
    point.block->insertArgument(operands.size(), getStorageType(type), host.getLoc());
    operands.push_back({getEmpty(dropAxes(extents, ~unbound), type), loopsIn(unbound)});
  }
  for (const Tensor &output : outputs)
    operands.push_back({output, loopsIn(~reduced)});

  SmallVector<Value> values;
  SmallVector<AffineMap> maps;
  for (const Access &operand : operands) {
    values.push_back(getValue(operand.tensor));
    maps.push_back(AffineMap::get(extents.size(), 0, operand.indices, host.getContext()));
  }
  SmallVector<utils::IteratorType> iterators(extents.size(), utils::IteratorType::parallel);
  for (int position : reduced.set_bits())
    iterators[position] = utils::IteratorType::reduction;

  linalg::YieldOp::create(point.builder,
                          llvm::map_to_vector(yielded, [](Scalar x) { return x.value; }));
  ValueRange inputs = ValueRange(values).drop_back(outputs.size());
  ValueRange destinations = ValueRange(values).take_back(outputs.size());
  auto generic = linalg::GenericOp::create(host, destinations.getTypes(), inputs, destinations,
                                           maps, iterators);
  generic.getRegion().push_back(point.block.release());
  for (auto [output, value] : llvm::zip_equal(outputs, generic.getResults()))
    output = {output.elementType, output.shape, value};
  return outputs;
}

Tensor Builder::generate(ArrayRef<Dim> shape, ArrayRef<Access> inputs, Body body) {
  return buildNest(shape, Axes(shape.size()), inputs, nullptr, body);
}

Tensor Builder::reduce(ArrayRef<Dim> extents, const Axes &reduced, ArrayRef<Access> inputs,
                       const Combiner &combiner, Body body) {
  return buildNest(extents, reduced, inputs, reduced.any() ? &combiner : nullptr, body);
}

Results Builder::fold(ArrayRef<Dim> loopExtents, const Axes &reduced, ArrayRef<Access> inputs,
                      ArrayRef<Tensor> initial, Update update) {
  Shape extents = simplify(loopExtents);
  Point point(*this, inputs);
  Results outputs;
  SmallVector<Scalar> accumulators;
  for (const Tensor &start : initial) {
    outputs.push_back(expand(start, dropAxes(extents, reduced)));
    Value argument = point.block->addArgument(getStorageType(start.elementType), host.getLoc());
    accumulators.push_back({argument, start.elementType, &point.builder});
  }
  return createGeneric(point, extents, reduced, outputs, update(point, accumulators));
}

Tensor Builder::contract(ArrayRef<Dim> extents, int64_t firstReduced, const Access &a,
                         const Access &b) {
  Axes reduced = getAxisRange(std::ssize(extents), firstReduced, std::ssize(extents));
  return reduce(extents, reduced, {a, b}, Combiner::sum,
                [](Point &point) { return widen(point[0]) * widen(point[1]); });
}

Tensor Builder::mapAll(ArrayRef<Tensor> inputs, Body body) {
  Shape shape;
  for (const Tensor &input : inputs)
    shape = broadcastShapes(shape, input.shape);
  auto reads = llvm::map_to_vector<3>(
      inputs, [&](const Tensor &input) { return broadcastTo(input, shape); });
  return generate(shape, reads, body);
}

Tensor Builder::cast(const Tensor &tensor, Type elementType) {
  if (!haveSameBits(tensor.elementType, elementType))
    return map({tensor}, [&](Scalar x) { return convert(x, elementType); });
  Tensor retyped = tensor;
  retyped.elementType = elementType;
  return retyped;
}

Tensor Builder::fill(ArrayRef<Dim> shape, Operand number, Type elementType) {
  return generate(shape, {}, [&](Point &point) { return point.constant(number, elementType); });
}

Tensor Builder::expand(const Tensor &tensor, ArrayRef<Dim> shape) {
  Access read = broadcastTo(tensor, shape);
  if (simplify(read.tensor.shape) == simplify(shape))
    return read.tensor;
  return generate(shape, read, [](Point &point) { return point[0]; });
}

} // namespace ingot::importer
