// Constants, and ops that rearrange all of a tensor's elements.
#include "compiler/stablehlo/Handlers.h"
#include "compiler/stablehlo/Translator.h"
#include "compiler/stablehlo/ops/Conversions.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/DialectResourceBlobManager.h"

#include <array>

using namespace mlir;

namespace ingot::stablehlo {
namespace {

DenseElementsAttr toStorageType(DenseElementsAttr value) {
  Type type = value.getElementType(), stored = getStorageType(type);
  unsigned width = stored.getIntOrFloatBitWidth();
  if (type.getIntOrFloatBitWidth() == width)
    return value.bitcast(stored);
  if (type.isFloat())
    return value.mapValues(stored,
                           [&](const APFloat &x) { return x.bitcastToAPInt().zext(width); });
  return value.mapValues(
      stored, [&](const APInt &x) { return isUnsigned(type) ? x.zext(width) : x.sext(width); });
}

Results importConstant(const Op &op, Builder &b) {
  Type type = op.getElementType();
  Shape shape = op.getShape();
  auto value = dyn_cast_or_null<ElementsAttr>(op.find("value"));
  if (!value || value.getType() != op.getOperation().getResult(0).getType())
    refuse("its value must be a tensor of its result's type");
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value)) {
    auto stored = DenseResourceElementsAttr::get(b.getType(shape, type), resource.getRawHandle());
    return {{type, shape, arith::ConstantOp::create(b.host, stored)}};
  }
  auto dense = dyn_cast<DenseIntOrFPElementsAttr>(value);
  if (!dense)
    refuse("its value must be dense");
  if (!dense.isSplat() || dense.empty())
    return {b.getConstant(type, toStorageType(dense))};
  Tensor number = b.getConstant(
      type, toStorageType(dense.resizeSplat(dense.getType().clone(ArrayRef<int64_t>()))));
  return {op.translator.broadcast({number, {}}, shape)};
}

/// Each op with a result of any shape has a dynamic form, whose last operand gives that shape.
Shape getResultShape(const Op &op) {
  if (!op.isDynamicForm())
    return op.getShape();
  return op.readExtents(std::max<size_t>(op.getOperandCount(), 1) - 1, op.getRank());
}

Results importIota(const Op &op, Builder &b) {
  Shape shape = getResultShape(op);
  int64_t axis = op.getAxis("iota_dimension", std::ssize(shape));
  return {b.generate(shape, {}, [&](Point &point) {
    return convertExactly(point.index(axis), op.getElementType());
  })};
}

Results importBroadcastInDim(const Op &op, Builder &b) {
  Shape shape = getResultShape(op);
  Access source{op[0], {}};
  Ints axes = op.getInts("broadcast_dimensions", op[0].getRank());
  toAxes({axes}, std::ssize(shape));
  for (auto [extent, axis] : llvm::zip_equal(source.tensor.shape, axes)) {
    bool stretches = b.simplify(extent) == 1 && shape[axis] != 1;
    source.indices.push_back(stretches ? b.host.getAffineConstantExpr(0) : b.loop(axis));
    if (!stretches)
      shape[axis] = extent =
          b.requireEqual(extent, shape[axis], "it cannot broadcast an extent of {0} to {1}");
  }
  return {op.translator.broadcast(source, shape)};
}

Results importBroadcast(const Op &op, Builder &b) {
  Shape leading = toShape(op.getInts("broadcast_sizes"));
  for (const Dim &extent : leading)
    b.requireExtent(extent, "it is given the negative extent {0}");
  Shape shape = join(leading, op[0].shape);
  return {op.translator.broadcast({op[0], b.loops(std::ssize(leading), std::ssize(shape))}, shape)};
}

Results importReshape(const Op &op, Builder &b) {
  Shape shape = getResultShape(op);
  b.requireEqual(product(op[0].shape), product(shape), "it turns {0} elements into {1}");
  if (Access source = op.translator.read(op[0]); source.indices.empty())
    return {op.translator.broadcast(source, shape)};
  return {b.reshape(op[0], shape)};
}

Results importTranspose(const Op &op, Builder &b) {
  Ints permutation = op.getInts("permutation", op[0].getRank());
  toAxes({permutation}, op[0].getRank());
  return {b.transpose(op[0], permutation)};
}

Results importReverse(const Op &op, Builder &b) {
  const Tensor &x = op[0];
  Shape offsets(x.getRank(), 0), steps(x.getRank(), 1);
  for (int64_t axis : op.getAxes("dimensions", x.getRank())) {
    offsets[axis] = x.shape[axis] - 1;
    steps[axis] = -1;
  }
  return {b.slice(x, offsets, x.shape, steps)};
}

Results importConcatenate(const Op &op, Builder &b) {
  int64_t axis = op.getAxis("dimension", op[0].getRank());
  std::vector<Tensor> parts;
  for (const Tensor &part : op.getOperands()) {
    Shape shape = op[0].shape;
    if (axis < part.getRank())
      shape[axis] = part.shape[axis];
    parts.push_back(requireLike(b, part, shape, op[0].elementType));
  }
  return {b.concat(parts, axis)};
}

Results importDimensionSize(const Op &op, Builder &b) {
  Dim extent = op[0].shape[op.getAxis("dimension", op[0].getRank())];
  b.requireAtMost(extent, INT32_MAX, "an extent is {0}, but JAX counts only up to {1}");
  return {b.getKnown(b.host.getI32Type(), {}, {extent})};
}

Results importEmpty(const Op &op, Builder &b) {
  return {b.fill(op.getOperandCount() == 0 ? op.getShape() : op.readExtents(0, op.getRank()), 0,
                 op.getElementType())};
}

Results importIdentity(const Op &op, Builder &) { return Results(op.getOperands()); }

/// A sharding, layout or placement says where a value is stored, and does not change the value.
Results importAnnotation(const Op &op, Builder &) {
  op.find(op.getName() == "sdy.sharding_constraint" ? "sharding" : "backend_config");
  return {op[0]};
}

} // namespace

ArrayRef<Handler> getMovementHandlers() {
  static constexpr auto rows = std::to_array<Handler>({
      {"stablehlo.constant", importConstant},
      {"chlo.constant", importConstant},
      {"stablehlo.iota", importIota},
      {"stablehlo.dynamic_iota", importIota},
      {"stablehlo.broadcast", importBroadcast},
      {"stablehlo.broadcast_in_dim", importBroadcastInDim},
      {"stablehlo.dynamic_broadcast_in_dim", importBroadcastInDim},
      {"stablehlo.reshape", importReshape},
      {"stablehlo.dynamic_reshape", importReshape},
      {"stablehlo.transpose", importTranspose},
      {"stablehlo.reverse", importReverse},
      {"stablehlo.concatenate", importConcatenate},
      {"stablehlo.get_dimension_size", importDimensionSize},
      {"@AllocateBuffer", importEmpty},
      {"stablehlo.optimization_barrier", importIdentity},
      // --shape puts this between an argument and its users.
      {"tensor.cast", importIdentity},
      {"sdy.sharding_constraint", importAnnotation},
      {"@Sharding", importAnnotation},
      {"@LayoutConstraint", importAnnotation},
      {"@annotate_device_placement", importAnnotation},
  });
  return rows;
}

} // namespace ingot::stablehlo
