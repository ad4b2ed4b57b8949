// What an importer knows about extents and other integers that the host computes.
#pragma once

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"
#include "passes/shapes/Polynomial.h"
#include "llvm/ADT/Twine.h"

#include <map>
#include <string>

namespace ingot::importer {

using Dim = Polynomial;

/// Adds comparisons and run-time checks to polynomials. A condition is a `Dim` of 0 or 1. What a
/// check establishes is known from then on, so it is made once and equal extents get one form.
class Symbols {
  template <typename Mapped>
  using DimMap = std::map<Dim, Mapped, Dim::KeyOrder>;

  /// What holds at the point where the host builds.
  struct Facts {
    llvm::DenseMap<const Atom *, Dim> replacements;
    std::map<mlir::arith::CmpIPredicate, DimMap<DimMap<Dim>>> comparisons;
    DimMap<DimMap<Dim>> broadcasts;
  };

public:
  /// While it lives, the host builds in `block`. What is checked there is forgotten afterwards,
  /// since the block may never run.
  class Scope {
  public:
    Scope(Symbols &symbols, mlir::Block *block);
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope() { symbols.facts = std::move(outerFacts); }

    /// Whether `value` could be computed before the block.
    bool isOuter(const Dim &value) const;

  private:
    Symbols &symbols;
    mlir::OpBuilder::InsertionGuard guard;
    Facts outerFacts;
    unsigned firstAtom;
  };

  explicit Symbols(mlir::ImplicitLocOpBuilder &host) : host(host) {}

  /// The symbol for a value of index type, which an extent promises is not negative.
  Dim getInteger(mlir::Value value) { return pool.getLeaf(value); }
  Dim getExtent(mlir::Value value) { return pool.getExtent(value); }
  Dim getIndex(mlir::Value value, const Dim &extent) { return pool.getIndex(value, extent); }

  /// Rewrites by the equalities checked so far, and hides the structure of a very large formula.
  Dim simplify(const Dim &value);
  Shape simplify(llvm::ArrayRef<Dim> values);

  mlir::Value materialize(const Dim &value);
  llvm::SmallVector<mlir::OpFoldResult> getMixed(llvm::ArrayRef<Dim> values);
  llvm::SmallVector<mlir::Value> getDynamicDims(llvm::ArrayRef<Dim> shape);

  /// The condition as an i1.
  mlir::Value getPredicate(const Dim &condition);
  Dim equal(const Dim &a, const Dim &b);
  Dim atMost(const Dim &a, const Dim &b);
  Dim less(const Dim &a, const Dim &b) { return 1 - atMost(b, a); }
  Dim where(const Dim &condition, const Dim &ifTrue, const Dim &ifFalse);
  /// The magnitude of a step, and at least 1.
  Dim getStride(const Dim &step);

  /// Names the node that later checks speak of.
  void setOrigin(std::string description) { origin = std::move(description); }
  const std::string &getOrigin() const { return origin; }

  /// Refuses the model if `condition` is known to be false, and checks it at run time unless it is
  /// known to be true. `{N}` in the message stands for the N-th of `values`.
  void require(const Dim &condition, const llvm::Twine &message, llvm::ArrayRef<Dim> values = {});
  /// Returns the common value. The message calls the two `{0}` and `{1}`.
  Dim requireEqual(const Dim &a, const Dim &b, const llvm::Twine &message);
  /// The message calls the two `{0}` and `{1}`, unless it has `values` of its own.
  void requireAtMost(const Dim &a, const Dim &b, const llvm::Twine &message,
                     llvm::ArrayRef<Dim> values = {});
  /// Returns `value` in a form that is provably not negative. The message calls it `{0}`.
  Dim requireExtent(const Dim &value, const llvm::Twine &message);

  /// Returns the quotient. The message calls the two `{0}` and `{1}`.
  Dim requireMultiple(const Dim &value, const Dim &divisor, const llvm::Twine &message);

  /// The extent that two broadcast to.
  Dim broadcast(const Dim &a, const Dim &b);

  /// Where a result's extent has another formula for empty operands, whether to keep the formula
  /// for non-empty ones and check at run time that it holds. Matrix products and attention fuse
  /// only if their extents are plain symbols.
  bool assumesNonEmpty = true;

private:
  Dim compare(mlir::arith::CmpIPredicate predicate, const Dim &a, const Dim &b);
  void learnZero(const Dim &difference);
  void learnNonNegative(const Dim &value);
  Dim chooseBroadcast(const Dim &a, const Dim &b);

  mlir::ImplicitLocOpBuilder &host;
  std::string origin;
  AtomPool pool;
  Materializer materializer;
  llvm::DenseMap<const Atom *, mlir::Value> predicates;
  Facts facts;
};

} // namespace ingot::importer
