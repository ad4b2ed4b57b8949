#pragma once

#include "passes/codegen/math/Term.h"

namespace ingot::mathlib {

/// A number held as the unevaluated sum of two floats, which doubles the precision.
struct DoubleWord {
  Term high;
  Term low;
};

/// These two are exact unless they overflow or underflow.
DoubleWord exactSum(Term a, Term b);
DoubleWord exactProduct(Term a, Term b);

DoubleWord operator+(const DoubleWord &a, const DoubleWord &b);
DoubleWord operator*(const DoubleWord &a, const DoubleWord &b);

/// `x.high`, moved to its odd neighbour if it is even and inexact. Rounding that to a narrower
/// format gives what rounding `x` itself would.
Term roundToOdd(const DoubleWord &x);

} // namespace ingot::mathlib
