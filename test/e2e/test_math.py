"""Holds the math library to the bounds in docs/numerics.md, with and without FMA and rounding."""

import functools
import itertools
import re
import zlib
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from harness import ROOT, compile_model, run_module

SAMPLES = 40_000
TYPES = {"f32": np.float32, "f64": np.float64}
Wide = np.longdouble

# x87's 64-bit significand leaves the oracle under a thousandth of an f64 ulp off.
ORACLE_ERROR = 0.001
pytestmark = pytest.mark.skipif(np.finfo(Wide).nmant < 63, reason="needs a wide long double")


def read_bounds():
    """The table in the docs is the specification."""
    bounds = {}
    for line in (ROOT / "docs" / "numerics.md").read_text().splitlines():
        if row := re.fullmatch(r"\| (`.*`) \| ([\d.]+) \| ([\d.]+) \|", line):
            for name in re.findall(r"`(\w+)`", row[1]):
                bounds[name] = {"f32": float(row[2]), "f64": float(row[3])}
    return bounds


def from_mpmath(function):
    def one(x):
        if np.isnan(x) or x == 0 == function(0):
            return x
        with mpmath.workprec(80):
            return Wide(mpmath.nstr(function(float(np.clip(x, -30, 30))), 24))

    return np.vectorize(one, otypes=[Wide])


def round_half_away(x):
    return np.copysign(np.trunc(np.abs(x)) + (np.abs(x - np.trunc(x)) >= 0.5), x)


# Each function's oracle, and the ranges in which its samples are dense.
FUNCTIONS = {
    "exp": (np.exp, [(-1, 1), (-105, 90), (-746, 710)]),
    "exp2": (np.exp2, [(-1, 1), (-151, 129), (-1076, 1025)]),
    "expm1": (np.expm1, [(-1, 1), (-105, 90), (700, 710)]),
    "log": (np.log, [(0.5, 2), (0, 100)]),
    "log2": (np.log2, [(0.5, 2), (0, 100)]),
    "log10": (np.log10, [(0.5, 2), (0, 100)]),
    "log1p": (np.log1p, [(-1, 1), (0, 100)]),
    "sin": (np.sin, [(-7, 7), (-3e5, 3e5)]),
    "cos": (np.cos, [(-7, 7), (-3e5, 3e5)]),
    "tan": (np.tan, [(-7, 7), (-3e5, 3e5)]),
    "asin": (np.arcsin, [(-1, 1)]),
    "acos": (np.arccos, [(-1, 1)]),
    "atan": (np.arctan, [(-4, 4)]),
    "sinh": (np.sinh, [(-2, 2), (-90, 90), (700, 711)]),
    "cosh": (np.cosh, [(-2, 2), (-90, 90), (700, 711)]),
    "tanh": (np.tanh, [(-1, 1), (-25, 25)]),
    "asinh": (np.arcsinh, [(-4, 4)]),
    "acosh": (np.arccosh, [(1, 1.1), (0, 10)]),
    "atanh": (np.arctanh, [(-1, 1)]),
    "erf": (from_mpmath(mpmath.erf), [(-1, 1), (-7, 7)]),
    "erfc": (from_mpmath(mpmath.erfc), [(-3, 3), (0, 11), (0, 28)]),
    "cbrt": (np.cbrt, [(-10, 10)]),
    "sqrt": (np.sqrt, [(0, 10)]),
    "rsqrt": (lambda x: 1 / np.sqrt(x), [(0, 10)]),
    "floor": (np.floor, [(-9, 9), (-2e7, 2e7)]),
    "ceil": (np.ceil, [(-9, 9), (-2e7, 2e7)]),
    "trunc": (np.trunc, [(-9, 9), (-2e7, 2e7)]),
    "round": (round_half_away, [(-9, 9), (-2e7, 2e7)]),
    "roundeven": (np.rint, [(-9, 9), (-2e7, 2e7)]),
    "powf": (np.power, [(0, 2), (0, 150)]),
    "atan2": (np.arctan2, [(-4, 4)]),
    "remf": (np.fmod, [(-100, 100)]),
}
BINARY = {"powf", "atan2", "remf"}
CONSTANT_EXPONENTS = [1.0, 2.0, 3.0, -1.0, 0.5, -0.5, 2.5]


