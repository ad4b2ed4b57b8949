// A vocabulary in which the math library reads like its formulas.
#pragma once

#include "mlir/IR/Builders.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <concepts>
#include <cstdint>
#include <limits>

namespace ingot::mathlib {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// Where terms put their ops, and which instructions they may count on.
struct Emitter {
  mlir::ImplicitLocOpBuilder builder;
  bool hasFma = false;
  bool hasRounding = false;
};

/// A scalar or vector value whose operators emit ops. Integers are signed. A C++ number converts
/// to a literal term, which takes the type of the operand beside it.
class Term {
public:
  Term(Emitter &emitter, mlir::Value value) : emitter(&emitter), value(value) {}
  Term(double literal) : real(literal) {}
  template <std::integral T>
  Term(T literal) : real(static_cast<double>(literal)), integer(static_cast<int64_t>(literal)) {}

  bool isLiteral() const { return !value; }
  mlir::Value getValue() const { return value; }
  Emitter &getEmitter() const { return *emitter; }
  mlir::ImplicitLocOpBuilder &getBuilder() const { return emitter->builder; }

  mlir::Type getElementType() const;
  bool isFloat() const;
  bool isDouble() const { return getElementType().isF64(); }
  unsigned getWidth() const { return getElementType().getIntOrFloatBitWidth(); }
  /// The number of stored fraction bits of a float.
  int getFractionBits() const;
  int getExponentBias() const { return (1 << (getWidth() - getFractionBits() - 2)) - 1; }

  /// This term's type with another element type.
  mlir::Type getTypeWith(mlir::Type element) const;
  /// `other`, which is given this term's type if it is a literal.
  Term like(Term other) const;

  /// Emits `Op` and wraps its result.
  template <typename Op, typename... Args>
  Term emit(Args &&...args) const {
    return {*emitter, Op::create(getBuilder(), std::forward<Args>(args)...)};
  }

private:
  Emitter *emitter = nullptr;
  mlir::Value value;
  double real = 0;
  int64_t integer = 0;
};

Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
Term operator/(Term a, Term b);
Term operator-(Term a);
Term operator&(Term a, Term b);
Term operator|(Term a, Term b);
Term operator^(Term a, Term b);
Term operator<<(Term a, Term b);
Term operator>>(Term a, Term b);
Term shiftRightUnsigned(Term a, Term b);

// As in C, only `!=` holds for NaN.
Term operator==(Term a, Term b);
Term operator!=(Term a, Term b);
Term operator<(Term a, Term b);
Term operator<=(Term a, Term b);
Term operator>(Term a, Term b);
Term operator>=(Term a, Term b);
Term operator!(Term condition);
Term isNaN(Term x);
Term isFinite(Term x);

Term select(Term condition, Term a, Term b);
/// These three keep a NaN in `x`, and each bound costs one instruction.
Term atLeast(Term x, Term low);
Term atMost(Term x, Term high);
Term clamp(Term x, Term low, Term high);

Term abs(Term x);
Term copySign(Term magnitude, Term sign);
Term sqrt(Term x);
/// `a * b + c`, rounded once where the target can and twice elsewhere.
Term mulAdd(Term a, Term b, Term c);

/// Converts the value. Floats go to integers by truncation.
Term convert(Term x, mlir::Type element);
Term toDouble(Term x);
Term toInteger(Term x, unsigned width);
Term zeroExtend(Term x, unsigned width);
Term bitcast(Term x, mlir::Type element);
Term toBits(Term x);
/// The f32 or f64 with these bits.
Term fromBits(Term bits);

/// Coefficients from the constant one up, for each precision.
struct Polynomial {
  llvm::ArrayRef<double> f32;
  llvm::ArrayRef<double> f64;

  Term operator()(Term x) const;
};

using Terms = llvm::SmallVector<Term, 4>;

/// Replaces `state` by `step(state)` for as long as `condition(state)` holds in any lane. The step
/// must leave finished lanes as they are.
Terms repeatWhile(const Terms &state, llvm::function_ref<Term(const Terms &)> condition,
                  llvm::function_ref<Terms(const Terms &)> step);

/// Returns `results`, except that each lane where `condition` holds gets `compute` of that lane of
/// `x`. This is for rare cases: `compute` is emitted once, on scalars, behind a branch.
Terms patchLanes(Term condition, Term x, const Terms &results,
                 llvm::function_ref<Terms(Term)> compute);

} // namespace ingot::mathlib
