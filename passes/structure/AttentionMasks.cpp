#include "passes/structure/AttentionMasks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot {
namespace {

/// How many values either search below visits at most.
constexpr int kBudget = 96;

class MaskCollector {
public:
  MaskCollector(const Attention &attention, ShapeAnalysis &shapes)
      : attention(attention), shapes(shapes) {}

  /// What evaluating an element in the kernel takes.
  struct Needs {
    bool positions = false;
    bool memory = false;
    /// A stored tensor that has an element for each row and key.
    bool matrix = false;
  };

  Needs visit(const Element &element) {
    if (!element.isInTensor())
      return {};
    Needs stored{false, true, spansScores(element)};
    if (--budget < 0)
      return stored;
    if (std::optional<Element> source = stepThroughView(element, shapes))
      return visit(*source);
    auto op = element.value.getDefiningOp<GenericOp>();
    if (!op || isReduction(op) || isExpensive(op) ||
        llvm::any_of(getReads(op), [&](OpOperand *read) { return read->getOwner() != op; }))
      return stored;

    Needs needs{op.hasIndexSemantics()};
    for (OpOperand *input : op.getDpsInputOperands()) {
      Needs more = visit(getRead(input, getLoopsAt(op, element.index)));
      needs = {needs.positions || more.positions, needs.memory || more.memory,
               needs.matrix || more.matrix};
    }
    if (needs.memory && (!needs.positions || needs.matrix || !stored.matrix))
      return stored;
    computed.insert(op);
    return needs;
  }

  OpSet computed;

private:
  bool spansScores(const Element &element) const {
    return element.dependsOn(attention.keyLeaf) &&
           llvm::any_of(attention.outerLoops, [&](const Attention::OuterLoop &loop) {
             return loop.shared == loop.extent && element.dependsOn(loop.leaf);
           });
  }

  const Attention &attention;
  ShapeAnalysis &shapes;
  int budget = kBudget;
};

class HorizonFinder {
public:
  HorizonFinder(const Attention &attention, ShapeAnalysis &shapes)
      : attention(attention), shapes(shapes) {}

  /// Where `score` is, or has added to it, a penalty.
  std::optional<Horizon> findPenalty(const Element &score) {
    Element x = follow(score);
    if (x.isResultOf<arith::AddFOp>()) {
      std::optional<Horizon> found = findPenalty(x.getOperand(0));
      return found ? found : findPenalty(x.getOperand(1));
    }
    if (!x.isResultOf<arith::SelectOp>())
      return std::nullopt;
    for (unsigned side : {1, 2}) {
      std::optional<double> penalty = getPenalty(x.getOperand(side));
      if (!penalty)
        continue;
      std::optional<Horizon> found = findCondition(x.getOperand(0), side == 1);
      if (!found)
        found = findPenalty(x.getOperand(3 - side));
      if (found)
        found->penalty = std::max(found->penalty, *penalty);
      return found;
    }
    return std::nullopt;
  }

private:
  Element follow(const Element &element) {
    // Out of budget, the search ends at something that it cannot open.
    return --budget < 0 ? attention.product : trace(element, shapes);
  }

  std::optional<double> getPenalty(const Element &element) {
    // Far below any score. In f16, only the lowest number will do.
    double highest = getElementTypeOrSelf(element.value).isF16() ? -65504 : -1e30;
    std::optional<double> constant = traceConstant(element, shapes);
    return constant && *constant <= highest ? constant : std::nullopt;
  }

