#include "passes/structure/Softmax.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "passes/structure/Generics.h"

#include <cmath>

using namespace mlir;
using linalg::GenericOp;

namespace ingot {
namespace {

class Matcher {
public:
  Matcher(const Polynomial &position, const Polynomial &count, ShapeAnalysis &shapes, OpSet &ops)
      : position(position), count(count), shapes(shapes), ops(ops) {}

  std::optional<Softmax> match(const Element &weight) {
    Element quotient = follow(weight);
    bool zeroesNaNs = isNaNGuard(quotient);
    std::optional<Element> guardedMaximum = findMaskedRowGuard(quotient);
    if (zeroesNaNs || guardedMaximum)
      quotient = follow(quotient, 2);
    std::optional<std::pair<Element, Element>> fraction = splitFraction(quotient);
    if (!fraction)
      return std::nullopt;
    auto [power, total] = *fraction;
    if (!power.isResultOf<math::ExpOp>() || !reduces<arith::AddFOp>(total, 0, power))
      return std::nullopt;

    Element centred = follow(power, 0);
    if (!centred.isResultOf<arith::SubFOp>() ||
        !reduces<arith::MaxNumFOp, arith::MaximumFOp>(follow(centred, 1), -INFINITY,
                                                      follow(centred, 0)))
      return std::nullopt;
    if (guardedMaximum &&
        !reduces<arith::MaximumFOp>(*guardedMaximum, -INFINITY, follow(centred, 0)))
      return std::nullopt;
    std::optional<Element> score = centred.getOperand(0);
    while (score && !score->isInTensor())
      score = stepBack(*score, shapes);
    return score ? std::optional(Softmax{*score, zeroesNaNs, guardedMaximum.has_value()})
                 : std::nullopt;
  }

private:
  Element follow(const Element &element) { return trace(element, shapes, &ops); }
  Element follow(const Element &element, unsigned operand) {
    return follow(element.getOperand(operand));
  }

  /// `isnan(x) ? 0 : x`
  bool isNaNGuard(const Element &choice) {
    if (!choice.isResultOf<arith::SelectOp>() || traceConstant(choice.getOperand(1), shapes) != 0)
      return false;
    Element test = follow(choice, 0);
    Element kept = follow(choice, 2);
    if (test.isResultOf<math::IsNaNOp>())
      return follow(test, 0) == kept;
    auto compare = test.value.getDefiningOp<arith::CmpFOp>();
    return compare &&
           llvm::is_contained({arith::CmpFPredicate::UNO, arith::CmpFPredicate::UNE},
                              compare.getPredicate()) &&
           follow(test, 0) == kept && follow(test, 1) == kept;
  }

  /// The `maximum` of `maximum == -inf ? 0 : x`.
  std::optional<Element> findMaskedRowGuard(const Element &choice) {
    if (!choice.isResultOf<arith::SelectOp>() || traceConstant(choice.getOperand(1), shapes) != 0)
      return std::nullopt;
    Element test = follow(choice, 0);
    auto compare = test.value.getDefiningOp<arith::CmpFOp>();
    if (!compare || compare.getPredicate() != arith::CmpFPredicate::OEQ ||
        traceConstant(test.getOperand(1), shapes) != -INFINITY)
      return std::nullopt;
    return follow(test, 0);
  }

  /// The `(a, b)` of `a / b` or `a * (1 / b)`.
  std::optional<std::pair<Element, Element>> splitFraction(const Element &quotient) {
    if (quotient.isResultOf<arith::DivFOp>())
      return std::pair(follow(quotient, 0), follow(quotient, 1));
    if (!quotient.isResultOf<arith::MulFOp>())
      return std::nullopt;
    for (unsigned side : {0, 1}) {
      Element factor = follow(quotient, side);
      if (factor.isResultOf<arith::DivFOp>() && traceConstant(factor.getOperand(0), shapes) == 1)
        return std::pair(follow(quotient, 1 - side), follow(factor, 1));
    }
    return std::nullopt;
  }

  /// Whether `total` combines `start` with `term` at every position.
  template <typename... Combiners>
  bool reduces(const Element &total, double start, const Element &term) {
    auto op = total.value.getDefiningOp<GenericOp>();
    Operation *combiner = op && isReduction(op) ? getCombiner(op) : nullptr;
    if (!isa_and_nonnull<Combiners...>(combiner) || total.dependsOn(position))
      return false;
    Index loops = getLoopsAt(op, total.index);
    Shape extents = shapes.getLoopExtents(op);
    Loops reduced = getReductionLoops(op);
    llvm::erase_if(reduced, [&](int64_t loop) { return extents[loop] == 1; });
    if (reduced.size() != 1 || extents[reduced[0]] != count ||
        traceConstant(getRead(op.getDpsInitOperand(0), loops), shapes) != start)
      return false;
    loops[reduced[0]] = position;
    ops.insert(op);
    bool accumulatorFirst = combiner->getOperand(0) == op.getBody()->getArguments().back();
    return follow({combiner->getOperand(accumulatorFirst ? 1 : 0), loops}) == term;
  }

  const Polynomial &position;
  const Polynomial &count;
  ShapeAnalysis &shapes;
  OpSet &ops;
};

} // namespace

std::optional<Softmax> Softmax::match(const Element &weight, const Polynomial &position,
                                      const Polynomial &count, ShapeAnalysis &shapes, OpSet &ops) {
  return Matcher(position, count, shapes, ops).match(weight);
}

} // namespace ingot