class Elementwise:
    """Compiles `body`, which makes %r from %a, %b and %c, and applies it to arrays."""

    def __init__(self, folder, target, body, operands, result):
        tensors = [f"tensor<?x{name}>" for name in operands]
        output = f"tensor<?x{result}>"
        arguments = ", ".join(f"%in{i}: {tensor}" for i, tensor in enumerate(tensors))
        values = ", ".join(f"%in{i}" for i in range(len(tensors)))
        scalars = ", ".join(f"%{v}: {name}" for v, name in zip("abc", operands, strict=False))
        source = f"""
func.func @main({arguments}) -> {output} {{
  %zero = arith.constant 0 : index
  %n = tensor.dim %in0, %zero : {tensors[0]}
  %empty = tensor.empty(%n) : {output}
  %out = linalg.generic {{
      indexing_maps = [{", ".join(["affine_map<(i) -> (i)>"] * (len(tensors) + 1))}],
      iterator_types = ["parallel"]}}
      ins({values} : {", ".join(tensors)}) outs(%empty : {output}) {{
  ^bb0({scalars}, %unused: {result}):
    {body}
    linalg.yield %r : {result}
  }} -> {output}
  return %out : {output}
}}"""
        self.module = compile_model(source, folder, target=target)

    def __call__(self, *arrays):
        return run_module(self.module, arrays)[0]


@pytest.fixture(params=["host", "x86-64", "gfx942"])
def build(request, tmp_path):
    with np.errstate(all="ignore"):
        yield functools.partial(Elementwise, tmp_path, request.param)


def special_values(dtype):
    info = np.finfo(dtype)
    values = [0, 0.5, 1, 1.5, 2, 2.5, 3, 2**info.nmant + 1, np.inf, np.nan]
    values += [info.smallest_subnormal, info.tiny, info.max]
    values += [np.nextafter(dtype(x), dtype(y)) for x, y in [(0.5, 0), (1, 0), (1, 2)]]
    return np.concatenate([np.array(values, dtype), -np.array(values, dtype)])


def random_bits(rng, dtype, count):
    values = np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)
    return np.where(np.isnan(values), dtype(np.nan), values)


def hard_angles(dtype):
    """The floats nearest to multiples of pi/2, and each format's nearest of all."""
    quarter_turn = 2 * np.arctan(Wide(1))
    worst = [np.ldexp(16367173.0, 72), np.ldexp(6381956970095103.0, 797)]
    return np.concatenate([np.arange(1, 100_000) * quarter_turn, worst]).astype(dtype)


@functools.cache
def make_case(name, type_name):
    oracle, ranges = FUNCTIONS[name]
    dtype = TYPES[type_name]
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    count = SAMPLES // 40 if name.startswith("erf") else SAMPLES

    def sample():
        parts = [rng.uniform(*span, count).astype(dtype) for span in ranges]
        parts.append((rng.uniform(-1, 1, count) * 2.0 ** rng.integers(-30, 4, count)).astype(dtype))
        return np.concatenate([*parts, random_bits(rng, dtype, count)])

    special = itertools.product(special_values(dtype), repeat=2 if name in BINARY else 1)
    inputs = [np.concatenate([column, sample()]) for column in np.array(list(special)).T]
    if name in ("sin", "cos", "tan"):
        inputs = [np.concatenate([inputs[0], hard_angles(dtype)])]
    if name == "powf":
        # Results near the ends of the range magnify the logarithm's error the most.
        base = rng.uniform(0.5, 2, count).astype(dtype)
        exponent = rng.uniform(-1, 1, count) * np.finfo(dtype).maxexp / np.log2(base)
        extra = [np.concatenate([base, -base]), np.concatenate([exponent, np.rint(exponent)])]
        inputs = [np.concatenate(pair).astype(dtype) for pair in zip(inputs, extra, strict=True)]
    return inputs, oracle(*(x.astype(Wide) for x in inputs))


def assert_within(bound, got, want, inputs):
    """NaN and the signs must be right. Infinity counts as the number after the largest."""
    info = np.finfo(got.dtype)
    top = np.ldexp(Wide(1), info.maxexp)
    exact, actual = np.clip(want, -top, top), np.clip(got.astype(Wide), -top, top)
    exponent = np.frexp(np.maximum(np.abs(exact), info.tiny))[1]
    error = np.abs(actual - exact) / np.ldexp(Wide(1), exponent - 1 - info.nmant)
    error[np.signbit(got) != np.signbit(want)] = np.inf
    error[(np.isinf(want) | (want == 0)) & (got != want)] = np.inf
    error[np.isnan(got) | np.isnan(want)] = np.inf
    error[np.isnan(got) & np.isnan(want)] = 0
    at = np.argmax(error)
    print(f"largest error: {error[at]:.2f} ulp")
    message = f"{[x[at] for x in inputs]} gave {got[at]!r}, not {want[at]!r}"
    assert error[at] <= bound + ORACLE_ERROR, message