  /// Where `condition` is sure to be `wanted`.
  std::optional<Horizon> findCondition(const Element &condition, bool wanted) {
    Element x = follow(condition);
    if (wanted ? x.isResultOf<arith::OrIOp>() : x.isResultOf<arith::AndIOp>()) {
      std::optional<Horizon> found = findCondition(x.getOperand(0), wanted);
      return found ? found : findCondition(x.getOperand(1), wanted);
    }
    if (x.isResultOf<arith::XOrIOp>() && matchPattern(follow(x.getOperand(1)).value, m_One()))
      return findCondition(x.getOperand(0), !wanted);
    // Flax keeps a mask as the floats 0 and 1.
    if (auto test = x.value.getDefiningOp<arith::CmpFOp>();
        test && test.getPredicate() == arith::CmpFPredicate::UNE &&
        traceConstant(x.getOperand(1), shapes) == 0)
      if (Element number = follow(x.getOperand(0));
          number.isResultOf<arith::UIToFPOp>() && number.getOperand(0).value.getType().isInteger(1))
        return findCondition(number.getOperand(0), wanted);
    auto compare = x.value.getDefiningOp<arith::CmpIOp>();
    std::optional<Polynomial> lhs = compare ? getPosition(x.getOperand(0)) : std::nullopt;
    std::optional<Polynomial> rhs = lhs ? getPosition(x.getOperand(1)) : std::nullopt;
    if (!rhs)
      return std::nullopt;

    // The key is hidden where this is not negative.
    Polynomial excess;
    switch (wanted ? compare.getPredicate() : arith::invertPredicate(compare.getPredicate())) {
    case arith::CmpIPredicate::sgt:
      excess = *lhs - *rhs - 1;
      break;
    case arith::CmpIPredicate::sge:
      excess = *lhs - *rhs;
      break;
    case arith::CmpIPredicate::slt:
      excess = *rhs - *lhs - 1;
      break;
    case arith::CmpIPredicate::sle:
      excess = *rhs - *lhs;
      break;
    default:
      return std::nullopt;
    }
    Polynomial end = attention.keyLeaf - excess;
    if (!neverFalls(end))
      return std::nullopt;
    return Horizon{end, -INFINITY, compare, !wanted};
  }

  /// The value of an integer that is a sum of indices. One of 32 bits must provably not wrap.
  std::optional<Polynomial> getPosition(const Element &element) {
    Element x = follow(element);
    Type type = x.value.getType();
    if (type.isIndex() || type.isInteger(64))
      return getSum(x);
    std::optional<Polynomial> sum = type.isInteger(32) ? getSum(x) : std::nullopt;
    return sum && isAtMost(INT32_MIN, *sum) && isAtMost(*sum, INT32_MAX) ? sum : std::nullopt;
  }

  std::optional<Polynomial> getSum(Element x) {
    Type type = x.value.getType();
    if (APInt constant; matchPattern(x.value, m_ConstantInt(&constant)))
      return constant.isSignedIntN(32) ? std::optional(constant.getSExtValue()) : std::nullopt;
    if (auto index = x.value.getDefiningOp<linalg::IndexOp>())
      return x.index[index.getDim()];
    if (type.isIndex() && !isa<GenericOp>(x.value.getParentBlock()->getParentOp()))
      return shapes.getValue(x.value);
    if (x.isResultOf<arith::IndexCastOp, arith::TruncIOp>())
      return getPosition(x.getOperand(0));
    if (!x.isResultOf<arith::AddIOp, arith::SubIOp, arith::MulIOp>())
      return std::nullopt;
    std::optional<Polynomial> lhs = getPosition(x.getOperand(0));
    std::optional<Polynomial> rhs = lhs ? getPosition(x.getOperand(1)) : std::nullopt;
    return rhs ? evaluateIndexOp(x.value.getDefiningOp(), *lhs, *rhs) : std::nullopt;
  }

  /// Whether `end` is a rising function of the query, which is outermost in the rows, and of no
  /// other loop.
  bool neverFalls(Polynomial end) const {
    if (!attention.outerLoops.empty()) {
      const Attention::OuterLoop &queries = attention.outerLoops.back();
      auto line = end.splitLinear(*queries.leaf.getAtom());
      if (!line || line->first.getConstant().value_or(-1) < 0)
        return false;
      end = line->second;
    }
    auto varies = [&](const Polynomial &leaf) { return end.dependsOn(*leaf.getAtom()); };
    return !varies(attention.keyLeaf) &&
           llvm::none_of(attention.outerLoops, [&](const auto &loop) { return varies(loop.leaf); });
  }

  const Attention &attention;
  ShapeAnalysis &shapes;
  int budget = kBudget;
};

} // namespace

OpSet findComputedMasks(const Attention &attention, ShapeAnalysis &shapes) {
  MaskCollector collector(attention, shapes);
  for (const Element &modifier : attention.modifiers)
    collector.visit(modifier);
  return std::move(collector.computed);
}

std::optional<Horizon> Horizon::find(const Attention &attention, ShapeAnalysis &shapes) {
  return HorizonFinder(attention, shapes).findPenalty(attention.score);
}

} // namespace ingot
