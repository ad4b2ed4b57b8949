// Reductions of whole axes.
#include "compiler/stablehlo/ops/Reductions.h"

#include "compiler/stablehlo/Bodies.h"
#include "compiler/stablehlo/Handlers.h"

#include <array>

using namespace mlir;

namespace ingot::stablehlo {

Reduced::Reduced(const Op &op) {
  unsigned count = std::max(op.getOperation().getNumResults(), 1U);
  for (unsigned index = 0; index < count; ++index) {
    // The body may take wider elements than the inputs have.
    Type type = op.getElementType(index);
    Builder &b = op.getBuilder();
    inputs.push_back(b.cast(op.getOperand(index, op[0].shape), type));
    initial.push_back(b.cast(op.getOperand(count + index, {}), type));
  }
}

bool isIdentity(Builder &b, const Combiner &combiner, const Tensor &initial) {
  Tensor identity = b.getNumber(combiner.getIdentity(initial.elementType), initial.elementType);
  return initial.isKnown() && *initial.elements == *identity.elements;
}

Results combineTensors(const Op &op, Builder &b, ArrayRef<Tensor> first, ArrayRef<Tensor> second) {
  Results operands(first), results;
  llvm::append_range(operands, second);
  for (size_t index = 0; index < first.size(); ++index)
    results.push_back(b.mapAll(operands, [&](Point &point) {
      Scalars elements = getElements(point, operands.size());
      return op.combine(point, ArrayRef(elements).take_front(first.size()),
                        ArrayRef(elements).drop_front(first.size()))[index];
    }));
  return results;
}

Results reduceWithBody(const Op &op, Builder &b, ArrayRef<Dim> extents, const Axes &axes,
                       ArrayRef<Access> reads, ArrayRef<Tensor> initial) {
  const Combiner *combiner = reads.size() == 1 ? matchCombiner(op.getBody()) : nullptr;
  if (!combiner)
    return b.fold(extents, axes, reads, initial, [&](Point &point, ArrayRef<Scalar> totals) {
      return op.combine(point, totals, getElements(point, reads.size()));
    });
  Tensor total =
      b.reduce(extents, axes, reads, *combiner, [](Point &point) { return widen(point[0]); });
  total = b.cast(total, initial[0].elementType);
  return isIdentity(b, *combiner, initial[0]) ? Results{total}
                                              : combineTensors(op, b, initial, total);
}

namespace {

/// The extreme that the body of JAX's argmin or argmax looks for, or null for any other.
const Combiner *matchArgExtreme(Block &body) {
  constexpr const char *kBody = "select(or({0}(0,2),NE(0,0)),0,2),"
                                "select(or(or({0}(0,2),NE(0,0)),and(EQ(0,2),LT(1,3))),1,3)";
  std::string text = spell(body);
  if (text == llvm::formatv(kBody, "GT").str())
    return &Combiner::max;
  return text == llvm::formatv(kBody, "LT").str() ? &Combiner::min : nullptr;
}

/// Finds the extreme and then the least label that it has, since such passes suit vector lanes.
Results findExtreme(Builder &b, const Combiner &combiner, const Tensor &x, const Tensor &labels,
                    const Axes &axes) {
  Tensor extreme = b.reduce(x.shape, axes, b.identity(x), combiner,
                            [](Point &point) { return widen(point[0]); });
  Tensor label =
      b.reduce(x.shape, axes, {b.identity(x), b.identity(labels), b.readReduced(extreme, axes)},
               Combiner::min, [&](Point &point) {
                 Scalar element = widen(point[0]);
                 return where(equal(element, point[2]) | isNaN(element), point[1],
                              Combiner::min.getIdentity(labels.elementType));
               });
  return {b.cast(extreme, x.elementType), label};
}

Results importReduce(const Op &op, Builder &b) {
  auto [inputs, initial] = Reduced(op);
  const Shape &shape = inputs[0].shape;
  Axes axes = toAxes({op.getInts("dimensions")}, std::ssize(shape));
  if (inputs.size() == 2 && !isNarrow(inputs[0].elementType) && !isNarrow(inputs[1].elementType))
    if (const Combiner *combiner = matchArgExtreme(op.getBody()))
      return combineTensors(op, b, initial, findExtreme(b, *combiner, inputs[0], inputs[1], axes));
  return reduceWithBody(op, b, shape, axes, readAll(b, inputs), initial);
}

} // namespace

ArrayRef<Handler> getReductionHandlers() {
  static constexpr auto rows = std::to_array<Handler>({{"stablehlo.reduce", importReduce}});
  return rows;
}

} // namespace ingot::stablehlo
