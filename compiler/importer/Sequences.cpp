// The words whose result depends on the order of elements along an axis.
#include "compiler/importer/Builder.h"
#include "compiler/importer/ElementTypes.h"
#include "dialects/NN/NNOps.h"

using namespace mlir;
using arith::AtomicRMWKind;

namespace ingot::importer {

static AtomicRMWKind getKind(const Combiner *combiner, Type type) {
  using enum AtomicRMWKind;
  auto choose = [&](AtomicRMWKind ifFloat, AtomicRMWKind ifSigned, AtomicRMWKind ifUnsigned) {
    if (type.isFloat())
      return ifFloat;
    return isUnsigned(type) ? ifUnsigned : ifSigned;
  };
  if (combiner == &Combiner::sum)
    return choose(addf, addi, isBool(type) ? maxu : addi);
  if (combiner == &Combiner::product)
    return choose(mulf, muli, muli);
  if (combiner == &Combiner::min)
    return choose(minimumf, mins, minu);
  return combiner ? choose(maximumf, maxs, maxu) : assign;
}

Tensor Builder::accumulate(const Tensor &tensor, int64_t axis, const Combiner &combiner) {
  AtomicRMWKind kind = getKind(&combiner, tensor.elementType);
  return {tensor.elementType, tensor.shape, nn::ScanOp::create(host, kind, getValue(tensor), axis)};
}

Tensor Builder::order(const Tensor &keys, int64_t axis, const Dim &count, bool descending) {
  Shape shape = keys.shape;
  shape[axis] = count;
  Value source = getValue(keys);
  return {host.getI64Type(), simplify(shape),
          nn::SortOp::create(host, getType(shape, host.getI64Type()), source, axis, descending,
                             isUnsigned(keys.elementType), getDynamicDims(shape))};
}

Tensor Builder::takeAlong(const Tensor &tensor, const Tensor &positions, int64_t axis) {
  return mapAll(positions, [&](Point &point) {
    SmallVector<Scalar> position = point.indices(0, tensor.getRank());
    position[axis] = convert(point[0], host.getIndexType());
    return point.extract(tensor, position);
  });
}

Tensor Builder::scatter(const Tensor &target, const Tensor &positions, const Tensor &updates,
                        int64_t axis, const Combiner *combiner) {
  Value values = getValue(updates), places = getValue(positions);
  return {target.elementType, target.shape,
          nn::ScatterOp::create(host, getKind(combiner, target.elementType), values, places,
                                getValue(target), axis)};
}

} // namespace ingot::importer
