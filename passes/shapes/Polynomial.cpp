// The canonical form: sums, products, substitution and the pool of atoms.
#include "passes/shapes/Polynomial.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace ingot {

using Term = Polynomial::Term;

static bool isOlder(const Atom *a, const Atom *b) { return a->number < b->number; }

/// Compares from the youngest factor down. A loop's index is younger than all that is invariant in
/// it, so sums built in this order start with their invariant part.
static bool precedes(const Term &a, const Term &b) {
  return std::lexicographical_compare(a.factors.rbegin(), a.factors.rend(), b.factors.rbegin(),
                                      b.factors.rend(), isOlder);
}

static int64_t wrappingAdd(int64_t a, int64_t b) { return int64_t(uint64_t(a) + uint64_t(b)); }
static int64_t wrappingMultiply(int64_t a, int64_t b) { return int64_t(uint64_t(a) * uint64_t(b)); }

Polynomial::Polynomial(int64_t constant) : Polynomial(Term{{}, constant}) {}
Polynomial::Polynomial(const Atom &atom) : Polynomial(Term{{&atom}, 1}) {}
Polynomial::Polynomial(Term term) {
  if (term.coefficient == 0)
    return;
  llvm::sort(term.factors, isOlder);
  terms.push_back(std::move(term));
}

std::optional<int64_t> Polynomial::getConstant() const {
  if (terms.empty())
    return 0;
  if (terms.back().factors.empty())
    return terms.back().coefficient;
  return std::nullopt;
}

const Atom *Polynomial::getAtom() const {
  bool single = terms.size() == 1 && terms[0].coefficient == 1 && terms[0].factors.size() == 1;
  return single ? terms[0].factors[0] : nullptr;
}

bool Polynomial::dependsOn(const Atom &atom) const {
  for (const Term &term : terms)
    for (const Atom *factor : term.factors)
      if (factor == &atom || (factor->number > atom.number &&
                              (factor->lhs.dependsOn(atom) || factor->rhs.dependsOn(atom))))
        return true;
  return false;
}

void Polynomial::collectLeaves(llvm::SetVector<const Atom *> &leaves) const {
  for (const Term &term : terms) {
    for (const Atom *factor : term.factors) {
      if (factor->kind == Atom::Kind::Leaf)
        leaves.insert(factor);
      factor->lhs.collectLeaves(leaves);
      factor->rhs.collectLeaves(leaves);
    }
  }
}

unsigned Polynomial::getDepth() const {
  unsigned depth = 0;
  for (const Term &term : terms)
    for (const Atom *factor : term.factors)
      depth = std::max(depth, factor->depth);
  return depth;
}

Polynomial operator+(const Polynomial &a, const Polynomial &b) {
  Polynomial sum;
  const Term *left = a.terms.begin();
  const Term *right = b.terms.begin();
  while (left != a.terms.end() && right != b.terms.end()) {
    if (left->factors != right->factors) {
      sum.terms.push_back(precedes(*left, *right) ? *left++ : *right++);
      continue;
    }
    if (int64_t coefficient = wrappingAdd(left->coefficient, right->coefficient))
      sum.terms.push_back({left->factors, coefficient});
    ++left;
    ++right;
  }
  sum.terms.append(left, a.terms.end());
  sum.terms.append(right, b.terms.end());
  return sum;
}

Polynomial operator*(const Polynomial &a, const Polynomial &b) {
  Polynomial result;
  for (const Term &left : a.terms) {
    for (const Term &right : b.terms) {
      Term term{left.factors, wrappingMultiply(left.coefficient, right.coefficient)};
      term.factors.append(right.factors);
      result += Polynomial(std::move(term));
    }
  }
  return result;
}

bool Polynomial::KeyOrder::operator()(const Polynomial &a, const Polynomial &b) const {
  return std::ranges::lexicographical_compare(a.terms, b.terms, [](const Term &x, const Term &y) {
    return x.factors == y.factors ? x.coefficient < y.coefficient : precedes(x, y);
  });
}

