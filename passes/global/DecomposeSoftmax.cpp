#include "dialects/NN/NNOps.h"
#include "passes/global/Dialects.h"
#include "passes/global/Passes.h"
#include "passes/shapes/ShapeAnalysis.h"
#include "passes/structure/Generics.h"
#include "passes/structure/Programs.h"

using namespace mlir;

namespace ingot::global {

#define GEN_PASS_DEF_DECOMPOSESOFTMAXPASS
#include "passes/global/Passes.h.inc"

namespace {

Value decompose(nn::SoftmaxOp op, ShapeAnalysis &shapes) {
  OpBuilder builder(op, &shapes);
  Location loc = op.getLoc();
  Type stored = op.getType().getElementType();
  auto wide = cast<FloatType>(stored.getIntOrFloatBitWidth() < 32 ? builder.getF32Type() : stored);
  auto widen = [&](OpBuilder &inner, Value x) -> Value {
    return stored == wide ? x : arith::ExtFOp::create(inner, loc, wide, x);
  };

  Shape shape = shapes.getShape(op);
  Shape rowShape = shape;
  rowShape.erase(rowShape.begin() + op.getAxis());
  AffineMap full = builder.getMultiDimIdentityMap(shape.size());
  AffineMap row = full.dropResult(static_cast<int64_t>(op.getAxis()));
  Value perRow = shapes.createEmpty(builder, loc, rowShape, wide);
  auto reduce = [&](Value input, double start, BodyBuilder body) {
    Value init = createFill(builder, loc, perRow, builder.getFloatAttr(wide, start));
    return createGeneric(builder, loc, input, init, {full, row}, body);
  };

  // This maximum is the cheaper one. A NaN that it skips still reaches the sum.
  Value peak = reduce(op.getInput(), -INFINITY, [&](OpBuilder &inner, ValueRange x) -> Value {
    return arith::MaxNumFOp::create(inner, loc, widen(inner, x[0]), x[1]);
  });
  Value weights = createGeneric(
      builder, loc, {op.getInput(), peak}, shapes.createEmpty(builder, loc, shape, wide),
      {full, row, full}, [&](OpBuilder &inner, ValueRange x) -> Value {
        Value centred = arith::SubFOp::create(inner, loc, widen(inner, x[0]), x[1]);
        return math::ExpOp::create(inner, loc, centred);
      });
  Value total = reduce(weights, 0, [&](OpBuilder &inner, ValueRange x) -> Value {
    return arith::AddFOp::create(inner, loc, x[0], x[1]);
  });
  // The total is at least 1, so its reciprocal neither overflows nor loses precision.
  Value scale =
      createElementwise(builder, loc, total, perRow, [&](OpBuilder &inner, ValueRange x) -> Value {
        Value one = arith::ConstantOp::create(inner, loc, inner.getFloatAttr(wide, 1));
        return arith::DivFOp::create(inner, loc, one, x[0]);
      });
  Value empty = tensor::EmptyOp::create(builder, loc, op.getType(),
                                        shapes.materializeDynamicDims(builder, op));
  return createGeneric(builder, loc, {weights, scale}, empty, {full, row, full},
                       [&](OpBuilder &inner, ValueRange x) -> Value {
                         Value y = arith::MulFOp::create(inner, loc, x[0], x[1]);
                         return stored == wide ? y : arith::TruncFOp::create(inner, loc, stored, y);
                       });
}

struct DecomposeSoftmaxPass : impl::DecomposeSoftmaxPassBase<DecomposeSoftmaxPass> {
  void runOnOperation() override {
    for (Operation *program : getPrograms(getOperation())) {
      ShapeAnalysis shapes(program);
      program->walk([&](nn::SoftmaxOp op) { op.replaceAllUsesWith(decompose(op, shapes)); });
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace ingot::global
