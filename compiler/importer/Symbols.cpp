#include "compiler/importer/Symbols.h"

#include "compiler/importer/ImportError.h"
#include "dialects/Util/UtilOps.h"
#include "passes/structure/Programs.h"

#include <numeric>

using namespace mlir;

namespace ingot::importer {

using Term = Polynomial::Term;

/// Without these limits, a chain of nodes could make formulas that double with each node.
static bool isTooLarge(const Dim &value) {
  constexpr unsigned maxDepth = 6, maxTerms = 16, maxDegree = 8;
  return value.getDepth() > maxDepth || value.getTerms().size() > maxTerms ||
         llvm::any_of(value.getTerms(),
                      [](const Term &term) { return term.factors.size() > maxDegree; });
}

/// Whether a common factor of the variable terms rules out zero, as in `2 * x - 1`.
static bool isNeverZero(const Dim &value) {
  uint64_t factor = 0, constant = 0;
  for (const Term &term : value.getTerms()) {
    uint64_t magnitude = llvm::AbsoluteValue(term.coefficient);
    if (term.factors.empty())
      constant = magnitude;
    else
      factor = std::gcd(factor, magnitude);
  }
  return factor != 0 && constant % factor != 0;
}

static bool isKnownAtMost(const Dim &a, const Dim &b) { return min(a, b) == a; }

/// The other operand, if `value` is the minimum of `operand` and something.
static const Dim *matchMin(const Dim &value, function_ref<bool(const Dim &)> isOperand) {
  const Atom *atom = value.getAtom();
  if (!atom || atom->kind != Atom::Kind::Min)
    return nullptr;
  if (isOperand(atom->lhs))
    return &atom->rhs;
  return isOperand(atom->rhs) ? &atom->lhs : nullptr;
}

/// An extent that is 1 exactly when `extent` is: `min(x, 512)` gives `x`.
static Dim stripUpperLimits(Dim extent) {
  while (const Dim *rest = matchMin(extent, [](const Dim &limit) { return isLess(1, limit); }))
    extent = *rest;
  return extent;
}

Symbols::Scope::Scope(Symbols &symbols, Block *block)
    : symbols(symbols), guard(symbols.host), outerFacts(symbols.facts),
      firstAtom(symbols.pool.getLeaf(Value()).getAtom()->number) {
  symbols.host.setInsertionPointToEnd(block);
}

bool Symbols::Scope::isOuter(const Dim &value) const {
  llvm::SetVector<const Atom *> leaves;
  value.collectLeaves(leaves);
  return llvm::all_of(leaves, [&](const Atom *leaf) { return leaf->number < firstAtom; });
}

Dim Symbols::simplify(const Dim &value) {
  if (value.getConstant())
    return value;
  // Every round gives the same value, so stopping early only leaves a form less canonical.
  constexpr int maxRounds = 8;
  Dim current = value;
  for (int round = 0; round < maxRounds && !facts.replacements.empty(); ++round) {
    Dim next = current.substitute([&](const Atom &atom) {
      auto found = facts.replacements.find(&atom);
      return found == facts.replacements.end() ? std::nullopt : std::optional(found->second);
    });
    if (next == current || isTooLarge(next))
      break;
    current = std::move(next);
  }
  if (!isTooLarge(current))
    return current;
  Value computed = materializer.getValue(host, host.getLoc(), current);
  return isNonNegative(current) ? getExtent(computed) : getInteger(computed);
}

Shape Symbols::simplify(ArrayRef<Dim> values) {
  return llvm::map_to_vector<4>(values, [&](const Dim &value) { return simplify(value); });
}

Value Symbols::materialize(const Dim &value) {
  return materializer.getValue(host, host.getLoc(), simplify(value));
}

SmallVector<OpFoldResult> Symbols::getMixed(ArrayRef<Dim> values) {
  return materializer.getMixed(host, host.getLoc(), simplify(values));
}

SmallVector<Value> Symbols::getDynamicDims(ArrayRef<Dim> shape) {
  return materializer.getDynamicDims(host, host.getLoc(), simplify(shape));
}

Dim Symbols::compare(arith::CmpIPredicate predicate, const Dim &a, const Dim &b) {
  auto [entry, isNew] = facts.comparisons[predicate][a].try_emplace(b);
  if (isNew) {
    Value left = materialize(a), right = materialize(b);
    Value holds = arith::CmpIOp::create(host, predicate, left, right);
    Value one = materialize(1), zero = materialize(0);
    entry->second = pool.getLeaf(arith::SelectOp::create(host, holds, one, zero), 0, 1);
    predicates[entry->second.getAtom()] = holds;
  }
  return simplify(entry->second);
}

/// Built from the comparisons themselves where the condition is a plain formula of them.
Value Symbols::getPredicate(const Dim &condition) {
  const Atom *atom = condition.getAtom();
  if (Value holds = predicates.lookup(atom))
    return holds;
  if (Value fails = predicates.lookup((1 - condition).getAtom()))
    return host.createOrFold<arith::XOrIOp>(fails, arith::ConstantIntOp::create(host, 1, 1));
  if (atom && atom->kind == Atom::Kind::Max && isNonNegative(min(atom->lhs, atom->rhs))) {
    Value left = getPredicate(atom->lhs);
    return arith::OrIOp::create(host, left, getPredicate(atom->rhs));
  }
  Value value = materialize(condition);
  return arith::CmpIOp::create(host, arith::CmpIPredicate::ne, value, materialize(0));
}

Dim Symbols::equal(const Dim &a, const Dim &b) {
  Dim x = simplify(a), y = simplify(b);
  if (std::optional<int64_t> difference = (x - y).getConstant())
    return *difference == 0;
  if (isLess(x, y) || isLess(y, x) || isNeverZero(x - y))
    return 0;
  if (Dim::KeyOrder()(x, y))
    std::swap(x, y);
  return compare(arith::CmpIPredicate::eq, x, y);
}

Dim Symbols::getStride(const Dim &step) {
  // The least int64_t is its own negative, so its neighbour stands in for it.
  bool hasKnownSign = isAtMost(0, step) || isAtMost(step, 0);
  Dim isLeast = hasKnownSign ? 0 : equal(step, std::numeric_limits<int64_t>::min());
  return max(max(step, -(step + isLeast)), 1);
}

Dim Symbols::atMost(const Dim &a, const Dim &b) {
  Dim x = simplify(a), y = simplify(b);
  if (isKnownAtMost(x, y))
    return 1;
  if (isKnownAtMost(y, x) && equal(x, y) == 0)
    return 0;
  return compare(arith::CmpIPredicate::sle, x, y);
}

Dim Symbols::where(const Dim &condition, const Dim &ifTrue, const Dim &ifFalse) {
  Dim known = simplify(condition), x = simplify(ifTrue), y = simplify(ifFalse);
  if (known.getConstant() || x == y)
    return known == 0 ? y : x;
  Value predicate = getPredicate(known), left = materialize(x);
  Value chosen = arith::SelectOp::create(host, predicate, left, materialize(y));
  return isNonNegative(x) && isNonNegative(y) ? getExtent(chosen) : getInteger(chosen);
}

void Symbols::require(const Dim &condition, const Twine &message, ArrayRef<Dim> values) {
  Dim known = simplify(condition);
  if (known == 1)
    return;

  std::string text = message.str();
  SmallVector<Value> operands;
  for (auto [position, value] : llvm::enumerate(simplify(values))) {
    std::string placeholder = "{" + std::to_string(position) + "}";
    size_t at = text.find(placeholder);
    if (at == std::string::npos)
      continue;
    std::string shown = known == 0 ? "?" : "{" + std::to_string(operands.size()) + "}";
    if (std::optional<int64_t> constant = value.getConstant())
      shown = std::to_string(*constant);
    else
      operands.push_back(materialize(value));
    text.replace(at, placeholder.size(), shown);
  }
  if (known == 0)
    throw ImportError(text);

  util::CheckOp::create(host, getPredicate(known), escapePlaceholders(origin) + ": " + text,
                        operands);
  if (const Atom *atom = known.getAtom())
    facts.replacements[atom] = 1;
  else if (const Atom *negated = (1 - known).getAtom())
    facts.replacements[negated] = 0;
}

/// Solves for one atom, the youngest that allows it, since that is the most derived.
void Symbols::learnZero(const Dim &difference) {
  for (const Term &term : llvm::reverse(difference.getTerms())) {
    if (term.factors.size() != 1)
      continue;
    const Atom &atom = *term.factors.front();
    std::optional<Dim> solution = divideExactly(Dim(term) - difference, term.coefficient);
    if (solution && !solution->dependsOn(atom) && isNonNegative(*solution)) {
      facts.replacements[&atom] = *solution;
      return;
    }
  }
}

Dim Symbols::requireEqual(const Dim &a, const Dim &b, const Twine &message) {
  Dim x = simplify(a), y = simplify(b);
  if (x == y)
    return x;
  require(equal(x, y), message, {x, y});
  learnZero(x - y);
  return simplify(Dim::KeyOrder()(y, x) ? y : x);
}

/// If `value` is a leaf minus a constant, replaces the leaf by one with that lower bound, which
/// simplifies every formula that had to allow for less.
void Symbols::learnNonNegative(const Dim &value) {
  if (value.getConstant() || isNonNegative(value))
    return;
  Dim last(value.getTerms().back()), bound = last - value;
  const Atom *atom = last.getAtom();
  if (!atom || atom->kind != Atom::Kind::Leaf || !bound.getConstant())
    return;
  Dim bounded = pool.getLeaf(Value(), bound, atom->upper);
  materializer.remember(bounded, materialize(last));
  facts.replacements[atom] = bounded;
}

void Symbols::requireAtMost(const Dim &a, const Dim &b, const Twine &message,
                            ArrayRef<Dim> values) {
  require(atMost(a, b), message, values.empty() ? Shape{a, b} : Shape(values));
  learnNonNegative(simplify(b - a));
}

Dim Symbols::requireExtent(const Dim &value, const Twine &message) {
  requireAtMost(0, value, message, value);
  return simplify(max(simplify(value), 0));
}

Dim Symbols::requireMultiple(const Dim &value, const Dim &divisor, const Twine &message) {
  require(atMost(1, divisor), message, {value, divisor});
  Dim quotient = simplify(floorDiv(simplify(value), simplify(max(divisor, 1))));
  require(equal(quotient * divisor, value), message, {value, divisor});
  return quotient;
}

Dim Symbols::broadcast(const Dim &a, const Dim &b) {
  Dim x = simplify(a), y = simplify(b);
  if (x == y || y == 1)
    return x;
  if (x == 1)
    return y;
  if (auto found = facts.broadcasts[x].find(y); found != facts.broadcasts[x].end())
    return simplify(found->second);
  Dim result = chooseBroadcast(x, y);
  facts.broadcasts[x][y] = facts.broadcasts[y][x] = result;
  for (const Dim &operand : {x, y})
    facts.broadcasts[result][operand] = facts.broadcasts[operand][result] = result;
  return result;
}

Dim Symbols::chooseBroadcast(const Dim &a, const Dim &b) {
  const char *message = "cannot broadcast extents {0} and {1}; they must be equal, or one be 1";
  Dim aIsOne = equal(a, 1), bIsOne = equal(b, 1), same = equal(a, b);
  if (same == 1 || (aIsOne == 0 && bIsOne == 0) || stripUpperLimits(a) == stripUpperLimits(b))
    return requireEqual(a, b, message);

  // A mask that is cut to the length of some data takes that length, which keeps the data's own
  // indexing plain. That is exact unless the mask is empty and the data has one element.
  auto yields = [&](const Dim &cut, const Dim &whole) {
    const Dim *uncut = matchMin(cut, [&](const Dim &operand) { return operand == whole; });
    return uncut && (assumesNonEmpty || isLess(0, *uncut));
  };
  if (aIsOne == 0 || yields(b, a)) {
    require(max(same, bIsOne), message, {a, b});
    return a;
  }
  if (bIsOne == 0 || yields(a, b)) {
    require(max(same, aIsOne), message, {a, b});
    return b;
  }
  require(max(same, max(aIsOne, bIsOne)), message, {a, b});
  return where(aIsOne, b, a);
}

} // namespace ingot::importer
