#include "passes/shapes/Indexing.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace ingot {

Polynomial linearize(ArrayRef<Polynomial> index, ArrayRef<Polynomial> shape) {
  Polynomial offset;
  for (auto [position, extent] : llvm::zip_equal(index, shape))
    offset = offset * extent + position;
  return offset;
}

Index delinearize(Polynomial offset, ArrayRef<Polynomial> shape) {
  Index index(shape.size());
  size_t outermost =
      llvm::find_if(shape, [](const Polynomial &extent) { return extent != 1; }) - shape.begin();
  if (outermost == shape.size())
    return index;
  for (size_t dim = shape.size() - 1; dim > outermost; --dim) {
    Polynomial outer = floorDiv(offset, shape[dim]);
    index[dim] = offset - outer * shape[dim];
    offset = outer;
  }
  index[outermost] = offset;
  return index;
}

/// The sizes of the shortest suffixes of the two shapes that provably hold as many elements.
static std::pair<size_t, size_t> findEqualSuffixes(ArrayRef<Polynomial> a, ArrayRef<Polynomial> b) {
  for (size_t left = 1; left <= a.size(); ++left) {
    Polynomial count = product(a.take_back(left));
    for (size_t right = 1; right <= b.size(); ++right)
      if (count == product(b.take_back(right)))
        return {left, right};
  }
  return {a.size(), b.size()};
}

// Going group by group keeps the dimensions that the reshape leaves alone free of divisions.
Index reshapeIndex(ArrayRef<Polynomial> index, ArrayRef<Polynomial> from, ArrayRef<Polynomial> to) {
  Index result(to.size());
  while (!from.empty() && !to.empty()) {
    auto [read, written] = findEqualSuffixes(from, to);
    Polynomial offset = linearize(index.take_back(read), from.take_back(read));
    llvm::copy(delinearize(offset, to.take_back(written)), &result[to.size() - written]);
    index = index.drop_back(read);
    from = from.drop_back(read);
    to = to.drop_back(written);
  }
  return result;
}

static Polynomial applyExpr(AffineExpr expr, ArrayRef<Polynomial> loops) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return loops[dim.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Polynomial lhs = applyExpr(binary.getLHS(), loops);
  Polynomial rhs = applyExpr(binary.getRHS(), loops);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return lhs + rhs;
  case AffineExprKind::Mul:
    return lhs * rhs;
  case AffineExprKind::Mod:
    return mod(lhs, rhs);
  case AffineExprKind::FloorDiv:
    return floorDiv(lhs, rhs);
  default:
    return ceilDiv(lhs, rhs);
  }
}

Index applyMap(AffineMap map, ArrayRef<Polynomial> loops) {
  return llvm::map_to_vector<4>(map.getResults(),
                                [&](AffineExpr expr) { return applyExpr(expr, loops); });
}

Shape select(ArrayRef<Polynomial> values, ArrayRef<int64_t> positions) {
  return llvm::map_to_vector<4>(positions, [&](int64_t position) { return values[position]; });
}

Index getAnyIndex(AtomPool &pool, ArrayRef<Polynomial> shape) {
  Index index;
  for (const Polynomial &extent : shape)
    index.push_back(extent == 1 ? 0 : pool.getIndex(Value(), extent));
  return index;
}

static std::optional<Polynomial> evaluateUnbounded(Operation *op, const Polynomial &lhs,
                                                   const Polynomial &rhs) {
  if (isa<arith::AddIOp>(op))
    return lhs + rhs;
  if (isa<arith::SubIOp>(op))
    return lhs - rhs;
  if (isa<arith::MulIOp>(op))
    return lhs * rhs;
  if (isa<arith::MinSIOp>(op))
    return min(lhs, rhs);
  if (isa<arith::MaxSIOp>(op))
    return max(lhs, rhs);

  if (!isNonNegative(rhs))
    return std::nullopt;
  if (isa<arith::FloorDivSIOp>(op))
    return floorDiv(lhs, rhs);
  if (isa<arith::CeilDivSIOp>(op))
    return ceilDiv(lhs, rhs);

  if (!isNonNegative(lhs))
    return std::nullopt;
  if (isa<arith::DivSIOp, arith::DivUIOp>(op))
    return floorDiv(lhs, rhs);
  if (isa<arith::CeilDivUIOp>(op))
    return ceilDiv(lhs, rhs);
  if (isa<arith::RemSIOp, arith::RemUIOp>(op))
    return mod(lhs, rhs);
  if (isa<arith::MinUIOp>(op))
    return min(lhs, rhs);
  if (isa<arith::MaxUIOp>(op))
    return max(lhs, rhs);
  return std::nullopt;
}

std::optional<Polynomial> evaluateIndexOp(Operation *op, const Polynomial &lhs,
                                          const Polynomial &rhs) {
  // Beyond these, a value is left opaque, so that no program can make polynomials costly.
  constexpr size_t kMostTerms = 24;
  constexpr size_t kHighestDegree = 12;
  constexpr unsigned kDeepest = 6;
  std::optional<Polynomial> result = evaluateUnbounded(op, lhs, rhs);
  auto isTooHigh = [](const Polynomial::Term &term) {
    return term.factors.size() > kHighestDegree;
  };
  if (result && (result->getTerms().size() > kMostTerms || result->getDepth() > kDeepest ||
                 llvm::any_of(result->getTerms(), isTooHigh)))
    return std::nullopt;
  return result;
}

} // namespace ingot
