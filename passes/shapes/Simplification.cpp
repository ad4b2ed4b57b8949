// Division, minimum and maximum of polynomials, and the proofs that simplify them.
#include "passes/shapes/Polynomial.h"

#include <cmath>
#include <numeric>

using namespace mlir;

namespace ingot {

using Term = Polynomial::Term;

namespace {

/// Models write "to the end" as a constant near the limits of int64_t. No extent comes close.
constexpr int64_t kBeyondAnyExtent = int64_t(1) << 61;

bool isHuge(int64_t value) { return value >= kBeyondAnyExtent || value <= -kBeyondAnyExtent; }

/// Coefficients wrap around, and a proof must not rest on one that has.
bool canMultiply(const Polynomial &a, const Polynomial &b) {
  auto measure = [](const Polynomial &value) {
    double total = 0;
    for (const Term &term : value.getTerms())
      total += std::abs(static_cast<double>(term.coefficient));
    return total;
  };
  return measure(a) * measure(b) < static_cast<double>(kBeyondAnyExtent);
}

/// Proves that a polynomial is not negative by replacing its youngest atom with a bound, until a
/// constant is left.
class Prover {
public:
  bool isNonNegative(const Polynomial &value) {
    if (std::optional<int64_t> constant = value.getConstant())
      return *constant >= 0;
    if (--budget < 0 ||
        llvm::any_of(value.getTerms(), [](const Term &term) { return isHuge(term.coefficient); }))
      return false;
    if (llvm::all_of(value.getTerms(), isPlainlyNonNegative))
      return true;

    const Atom &atom = *value.getTerms().back().factors.back();
    auto linear = value.splitLinear(atom);
    if (!linear)
      return false;
    auto [slope, rest] = *linear;
    if (isNonNegative(slope))
      return holdsAtBound(atom, slope, rest, /*lower=*/true);
    return isNonNegative(-slope) && holdsAtBound(atom, slope, rest, /*lower=*/false);
  }

private:
  static bool isPlainlyNonNegative(const Term &term) {
    return term.coefficient > 0 && llvm::all_of(term.factors, [](const Atom *factor) {
             return factor->lower && factor->lower->getConstant().value_or(-1) >= 0;
           });
  }

  /// Whether `slope * atom + rest` is not negative at the atom's lower or upper bound.
  bool holdsAtBound(const Atom &atom, const Polynomial &slope, const Polynomial &rest, bool lower) {
    auto holdsAt = [&](const Polynomial &bound) {
      return canMultiply(slope, bound) && isNonNegative(slope * bound + rest);
    };
    if (atom.kind == Atom::Kind::Leaf) {
      const std::optional<Polynomial> &bound = lower ? atom.lower : atom.upper;
      return bound && holdsAt(*bound);
    }
    if (atom.kind != Atom::Kind::FloorDiv) {
      bool needsBoth = (atom.kind == Atom::Kind::Min) == lower;
      return needsBoth ? holdsAt(atom.lhs) && holdsAt(atom.rhs)
                       : holdsAt(atom.lhs) || holdsAt(atom.rhs);
    }

    // divisor * atom lies in [dividend - divisor + 1, dividend].
    const Polynomial &divisor = atom.rhs;
    Polynomial scaledBound = lower ? atom.lhs - divisor + 1 : atom.lhs;
    if (lower && isNonNegative(atom.lhs) && isNonNegative(rest))
      return true;
    if (!canMultiply(slope, scaledBound) || !canMultiply(divisor, rest))
      return false;
    if (std::optional<Polynomial> multiple = divideExactly(slope, divisor))
      if (isNonNegative(*multiple * scaledBound + rest))
        return true;
    // An integer is not negative if its multiple exceeds minus the multiplier.
    return isNonNegative(slope * scaledBound + divisor * rest + divisor - 1);
  }