@pytest.mark.parametrize("type_name", TYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_error_bound(build, name, type_name):
    inputs, want = make_case(name, type_name)
    op = "arith.remf" if name == "remf" else f"math.{name}"
    body = f"%r = {op} {'%a, %b' if name in BINARY else '%a'} : {type_name}"
    got = build(body, [type_name] * len(inputs), type_name)(*inputs)
    assert_within(read_bounds()[name][type_name], got, want, inputs)


@pytest.mark.parametrize("exponent", CONSTANT_EXPONENTS)
def test_constant_exponent(build, exponent):
    (x,), _ = make_case("cbrt", "f32")
    body = f"%e = arith.constant {exponent} : f32\n%r = math.powf %a, %e : f32"
    want = np.power(x.astype(Wide), np.full(len(x), exponent, Wide))
    assert_within(read_bounds()["powf"]["f32"], build(body, ["f32"], "f32")(x), want, [x])


@pytest.mark.parametrize("type_name", TYPES)
def test_integer_exponent(build, type_name):
    bases = [*special_values(TYPES[type_name]), 0.9, -1.1]
    exponents = [*range(-9, 10), 101, 2**24 + 1, 2**31 - 1, -(2**31)]
    x, n = np.array(list(itertools.product(bases, exponents))).T
    x, n = x.astype(TYPES[type_name]), n.astype(np.int32)
    power = build(f"%r = math.fpowi %a, %b : {type_name}, i32", [type_name, "i32"], type_name)
    want = np.power(x.astype(Wide), n.astype(Wide))
    assert_within(read_bounds()["fpowi"][type_name], power(x, n), want, [x, n])


def test_integer_power(build):
    pairs = list(itertools.product(range(-5, 6), [*range(-3, 40), 2**31 - 1, -(2**31)]))
    want = [pow(x, abs(n), 2**32) if n >= 0 or abs(x) == 1 else 0 for x, n in pairs]
    got = build("%r = math.ipowi %a, %b : i32", ["i32"] * 2, "i32")(*np.int32(pairs).T.copy())
    np.testing.assert_array_equal(got.view(np.uint32), want)


@pytest.mark.parametrize("type_name", TYPES)
def test_fma_rounds_once(build, type_name):
    dtype = TYPES[type_name]
    a, b, noise = np.random.default_rng(0).uniform(-2, 2, (3, 2000)).astype(dtype)
    c = np.where(noise < 0, -(a * b), noise)
    got = build(f"%r = math.fma %a, %b, %c : {type_name}", [type_name] * 3, type_name)(a, b, c)
    for *operands, result in zip(a, b, c, got, strict=True):
        x, y, z = (Fraction(float(value)) for value in operands)
        spacing = Fraction(float(np.spacing(abs(result))))
        assert 2 * abs(Fraction(float(result)) - (x * y + z)) <= spacing


def assert_same_floats(got, want):
    np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(*(np.signbit(x[~np.isnan(want)]) for x in (got, want)))


def every_narrow_float(narrow):
    bits = np.arange(2**16, dtype=np.uint16)
    if narrow == "f16":
        return bits.view(np.int16), bits.view(np.float16).astype(np.float32)
    return bits.view(np.int16), (bits.astype(np.uint32) << 16).view(np.float32)


@pytest.mark.parametrize("narrow", ["f16", "bf16"])
def test_narrow_floats_extend_exactly(build, narrow):
    bits, values = every_narrow_float(narrow)
    body = f"%x = arith.bitcast %a : i16 to {narrow}\n%r = arith.extf %x : {narrow} to f32"
    assert_same_floats(build(body, ["i16"], "f32")(bits), values)


@pytest.mark.parametrize("type_name", TYPES)
@pytest.mark.parametrize("narrow", ["f16", "bf16"])
def test_narrow_floats_round_to_nearest_even(build, narrow, type_name):
    _, values = every_narrow_float(narrow)
    finite = values[: np.argmax(values == np.inf)].astype(np.float64)
    steps = np.append(finite, 2 * finite[-1] - finite[-2])
    ties = ((steps[:-1] + steps[1:]) / 2).astype(TYPES[type_name])
    below = np.arange(len(ties))
    huge = np.array([np.finfo(ties.dtype).max, np.inf, np.nan], ties.dtype)
    x = np.concatenate([np.nextafter(ties, 0), ties, np.nextafter(ties, np.inf), huge])
    codes = np.concatenate([below, below + below % 2, below + 1, len(ties) + np.array([0, 0, 1])])

    body = f"%x = arith.truncf %a : {type_name} to {narrow}\n"
    body += f"%r = arith.bitcast %x : {narrow} to i16"
    got = build(body, [type_name], "i16")(np.concatenate([x, -x])).view(np.uint16)
    assert_same_floats(values[got], np.concatenate([values[codes], -values[codes]]))


def test_half_arithmetic_rounds_after_each_operation(build):
    a, b = (random_bits(np.random.default_rng(seed), np.float16, SAMPLES) for seed in (1, 2))
    body = """%half = arith.constant 0.5 : f16
    %p = arith.mulf %a, %b : f16
    %s = arith.addf %p, %half : f16
    %less = arith.cmpf olt, %s, %b : f16
    %r = arith.select %less, %s, %half : f16"""
    s = a * b + np.float16(0.5)
    assert_same_floats(build(body, ["f16"] * 2, "f16")(a, b), np.where(s < b, s, np.float16(0.5)))
