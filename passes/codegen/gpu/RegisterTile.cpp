#include "passes/codegen/gpu/RegisterTile.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace ingot::codegen {

Value add(KernelBuilder &builder, Value a, Value b) {
  if (isa<FloatType>(getElementTypeOrSelf(a)))
    return arith::AddFOp::create(builder, a, b);
  return arith::AddIOp::create(builder, a, b);
}

Value multiplyAdd(KernelBuilder &builder, Value a, Value b, Value sum) {
  if (isa<FloatType>(getElementTypeOrSelf(sum)))
    return math::FmaOp::create(builder, a, b, sum);
  return arith::AddIOp::create(builder, arith::MulIOp::create(builder, a, b), sum);
}

RegisterTile::RegisterTile(GpuExport &code, Type type, int64_t columns, int64_t rowsPerThread)
    : code(code), builder(code.builder), pieceType(VectorType::get(kPieceWidth, type)),
      rowsPerThread(rowsPerThread), down(floorDiv(code.thread, columns / kPieceWidth)),
      across(mod(code.thread, columns / kPieceWidth)) {}

Values RegisterTile::getZeros() { return Values(rowsPerThread, builder.getZero(pieceType)); }

Value RegisterTile::load(const Slab &slab, const Polynomial &k, const Polynomial &vector,
                         int64_t width) {
  return code.inVector(vector, width, [&](const Polynomial &position) -> Values {
    return {builder.load({slab.buffer, k * slab.stride + position}, pieceType.getElementType())};
  })[0];
}

Values RegisterTile::multiply(const Slab &lhs, const Slab &rhs, int64_t depth, ValueRange sums) {
  // Enough steps for the loads of one to overlap the arithmetic of another.
  constexpr int64_t kUnrolled = 4;
  return builder.loop(0, depth / kUnrolled, sums, [&](const Polynomial &group, ValueRange before) {
    Values after(before);
    for (int64_t step = 0; step < kUnrolled; ++step) {
      Polynomial k = group * kUnrolled + step;
      Value left = load(lhs, k, down, rowsPerThread);
      Value right = load(rhs, k, across, kPieceWidth);
      for (int64_t row = 0; row < rowsPerThread; ++row) {
        Value factor = vector::BroadcastOp::create(builder, pieceType, code.getLane(left, row));
        after[row] = multiplyAdd(builder, factor, right, after[row]);
      }
    }
    return after;
  });
}

void RegisterTile::forEachPiece(
    ValueRange sums, function_ref<void(const Polynomial &, const Polynomial &, Value)> body) {
  // Registers cannot be indexed, so the rows take turns in the first. The body, which may be long,
  // is then emitted once.
  builder.loop(0, rowsPerThread, sums, [&](const Polynomial &row, ValueRange waiting) {
    body(down * rowsPerThread + row, across, waiting.front());
    Values next(waiting.drop_front());
    next.push_back(waiting.back());
    return next;
  });
}

} // namespace ingot::codegen