  int budget = 96;
};

AtomPool &getPool(const Polynomial &a, const Polynomial &b) {
  return *(a.getConstant() ? b : a).getTerms().back().factors.front()->pool;
}

std::optional<Term> divideTerm(Term dividend, const Term &divisor) {
  if (isHuge(dividend.coefficient) || dividend.coefficient % divisor.coefficient != 0)
    return std::nullopt;
  dividend.coefficient /= divisor.coefficient;
  for (const Atom *factor : divisor.factors) {
    auto *found = llvm::find(dividend.factors, factor);
    if (found == dividend.factors.end())
      return std::nullopt;
    dividend.factors.erase(found);
  }
  return dividend;
}

/// The `(quotient, remainder)` of long division. It ends because term order survives
/// multiplication.
std::pair<Polynomial, Polynomial> divide(Polynomial dividend, const Polynomial &divisor) {
  Polynomial quotient;
  Polynomial remainder;
  while (dividend != 0) {
    Term leading = dividend.getTerms().back();
    if (std::optional<Term> part = divideTerm(leading, divisor.getTerms().back())) {
      quotient += Polynomial(*part);
      dividend -= Polynomial(*part) * divisor;
    } else {
      remainder += Polynomial(leading);
      dividend -= Polynomial(leading);
    }
  }
  return {quotient, remainder};
}

bool isRemainder(const Polynomial &value, const Polynomial &divisor) {
  return isNonNegative(value) && isLess(value, divisor);
}

/// `(g * a + r) / (g * d)` is `a / d` when `r` is in `[0, g)`. This is what shows that the lanes of
/// an aligned vector stay together when a dimension is split.
std::optional<Polynomial> cancelCommonFactor(const Polynomial &dividend,
                                             const Polynomial &divisor) {
  if (divisor.getTerms().size() != 1)
    return std::nullopt;
  const Term &whole = divisor.getTerms().front();
  for (const Term &term : dividend.getTerms()) {
    if (isHuge(term.coefficient) || isHuge(whole.coefficient))
      continue;
    Term common{{}, std::gcd(term.coefficient, whole.coefficient)};
    std::ranges::set_intersection(
        term.factors, whole.factors, std::back_inserter(common.factors),
        [](const Atom *a, const Atom *b) { return a->number < b->number; });
    Polynomial factor(std::move(common));
    if (factor == 1 || !isNonNegative(factor))
      continue;
    auto [quotient, remainder] = divide(dividend, factor);
    if (remainder == 0 || isRemainder(remainder, factor))
      return floorDiv(quotient, divide(divisor, factor).first);
  }
  return std::nullopt;
}

/// Whether a product with `value` is safe from overflow. Extents and indices are limited by memory,
/// but a leaf with no bounds, such as a slice's step, may be any number that a caller gives.
bool isModest(const Polynomial &value) {
  constexpr int64_t kLargest = int64_t(1) << 30;
  auto isSmall = [](const Term &term) {
    return -kLargest < term.coefficient && term.coefficient < kLargest;
  };
  llvm::SetVector<const Atom *> leaves;
  value.collectLeaves(leaves);
  return llvm::all_of(value.getTerms(), isSmall) &&
         llvm::all_of(leaves, [](const Atom *leaf) { return leaf->lower.has_value(); });
}

/// `(a / b + c) / d` is `(a + b * c) / (b * d)`.
std::optional<Polynomial> mergeDivisions(const Polynomial &dividend, const Polynomial &divisor) {
  const Term &last = dividend.getTerms().back();
  if (last.coefficient != 1 || last.factors.size() != 1)
    return std::nullopt;
  const Atom &inner = *last.factors.front();
  Polynomial rest = dividend - Polynomial(last);
  if (inner.kind != Atom::Kind::FloorDiv || !rest.getConstant() || !isModest(rest) ||
      !isModest(inner.rhs) || !isModest(divisor))
    return std::nullopt;
  return floorDiv(inner.lhs + inner.rhs * rest, inner.rhs * divisor);
}

Polynomial getExtreme(Atom::Kind kind, const Polynomial &a, const Polynomial &b) {
  auto isSmaller = [](const Polynomial &x, const Polynomial &y) {
    std::optional<int64_t> left = x.getConstant();
    std::optional<int64_t> right = y.getConstant();
    if (left && right)
      return *left <= *right;
    if (left && isHuge(*left))
      return *left < 0;
    return right && isHuge(*right) ? *right > 0 : isAtMost(x, y);
  };
  if (isSmaller(a, b))
    return kind == Atom::Kind::Min ? a : b;
  if (isSmaller(b, a))
    return kind == Atom::Kind::Min ? b : a;
  bool swap = Polynomial::KeyOrder()(a, b);
  return getPool(a, b).getCompound(kind, swap ? b : a, swap ? a : b);
}

} // namespace

bool isNonNegative(const Polynomial &value) { return Prover().isNonNegative(value); }

std::optional<Polynomial> divideExactly(const Polynomial &dividend, const Polynomial &divisor) {
  if (divisor == 0)
    return std::nullopt;
  auto [quotient, remainder] = divide(dividend, divisor);
  return remainder == 0 ? std::optional(quotient) : std::nullopt;
}

Polynomial floorDiv(const Polynomial &dividend, const Polynomial &divisor) {
  std::optional<int64_t> constant = divisor.getConstant();
  if (constant && *constant <= 0)
    return 0;
  if (constant == 1)
    return dividend;
  if (std::optional<int64_t> known = dividend.getConstant(); known && constant)
    return llvm::divideFloorSigned(*known, *constant);

  auto [quotient, remainder] = divide(dividend, divisor);
  if (constant && !isHuge(*constant) && remainder != 0 &&
      remainder.getTerms().front().factors.empty()) {
    int64_t whole = llvm::divideFloorSigned(remainder.getTerms().front().coefficient, *constant);
    quotient += whole;
    remainder -= Polynomial(whole) * *constant;
  }
  if (remainder == 0 || isRemainder(remainder, divisor))
    return quotient;
  if (std::optional<Polynomial> reduced = cancelCommonFactor(remainder, divisor))
    return quotient + *reduced;
  if (std::optional<Polynomial> merged = mergeDivisions(remainder, divisor))
    return quotient + *merged;
  return quotient +
         getPool(remainder, divisor).getCompound(Atom::Kind::FloorDiv, remainder, divisor);
}

Polynomial ceilDiv(const Polynomial &dividend, const Polynomial &divisor) {
  if (std::optional<Polynomial> exact = divideExactly(dividend, divisor))
    return *exact;
  // Adding a huge divisor first would wrap.
  if (isHuge(divisor.getConstant().value_or(0)))
    return floorDiv(dividend - 1, divisor) + 1;
  return floorDiv(dividend + divisor - 1, divisor);
}

Polynomial mod(const Polynomial &dividend, const Polynomial &divisor) {
  return dividend - divisor * floorDiv(dividend, divisor);
}

Polynomial min(const Polynomial &a, const Polynomial &b) {
  return getExtreme(Atom::Kind::Min, a, b);
}

Polynomial max(const Polynomial &a, const Polynomial &b) {
  return getExtreme(Atom::Kind::Max, a, b);
}

} // namespace ingot
