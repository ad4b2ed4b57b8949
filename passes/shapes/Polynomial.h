// Symbolic 64-bit integers in a canonical form, so that equal extents and indices compare equal.
#pragma once

#include "mlir/IR/Builders.h"
#include "mlir/IR/Value.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVector.h"

#include <compare>
#include <deque>
#include <map>
#include <optional>
#include <tuple>

namespace ingot {

struct Atom;
class AtomPool;

/// A sum of products of atoms, with integer coefficients. Arithmetic wraps, as it does at run time.
class Polynomial {
public:
  struct Term {
    /// Ordered by age. Empty for the constant term.
    llvm::SmallVector<const Atom *, 2> factors;
    int64_t coefficient = 0;
    bool operator==(const Term &) const = default;
  };

  Polynomial(int64_t constant = 0); // NOLINT(google-explicit-constructor): formulas read better.
  explicit Polynomial(const Atom &atom);
  explicit Polynomial(Term term);

  /// Ordered by their youngest atom, the constant term first.
  llvm::ArrayRef<Term> getTerms() const { return terms; }
  std::optional<int64_t> getConstant() const;
  /// The atom that this polynomial is exactly, or null.
  const Atom *getAtom() const;
  /// Whether `atom` occurs at any depth.
  bool dependsOn(const Atom &atom) const;
  /// Adds the leaves that occur at any depth.
  void collectLeaves(llvm::SetVector<const Atom *> &leaves) const;
  /// How deeply atoms nest. Every recursion over a polynomial is bounded by it.
  unsigned getDepth() const;

  /// Replaces each atom for which `replacement` gives a value, at any depth, and simplifies.
  Polynomial
  substitute(llvm::function_ref<std::optional<Polynomial>(const Atom &)> replacement) const;
  Polynomial substitute(const Atom &atom, const Polynomial &replacement) const;

  /// The `(a, b)` for which this is `a * atom + b`, unless it has a higher power of `atom`.
  /// Atoms that hold `atom` inside them are not opened.
  std::optional<std::pair<Polynomial, Polynomial>> splitLinear(const Atom &atom) const;

  friend Polynomial operator+(const Polynomial &a, const Polynomial &b);
  friend Polynomial operator*(const Polynomial &a, const Polynomial &b);
  friend Polynomial operator-(const Polynomial &a) { return a * -1; }
  friend Polynomial operator-(const Polynomial &a, const Polynomial &b) { return a + -b; }
  Polynomial &operator+=(const Polynomial &other) { return *this = *this + other; }
  Polynomial &operator-=(const Polynomial &other) { return *this = *this - other; }
  Polynomial &operator*=(const Polynomial &other) { return *this = *this * other; }

  /// Equality of form, which proves equality of value. Unequal forms may still have equal values.
  bool operator==(const Polynomial &) const = default;
  /// An arbitrary but repeatable order, for use as a key. It does not compare values.
  struct KeyOrder {
    bool operator()(const Polynomial &a, const Polynomial &b) const;
  };

private:
  llvm::SmallVector<Term, 2> terms;
};

llvm::raw_ostream &operator<<(llvm::raw_ostream &os, const Polynomial &polynomial);

using Shape = llvm::SmallVector<Polynomial, 4>;

/// What a polynomial cannot look into.
struct Atom {
  enum class Kind : uint8_t { Leaf, FloorDiv, Min, Max };

  Kind kind;
  /// Atoms refer only to older ones, whose numbers are lower.
  unsigned number;
  unsigned depth;
  AtomPool *pool;
  /// A leaf's value, of index type. It is null for a leaf that is never materialised.
  mlir::Value value;
  /// A leaf's inclusive bounds.
  std::optional<Polynomial> lower, upper;
  /// The operands of the other kinds.
  Polynomial lhs, rhs;
};

/// Owns atoms, and must outlive the polynomials made of them. Polynomials from two pools do not
/// mix.
class AtomPool {
public:
  AtomPool() = default;
  AtomPool(const AtomPool &) = delete;
  AtomPool &operator=(const AtomPool &) = delete;

