// Factorisation and substitution, a row at a time, for every matrix of a batch at once.
#include "compiler/stablehlo/Handlers.h"

#include <array>
#include <limits>

using namespace mlir;

namespace ingot::stablehlo {
namespace {

/// Operand `index` in the compute type, with its last two axes swapped if it `transposes`.
Tensor getMatrices(const Op &op, Builder &b, size_t index, bool transposes) {
  const Tensor &x = op[index];
  if (x.getRank() < 2 || !x.elementType.isFloat() || isNarrow(x.elementType))
    refuse("it needs matrices of floats, but has {0} of shape {1}", x.elementType,
           describe(x.shape));
  Tensor wide = b.cast(x, getComputeType(x.elementType));
  return transposes ? b.moveAxis(wide, x.getRank() - 1, x.getRank() - 2) : wide;
}

Tensor toResult(const Op &op, Builder &b, const Tensor &x, bool transposes) {
  return b.cast(transposes ? b.moveAxis(x, x.getRank() - 1, x.getRank() - 2) : x,
                op[0].elementType);
}

Dim getOrder(Builder &b, const Tensor &a) {
  return b.requireEqual(a.shape[a.getRank() - 2], a.shape.back(),
                        "its matrices are {0} by {1}, but must be square");
}

/// Row `row` of `given`, less the sum of `weights[k] * rows[k]` over the rows `k` that are done:
/// those before it, or after it if the work `goesUp`.
Tensor eliminate(Builder &b, const Tensor &given, const Tensor &rows, const Tensor &weights,
                 const Dim &row, bool goesUp = false) {
  int64_t rank = rows.getRank(), axis = rank - 2;
  Tensor sums = b.reduce(rows.shape, getAxisRange(rank, axis, axis + 1),
                         {b.identity(rows), b.identity(weights)}, Combiner::sum, [&](Point &point) {
                           Scalar k = point.index(axis), here = point.get(row);
                           return where(goesUp ? k > here : k < here, point[0] * point[1], 0);
                         });
  return b.map({b.pick(given, axis, row), sums}, [](Scalar x, Scalar sum) { return x - sum; });
}

/// Fills a tensor of the shape of `like` with the rows that `computeRow` gives from those so far.
Tensor fillRows(Builder &b, const Tensor &like, bool goesUp,
                function_ref<Tensor(const Dim &, const Tensor &)> computeRow) {
  int64_t axis = like.getRank() - 2;
  Dim count = like.shape[axis];
  if (count == 0)
    return like;
  return b.repeat(count, 1, b.fill(like.shape, 0, like.elementType),
                  [&](const Dim &step, ArrayRef<Tensor> rows) {
                    Shape offsets(like.getRank(), 0);
                    offsets[axis] = goesUp ? count - 1 - step : step;
                    Tensor row = b.insertAxis(computeRow(offsets[axis], rows[0]), axis);
                    return Builder::Step{{b.overwrite(rows[0], row, offsets)}};
                  })[0];
}

/// Finds the upper factor. A matrix that is not positive definite gives NaNs, as in XLA.
Results importCholesky(const Op &op, Builder &b) {
  bool isLower = op.getFlag("lower");
  Tensor a = getMatrices(op, b, 0, isLower);
  getOrder(b, a);
  a = b.refine(a);
  int64_t axis = a.getRank() - 2;
  Tensor factor = fillRows(b, a, /*goesUp=*/false, [&](const Dim &row, const Tensor &rows) {
    Tensor rest = eliminate(b, a, rows, b.pick(rows, axis + 1, row), row);
    return b.mapAll({rest, b.sliceAxis(rest, axis, row, 1)}, [&](Point &point) {
      Scalar pivot = where(point[1] > 0, sqrt(point[1]), std::numeric_limits<double>::quiet_NaN());
      return where(point.index(axis) < point.get(row), 0, point[0] / pivot);
    });
  });
  // The last pivot depends on all the others.
  if (Dim order = a.shape.back(); order != 0) {
    Tensor last = b.sliceAxis(b.sliceAxis(factor, axis, order - 1, 1), axis + 1, order - 1, 1);
    factor = b.map({factor, last}, [](Scalar x, Scalar y) { return where(isNaN(y), y, x); });
  }
  return {toResult(op, b, factor, isLower)};
}

/// `x a = c` is solved as its transpose.
Results importTriangularSolve(const Op &op, Builder &b) {
  bool isRight = !op.getFlag("left_side");
  bool transposes = (op.getEnum("transpose_a", {"NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"}) !=
                     "NO_TRANSPOSE") != isRight;
  bool hasUnitDiagonal = op.getFlag("unit_diagonal");
  Tensor a = getMatrices(op, b, 0, transposes), given = getMatrices(op, b, 1, isRight);
  getOrder(b, a);
  given =
      requireLike(b, given, join(ArrayRef(a.shape).drop_back(), given.shape.back()), a.elementType);
  a = b.refine(a);
  int64_t axis = a.getRank() - 2;
  bool goesUp = op.getFlag("lower") == transposes;
  Tensor solution = fillRows(b, given, goesUp, [&](const Dim &row, const Tensor &rows) {
    Tensor weights = b.pick(a, axis, row);
    Tensor rest = eliminate(b, given, rows, weights, row, goesUp);
    if (hasUnitDiagonal)
      return rest;
    return b.map({rest, b.sliceAxis(weights, axis, row, 1)},
                 [](Scalar x, Scalar pivot) { return x / pivot; });
  });
  return {toResult(op, b, solution, isRight)};
}

} // namespace

ArrayRef<Handler> getLinearAlgebraHandlers() {
  static constexpr auto rows = std::to_array<Handler>({
      {"stablehlo.cholesky", importCholesky},
      {"stablehlo.triangular_solve", importTriangularSolve},
  });
  return rows;
}

} // namespace ingot::stablehlo
