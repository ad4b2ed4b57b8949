#include "passes/stream/SizeAnalysis.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <cmath>

using namespace mlir;

namespace ingot::stream {

constexpr double typicalExtent = 128;
// Beyond these a product stays opaque, so that sums of many coefficients cannot overflow.
constexpr int64_t maxCoefficient = int64_t{1} << 44;
constexpr size_t maxFactors = 8;

static double evaluate(Operation *op, double a, double b) {
  return TypeSwitch<Operation *, double>(op)
      .Case([&](arith::MulIOp) { return a * b; })
      .Case([&](arith::AddIOp) { return a + b; })
      .Case([&](arith::SubIOp) { return a - b; })
      .Case<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp, arith::CeilDivSIOp,
            arith::CeilDivUIOp>([&](auto) { return b == 0 ? a : std::ceil(a / b); })
      .Case<arith::ShRSIOp, arith::ShRUIOp>([&](auto) { return std::ceil(a / std::exp2(b)); })
      .Case<arith::MinSIOp, arith::MinUIOp>([&](auto) { return std::min(a, b); })
      .Case<arith::MaxSIOp, arith::MaxUIOp, arith::SelectOp>([&](auto) { return std::max(a, b); })
      .Default(typicalExtent);
}

SizeAnalysis::SizeAnalysis(Operation *function) {
  function->walk([&](Operation *op) {
    if (op->getNumResults() != 1 || op->getNumOperands() < 2 ||
        !op->getResult(0).getType().isIndex())
      return;
    Value result = op->getResult(0);
    ValueRange operands = op->getOperands().take_back(2);
    double value = evaluate(op, estimate(operands[0]), estimate(operands[1]));
    estimates[result] = std::isfinite(value) ? std::clamp(value, -1e18, 1e18) : typicalExtent;

    if (!isa<arith::MulIOp>(op))
      return;
    Monomial product = factorize(operands[0]);
    Monomial other = factorize(operands[1]);
    if (llvm::MulOverflow(product.coefficient, other.coefficient, product.coefficient) ||
        product.coefficient > maxCoefficient ||
        product.factors.size() + other.factors.size() > maxFactors)
      return;
    product.factors.append(other.factors);
    llvm::sort(product.factors);
    monomials[result] = std::move(product);
  });
}

Monomial SizeAnalysis::factorize(Value size) {
  std::optional<int64_t> constant = getConstantIntValue(size);
  if (constant && *constant >= 0 && *constant <= maxCoefficient)
    return {*constant, {}};
  auto [entry, isNew] = monomials.try_emplace(size);
  if (isNew) {
    entry->second.factors.push_back(factors.size());
    factors.push_back(size);
  }
  return entry->second;
}

double SizeAnalysis::estimate(Value size) const {
  if (std::optional<int64_t> constant = getConstantIntValue(size))
    return static_cast<double>(*constant);
  return estimates.lookup_or(size, typicalExtent);
}

} // namespace ingot::stream