  /// The leaf for `value`, with the bounds given when it was first asked for, or its constant.
  /// A null value makes a new leaf each time.
  Polynomial getLeaf(mlir::Value value, std::optional<Polynomial> lower = std::nullopt,
                     std::optional<Polynomial> upper = std::nullopt);
  /// The leaf for a value that is never negative.
  Polynomial getExtent(mlir::Value value) { return getLeaf(value, 0); }
  /// The leaf for a value in `[0, extent)`.
  Polynomial getIndex(mlir::Value value, const Polynomial &extent) {
    return getLeaf(value, 0, extent - 1);
  }

  /// The compound atom with exactly these operands. `floorDiv`, `min` and `max` simplify first.
  Polynomial getCompound(Atom::Kind kind, const Polynomial &lhs, const Polynomial &rhs);

private:
  template <typename Mapped>
  using PolynomialMap = std::map<Polynomial, Mapped, Polynomial::KeyOrder>;

  std::deque<Atom> atoms;
  llvm::DenseMap<mlir::Value, const Atom *> leaves;
  std::map<Atom::Kind, PolynomialMap<PolynomialMap<const Atom *>>> compounds;
};

/// Division that rounds down. The divisor must not be negative; by zero, the result is unspecified.
Polynomial floorDiv(const Polynomial &dividend, const Polynomial &divisor);
Polynomial ceilDiv(const Polynomial &dividend, const Polynomial &divisor);
/// Spelled `a - b * floorDiv(a, b)`, so that splitting an index and joining it again cancels.
Polynomial mod(const Polynomial &dividend, const Polynomial &divisor);
/// The quotient, if the divisor divides the dividend as a polynomial.
std::optional<Polynomial> divideExactly(const Polynomial &dividend, const Polynomial &divisor);
Polynomial min(const Polynomial &a, const Polynomial &b);
Polynomial max(const Polynomial &a, const Polynomial &b);
Polynomial product(llvm::ArrayRef<Polynomial> factors);

/// Whether the bounds of the leaves prove the claim. False means only that they do not.
bool isNonNegative(const Polynomial &value);
inline bool isAtMost(const Polynomial &a, const Polynomial &b) { return isNonNegative(b - a); }
inline bool isLess(const Polynomial &a, const Polynomial &b) { return isNonNegative(b - a - 1); }

/// Emits `arith` ops that compute polynomials, and reuses those that dominate the insertion point.
/// It must not outlive the ops that it made.
class Materializer {
public:
  Materializer() = default;
  /// Dividing by zero is harmless on the host, but may trap in a kernel.
  explicit Materializer(bool divisionTraps) : divisionTraps(divisionTraps) {}

  mlir::Value getValue(mlir::OpBuilder &builder, mlir::Location loc, const Polynomial &value);
  /// An attribute for a constant, as builders with mixed static and dynamic operands take.
  mlir::OpFoldResult getMixed(mlir::OpBuilder &builder, mlir::Location loc,
                              const Polynomial &value);
  llvm::SmallVector<mlir::OpFoldResult> getMixed(mlir::OpBuilder &builder, mlir::Location loc,
                                                 llvm::ArrayRef<Polynomial> values);
  /// The values of the extents that are not constants.
  llvm::SmallVector<mlir::Value> getDynamicDims(mlir::OpBuilder &builder, mlir::Location loc,
                                                llvm::ArrayRef<Polynomial> shape);
  /// Records that `value` already holds `polynomial`.
  void remember(const Polynomial &polynomial, mlir::Value value);

private:
  mlir::Value emit(mlir::OpBuilder &builder, mlir::Location loc, const Polynomial &value);
  mlir::Value emit(mlir::OpBuilder &builder, mlir::Location loc, const Atom &atom);

  std::map<Polynomial, mlir::Value, Polynomial::KeyOrder> known;
  bool divisionTraps = false;
};

/// Whether `value` dominates the builder's insertion point, in structured control flow.
bool isVisibleAt(mlir::Value value, mlir::OpBuilder &builder);

/// The tensor type that is static wherever `shape` is constant.
mlir::RankedTensorType getTensorType(llvm::ArrayRef<Polynomial> shape, mlir::Type elementType);

} // namespace ingot
