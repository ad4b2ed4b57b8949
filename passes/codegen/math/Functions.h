// The functions of the math library, on f32 and f64. Each behaves like its namesake in <math.h>.
#pragma once

#include "passes/codegen/math/DoubleWord.h"
#include "passes/codegen/math/Term.h"

namespace ingot::mathlib {

// Exponential.cpp
Term exp(Term x);
Term exp2(Term x);
/// `exp(x) / 2^shift` where `x` is not positive, to within a few ulp of its value at 0. It gives no
/// subnormal power of two.
Term decay(Term x, int shift);
Term expm1(Term x);
Term sinh(Term x);
Term cosh(Term x);
Term tanh(Term x);
Term erf(Term x);
Term erfc(Term x);
/// `factor * exp(x)` for a factor of moderate size, which underflows only in its last rounding.
Term scaledExp(Term factor, const DoubleWord &x);

// Logarithm.cpp
Term log(Term x);
Term log2(Term x);
Term log10(Term x);
Term log1p(Term x);
Term asinh(Term x);
Term acosh(Term x);
Term atanh(Term x);
/// The logarithm of a positive, finite f64, to about 64 bits.
DoubleWord preciseLog(Term x);

// Power.cpp
Term pow(Term x, Term y);
/// `pow`, by a shorter formula for the common exponents.
Term powConstant(Term x, double y);
/// A float to an integer power.
Term powi(Term x, Term n);
/// An integer to an integer power, wrapping. A negative power truncates, and is 0 for a base of 0.
Term ipow(Term x, Term n);
Term cbrt(Term x);
Term rsqrt(Term x);

// Trigonometric.cpp
Term sin(Term x);
Term cos(Term x);
Term tan(Term x);
Term asin(Term x);
Term acos(Term x);
Term atan(Term x);
Term atan2(Term y, Term x);

// Exact.cpp
Term roundEven(Term x);
Term round(Term x);
Term floor(Term x);
Term ceil(Term x);
Term trunc(Term x);
Term fma(Term a, Term b, Term c);
Term fmod(Term x, Term y);

} // namespace ingot::mathlib
