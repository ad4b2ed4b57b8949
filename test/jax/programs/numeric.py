"""jax.numpy and jax.scipy."""

import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
from jax.scipy import special

from programs.inputs import SPECIAL, extremes, flags, integers, normal, pairs, uniform, wide


def each(*functions):
    return lambda *arguments: [function(*arguments) for function in functions]


def convert_to(*dtypes):
    return lambda x: [x.astype(dtype) for dtype in dtypes]


def through(*dtypes):
    return lambda x: [x.astype(dtype).astype(jnp.float32) for dtype in dtypes]


ARITHMETIC = each(jnp.add, jnp.subtract, jnp.multiply, jnp.minimum, jnp.maximum)
DIVISION = each(jnp.floor_divide, jnp.remainder, jnp.fmod)
COMPARISONS = each(jnp.equal, jnp.not_equal, jnp.less, jnp.less_equal, jnp.greater)
EXTREMES = each(jnp.argmax, jnp.argmin, lambda x: x.argmax(0), lambda x: x.argmin(-1))
FAR = np.append(SPECIAL, np.float32([127.9, -128.9, 255.5, 7e4, 2**31, -(2**31), 5e9, -3e38]))
FOR_BYTES = np.append(SPECIAL, np.float32([0.3, 17, 19, 447, 460, 480, 6e4, 7e4, 0.002, 1e-5]))
SQUARE = normal(6, 6)
DEFINITE = SQUARE @ SQUARE.T + 6 * np.eye(6, dtype=np.float32)
TABLE, MASK, CODES = normal(30, 20), flags(30, 20), integers(0, 2**32, 300, dtype=np.uint32)

