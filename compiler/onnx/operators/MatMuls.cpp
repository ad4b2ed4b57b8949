// Matrix products and determinants.
#include "compiler/onnx/operators/MatMuls.h"

#include "compiler/onnx/Operators.h"
#include "compiler/onnx/operators/Reductions.h"

#include <array>
#include <vector>

using namespace mlir;

namespace ingot::onnx {

static Dim requireSameDepth(Builder &b, const Dim &left, const Dim &right) {
  return b.requireEqual(left, right,
                        "it multiplies a matrix of {0} columns by one of {1} rows; those must be "
                        "equal");
}

/// A vector is a matrix whose row or column loop is missing.
Tensor multiplyMatrices(Builder &b, const Tensor &x, const Tensor &y) {
  int64_t xRank = std::min<int64_t>(x.getRank(), 2), yRank = std::min<int64_t>(y.getRank(), 2);
  Dim depth = requireSameDepth(b, x.shape.back(), y.shape[y.getRank() - yRank]);

  Shape extents =
      b.broadcastShapes(ArrayRef(x.shape).drop_back(xRank), ArrayRef(y.shape).drop_back(yRank));
  Access left = b.broadcastTo(x, extents, xRank), right = b.broadcastTo(y, extents, yRank);
  int64_t k = std::ssize(extents) + xRank + yRank - 2;
  right.indices.push_back(b.loop(k));
  if (xRank == 2) {
    left.indices.push_back(b.loop(std::ssize(extents)));
    extents.push_back(x.shape[x.getRank() - 2]);
  }
  if (yRank == 2) {
    right.indices.push_back(b.loop(std::ssize(extents)));
    extents.push_back(y.shape.back());
  }
  left.indices.push_back(b.loop(k));
  extents.push_back(depth);
  return b.contract(extents, k, left, right);
}

namespace {

Results importMatMul(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 1), &y = node.getInput(1, 1);
  node.requireMatchingType(1);
  return {b.cast(multiplyMatrices(b, x, y), x.elementType)};
}

Results importGemm(const Node &node, Builder &b) {
  const Tensor &x = node.getOpset() < 29 ? node.getInput(0, 2, 2) : node.getInput(0, 1);
  const Tensor &y = node.getInput(1, 2, 2);
  node.requireMatchingType(1);
  // The loops are the leading axes of `x`, then n, then k.
  int64_t last = x.getRank() - 1;
  bool transposeX = node.getInt("transA", 0) != 0 && last > 0;
  bool transposeY = node.getInt("transB", 0) != 0;
  AffineExpr n = b.loop(last), k = b.loop(last + 1);
  Access left{x, b.loops(0, last)};
  left.indices.insert(left.indices.end() - transposeX, k);
  Dim depth = requireSameDepth(b, x.shape[last - transposeX], y.shape[transposeY]);
  Shape extents = join(x.shape, y.shape[!transposeY], depth);
  extents.erase(extents.begin() + last - transposeX);
  Tensor product =
      b.contract(extents, last + 1, left, {y, transposeY ? Indices{n, k} : Indices{k, n}});

  double alpha = node.getFloat("alpha", 1), beta = node.getFloat("beta", 1);
  std::vector<Access> terms{b.identity(product)};
  if (beta == 0)
    node.ignoreInputs(2);
  else if (node.hasInput(2))
    terms.push_back(b.broadcastTo(node.getMatchingInput(2), product.shape));
  if (terms.size() == 1 && alpha == 1)
    return {b.cast(product, x.elementType)};
  return {b.generate(product.shape, terms, [&](Point &point) {
    Scalar result = point[0] * alpha;
    return convert(terms.size() == 1 ? result : result + widen(point[1]) * beta, x.elementType);
  })};
}

/// Clears the column `step` below the diagonal, after bringing its largest element onto that.
Builder::Step eliminate(Builder &b, const Dim &step, const Tensor &matrices,
                        const Tensor &product) {
  Tensor column = b.pick(matrices, 2, step);
  Tensor sizes = b.generate(column.shape, b.identity(column), [&](Point &point) {
    return where(point.index(1) < point.get(step), -1, abs(point[0]));
  });
  Tensor pivotRows = findExtreme(b, sizes, 1, Combiner::max);
  Tensor swapped = b.generate(matrices.shape, Access{pivotRows, {b.loop(0)}}, [&](Point &point) {
    Scalar row = point.index(1), here = point.get(step), there = convert(point[0], row.type);
    row = where(equal(row, here), there, where(equal(row, there), here, row));
    return point.extract(matrices, {point.index(0), row, point.index(2)});
  });
  Tensor row = b.pick(swapped, 1, step), pivots = b.pick(row, 1, step);
  Tensor cleared =
      b.generate(matrices.shape,
                 {b.identity(swapped), b.identity(b.pick(swapped, 2, step)), b.identity(pivots),
                  Access{row, {b.loop(0), b.loop(2)}}},
                 [](Point &point) {
                   return point[0] - where(equal(point[2], 0), 0, point[1] / point[2]) * point[3];
                 });
  return {{cleared, b.mapAll({product, pivots, pivotRows}, [&](Point &point) {
             Scalar stays = equal(point[2], point.get(step, point[2].type));
             return point[0] * where(stays, point[1], -point[1]);
           })}};
}

Results importDet(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 2);
  ArrayRef<Dim> batch = ArrayRef(x.shape).drop_back(2);
  Dim size = b.requireEqual(x.shape[batch.size()], x.shape.back(),
                            "its matrices have {0} rows and {1} columns, but must be square");
  Type type = getComputeType(x.elementType);
  Tensor matrices = b.reshape(b.cast(x, type), {product(batch), size, size});
  Results last = b.repeat(size, 1, {matrices, b.fill(product(batch), 1, type)},
                          [&](const Dim &step, ArrayRef<Tensor> carried) {
                            return eliminate(b, step, carried[0], carried[1]);
                          });
  return {b.reshape(b.cast(last[1], x.elementType), batch)};
}

} // namespace

ArrayRef<Operator> getMatMulOperators() {
  static constexpr auto rows = std::to_array<Operator>({
      {"MatMul", importMatMul, Operator::Numbers},
      {"Gemm", importGemm, Operator::Numbers},
      {"Det", importDet, Operator::Floats, 11},
  });
  return rows;
}

} // namespace ingot::onnx