static Polynomial
substituteInAtom(const Atom &atom,
                 function_ref<std::optional<Polynomial>(const Atom &)> replacement) {
  if (std::optional<Polynomial> replaced = replacement(atom))
    return *replaced;
  Polynomial lhs = atom.lhs.substitute(replacement);
  Polynomial rhs = atom.rhs.substitute(replacement);
  if (lhs == atom.lhs && rhs == atom.rhs)
    return Polynomial(atom);
  if (atom.kind == Atom::Kind::FloorDiv)
    return floorDiv(lhs, rhs);
  return atom.kind == Atom::Kind::Min ? min(lhs, rhs) : max(lhs, rhs);
}

Polynomial
Polynomial::substitute(function_ref<std::optional<Polynomial>(const Atom &)> replacement) const {
  Polynomial sum;
  for (const Term &term : terms) {
    Polynomial value = term.coefficient;
    for (const Atom *factor : term.factors)
      value *= substituteInAtom(*factor, replacement);
    sum += value;
  }
  return sum;
}

Polynomial Polynomial::substitute(const Atom &atom, const Polynomial &replacement) const {
  return substitute([&](const Atom &candidate) {
    return &candidate == &atom ? std::optional(replacement) : std::nullopt;
  });
}

std::optional<std::pair<Polynomial, Polynomial>> Polynomial::splitLinear(const Atom &atom) const {
  Polynomial slope;
  Polynomial rest;
  for (Term term : terms) {
    size_t power = llvm::count(term.factors, &atom);
    if (power > 1)
      return std::nullopt;
    llvm::erase(term.factors, &atom);
    (power == 1 ? slope : rest) += Polynomial(std::move(term));
  }
  return std::pair(slope, rest);
}

static void printAtom(raw_ostream &os, const Atom &atom) {
  if (atom.kind == Atom::Kind::Leaf) {
    os << 's' << atom.number;
    return;
  }
  if (atom.kind == Atom::Kind::FloorDiv)
    os << "floordiv";
  else
    os << (atom.kind == Atom::Kind::Min ? "min" : "max");
  os << '(' << atom.lhs << ", " << atom.rhs << ')';
}

raw_ostream &operator<<(raw_ostream &os, const Polynomial &polynomial) {
  if (polynomial == 0)
    return os << 0;
  llvm::ListSeparator plus(" + ");
  for (const Term &term : llvm::reverse(polynomial.getTerms())) {
    os << plus;
    llvm::ListSeparator times("*");
    if (term.coefficient != 1 || term.factors.empty())
      os << times << term.coefficient;
    for (const Atom *factor : term.factors)
      printAtom(os << times, *factor);
  }
  return os;
}

Polynomial AtomPool::getLeaf(Value value, std::optional<Polynomial> lower,
                             std::optional<Polynomial> upper) {
  if (value) {
    if (const Atom *atom = leaves.lookup(value))
      return Polynomial(*atom);
    if (std::optional<int64_t> constant = getConstantIntValue(value))
      return *constant;
  }
  atoms.push_back({Atom::Kind::Leaf, unsigned(atoms.size()), /*depth=*/1, this, value,
                   std::move(lower), std::move(upper)});
  if (value)
    leaves[value] = &atoms.back();
  return Polynomial(atoms.back());
}

Polynomial AtomPool::getCompound(Atom::Kind kind, const Polynomial &lhs, const Polynomial &rhs) {
  const Atom *&atom = compounds[kind][lhs][rhs];
  if (!atom) {
    atoms.push_back({kind, unsigned(atoms.size()), 1 + std::max(lhs.getDepth(), rhs.getDepth()),
                     this, Value(), std::nullopt, std::nullopt, lhs, rhs});
    atom = &atoms.back();
  }
  return Polynomial(*atom);
}

Polynomial product(ArrayRef<Polynomial> factors) {
  Polynomial result = 1;
  for (const Polynomial &factor : factors)
    result *= factor;
  return result;
}

RankedTensorType getTensorType(ArrayRef<Polynomial> shape, Type elementType) {
  auto extents = llvm::map_to_vector(shape, [](const Polynomial &extent) {
    return extent.getConstant().value_or(ShapedType::kDynamic);
  });
  return RankedTensorType::get(extents, elementType);
}

} // namespace ingot