PROGRAMS = {
    "identity": (lambda x, unused, y: (y, x), normal(3), normal(2), integers(0, 9, 4)),
    "constants": (lambda: (jnp.ones((40, 9)), TABLE + jnp.zeros(20), jnp.asarray(CODES) + 1),),
    "constant_mask": (lambda x: jnp.where(MASK, x, 0), normal(30, 20)),
    "arithmetic": (ARITHMETIC, *pairs(SPECIAL)),
    "arithmetic_int8": (ARITHMETIC, *pairs(extremes(np.int8))),
    "arithmetic_uint32": (ARITHMETIC, *pairs(extremes(np.uint32))),
    "arithmetic_bool": (each(jnp.add, jnp.multiply, jnp.maximum, jnp.less), *pairs([False, True])),
    "arithmetic_half": (ARITHMETIC, *pairs(SPECIAL.astype(np.float16))),
    "arithmetic_bfloat16": (ARITHMETIC, *pairs(SPECIAL.astype(jnp.bfloat16))),
    "arithmetic_wide": (wide(each(jnp.divide, jnp.hypot)), *pairs(normal(9, dtype=np.float64))),
    "broadcasting": (lambda x, y, z: x * y + z, normal(4, 1, 50), normal(3, 1), normal()),
    "division": (DIVISION, uniform(-9, 9, 40), uniform(1, 3, 40)),
    "division_int32": (DIVISION, *pairs(extremes(np.int32))),
    "comparisons": (COMPARISONS, *pairs(SPECIAL)),
    "comparisons_uint8": (COMPARISONS, *pairs(extremes(np.uint8))),
    "rounding": (each(jnp.floor, jnp.ceil, jnp.rint, jnp.trunc, jnp.sign, jnp.abs), SPECIAL),
    "classes": (each(jnp.isnan, jnp.isinf, jnp.isfinite, jnp.signbit, jnp.nan_to_num), SPECIAL),
    "exponentials": (each(jnp.exp, jnp.exp2, jnp.expm1, jnp.log, jnp.log1p, jnp.log2), SPECIAL),
    "roots": (each(jnp.sqrt, jnp.cbrt, jnp.square, jnp.reciprocal), SPECIAL),
    "trigonometry": (each(jnp.sin, jnp.cos, jnp.tan, jnp.asin, jnp.acos, jnp.atan), SPECIAL),
    "hyperbolas": (each(jnp.sinh, jnp.cosh, jnp.tanh, jnp.asinh, jnp.acosh, jnp.atanh), SPECIAL),
    "two_arguments": (each(jnp.atan2, jnp.power, jnp.logaddexp, jnp.copysign), *pairs(SPECIAL)),
    "integer_power": (lambda x, n: (x**3, x**n), integers(-5, 5, 20), integers(0, 6, 20)),
    "error_functions": (each(special.erf, special.erfc, special.erfinv), uniform(-1, 1, 99)),
    "gamma": (each(special.gammaln, special.digamma), uniform(0.1, 20, 50)),
    "bessel": (each(special.i0e, special.i1e), normal(50)),
    "incomplete_gamma": (special.gammainc, uniform(0.5, 4, 9), uniform(0.1, 6, 9)),
    "to_integers": (convert_to(bool, np.int8, np.uint8, np.int16, np.int32, np.uint32), FAR),
    "to_wide_integers": (wide(convert_to(np.int64, np.uint64, np.float64)), FAR),
    "from_unsigned": (convert_to(bool, np.int8, np.int32, np.float32), extremes(np.uint32)),
    "halves": (convert_to(np.float16, jnp.bfloat16), FAR),
    "byte_floats": (through(jnp.float8_e4m3fn, jnp.float8_e5m2, jnp.float8_e4m3fnuz), FOR_BYTES),
    "powers_of_two": (through(jnp.float8_e8m0fnu), FOR_BYTES),
    "nibbles": (through(jnp.int4, jnp.uint4), integers(-20, 20, 40)),
    "sums": (each(jnp.sum, lambda x: x.sum((0, 2)), lambda x: x.prod(1)), normal(4, 5, 33)),
    "maxima": (each(jnp.max, lambda x: x.min(1), lambda x: x.max(0, initial=1)), normal(7, 40)),
    "moments": (each(jnp.mean, lambda x: x.var(1), lambda x: x.std(0)), normal(9, 70)),
    "half_sum": (lambda x: x.sum(1), normal(3, 3000, dtype=np.float16)),
    "truth": (each(jnp.all, lambda x: x.any(1), jnp.count_nonzero), flags(9, 3)),
    "skipping_nan": (each(jnp.nansum, jnp.nanmax, jnp.max), np.float32([1, np.nan, 3])),
    "empty": (lambda x: (x.sum(0), x + 1, x.T @ x), normal(0, 3)),
    "argmax": (EXTREMES, integers(0, 4, 6, 50).astype(np.float32)),
    "argmax_special": (EXTREMES, np.float32([[1, np.nan, np.nan], [-np.inf] * 3, [np.inf] * 3])),
    "argmax_integers": (EXTREMES, integers(0, 255, 6, 50, dtype=np.uint8)),
    "cumulative": (each(jnp.cumsum, lambda x: x.cumsum(0), lambda x: x.cumprod(1)), normal(5, 19)),
    "order_statistics": (each(jnp.median, lambda x: jnp.quantile(x, 0.3, 1)), normal(4, 11)),
    "matmul": (jnp.matmul, normal(17, 33), normal(33, 20)),
    "matmul_batched": (jnp.matmul, normal(2, 1, 5, 8), normal(3, 8, 6)),
    "matmul_bfloat16": (jnp.matmul, *(normal(16, 16, dtype=jnp.bfloat16) for _ in range(2))),
    "matmul_integers": (jnp.matmul, integers(-9, 9, 5, 7), integers(-9, 9, 7, 6)),
    "matmul_bool": (jnp.matmul, flags(5, 3), flags(3, 6)),
    "vectors": (each(jnp.dot, jnp.outer, jnp.convolve), normal(21), normal(21)),
    "einsum": (lambda x, y: jnp.einsum("abc,dcb->da", x, y), normal(3, 4, 5), normal(6, 5, 4)),
    "triangles": (each(jnp.tril, jnp.triu, jnp.diag, jnp.trace, jnp.linalg.norm), SQUARE),
    "ranges": (lambda x: (jnp.arange(200) * x, jnp.linspace(0, x, 7), jnp.eye(4)), normal()),
    "interpolation": (lambda x, y: jnp.interp(x, jnp.arange(9.0), y), uniform(0, 9, 9), normal(9)),
    "cholesky": (jnp.linalg.cholesky, np.stack([DEFINITE, -DEFINITE])),
    "solve": (jnp.linalg.solve, DEFINITE, normal(6, 2)),
    "cho_solve": (lambda a, b: jax.scipy.linalg.solve(a, b, assume_a="pos"), DEFINITE, normal(6)),
}
