"""Derives the math library's polynomials and constants, and writes Coefficients.h beside itself.

Needs mpmath. Run clang-format on the result.
"""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from mpmath import mp, mpf

mp.prec = 200

Function = Callable[[mpf], mpf]
Interval = tuple[mpf, mpf]

MODERATE_ANGLE = 2**17
ERF_LIMIT = 4
ERFC_CENTRE = 3
ERFC_LIMITS = (10.5, 28)


@dataclass
class Fit:
    """A polynomial to find. `weight` turns its error into the relative error of `formula`."""

    name: str
    formula: str
    target: Function
    weight: Function
    intervals: tuple[Interval, Interval]
    terms: tuple[int, int]


def remez(target: Function, weight: Function, interval: Interval, terms: int) -> list[mpf]:
    """Finds the polynomial with the least largest weighted error on a dense grid."""
    low, high = interval
    size = 60 * terms
    grid = [low + (high - low) * (1 - mp.cospi((i + 0.5) / size)) / 2 for i in range(size)]
    values, weights = [target(x) for x in grid], [weight(x) for x in grid]
    nodes = [(2 * i + 1) * size // (2 * terms + 2) for i in range(terms + 1)]
    while True:
        rows = [
            [grid[node] ** k for k in range(terms)] + [(-1) ** i / weights[node]]
            for i, node in enumerate(nodes)
        ]
        *coefficients, level = mp.lu_solve(rows, [values[node] for node in nodes])
        errors = [
            (mp.polyval(coefficients[::-1], x) - value) * scale
            for x, value, scale in zip(grid, values, weights, strict=True)
        ]
        sizes = [abs(error) for error in errors]
        if max(sizes) < 1.001 * abs(level):
            return list(coefficients)
        runs = itertools.groupby(range(size), key=[error > 0 for error in errors].__getitem__)
        nodes = [max(run, key=sizes.__getitem__) for _, run in runs]
        while len(nodes) > terms + 1:
            nodes.pop(0 if sizes[nodes[0]] < sizes[nodes[-1]] else -1)


def round_to_bits(value: mpf, bits: int) -> float:
    with mp.workprec(bits):
        return float(+value)


def split(value: mpf, widths: Iterable[int]) -> list[float]:
    """Writes `value` as a sum of floats that have these numbers of significant bits."""
    parts: list[float] = []
    for bits in widths:
        parts.append(round_to_bits(value - mp.fsum(parts), bits))
    return parts


def odd_series(name: str, function: Function, limit: mpf, terms: tuple[int, int]) -> Fit:
    return Fit(
        name.title(),
        f"{name}(x) = x + x^3 P(x^2)",
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        ((0, limit**2), (0, limit**2)),
        terms,
    )


def scaled_erfc(t: mpf) -> mpf:
    x = ERFC_CENTRE * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)


def log_series(z: mpf) -> mpf:
    return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z


def list_fits() -> list[Fit]:
    def both(low: mpf, high: mpf) -> tuple[Interval, Interval]:
        return (mpf(low), mpf(high)), (mpf(low), mpf(high))

    def erfc_interval(limit: float) -> Interval:
        return mpf(-1), mpf(limit - ERFC_CENTRE) / (limit + ERFC_CENTRE)

    # A reduction picks its multiple from a rounded product, so it can overshoot a little.
    octave = both(-0.3467, 0.3467)
    angle = mpf("0.795")
    mantissa = both(0, (3 - 2 * mp.sqrt(2)) ** 2)
    return [
        Fit(
            "Exp",
            "exp(x) = 1 + x P(x)",
            lambda x: mp.expm1(x) / x,
            lambda x: abs(x) / mp.exp(x) + 0.05,
            octave,
            (5, 11),
        ),
        Fit(
            "Expm1",
            "expm1(x) = x + x^2 P(x)",
            lambda x: (mp.expm1(x) - x) / x**2,
            lambda x: x**2 / abs(mp.expm1(x)) + 0.05,
            octave,
            (5, 11),
        ),
        Fit("Log", "2 atanh(s) = 2s + s^3 P(s^2)", log_series, lambda z: z, mantissa, (3, 7)),
        Fit(
            "LogTail",
            "2 atanh(s) = 2s + 2s^3/3 + s^5 P(s^2)",
            lambda z: (log_series(z) - mpf(2) / 3) / z,
            lambda z: z * z,
            mantissa,
            (0, 8),
        ),
        odd_series("sin", mp.sin, angle, (3, 6)),
        Fit(
            "Cos",
            "cos(x) = 1 + x^2 P(x^2)",
            lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
            lambda z: z / mp.cos(mp.sqrt(z)),
            both(0, angle**2),
            (4, 7),
        ),
        odd_series("asin", mp.asin, mpf(0.5), (5, 12)),
        odd_series("atan", mp.atan, mpf(1), (8, 20)),
        Fit(
            "LogErfc",
            "log(erfc(x)) = -x + x P(x)",
            lambda x: mp.log(mp.erfc(x)) / x + 1,
            lambda x: x * mp.erfc(x) / mp.erf(x),
            both(0, ERF_LIMIT),
            (9, 0),
        ),
        Fit(
            "ErfNearZero",
            "erf(x) = x + x P(x^2)",
            lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
            lambda z: mpf(1),
            both(0, 1),
            (0, 12),
        ),
        Fit(
            "Erfc",
            "(1 + 2x) exp(x^2) erfc(x) = P((x - kErfcCentre) / (x + kErfcCentre))",
            scaled_erfc,
            lambda t: 1 / scaled_erfc(t),
            (erfc_interval(ERFC_LIMITS[0]), erfc_interval(ERFC_LIMITS[1])),
            (10, 23),
        ),
    ]


def define_array(name: str, values: Iterable[float]) -> str:
    return f"inline constexpr double k{name}[] = {{{', '.join(map(repr, values))}}};"


def define_polynomial(fit: Fit) -> list[str]:
    lines, tables = ["", f"// {fit.formula}"], []
    for suffix, bits, interval, terms in zip(
        ("F32", "F64"), (24, 53), fit.intervals, fit.terms, strict=True
    ):
        tables.append(f"k{fit.name}{suffix}" if terms else "{}")
        if terms:
            coefficients = remez(fit.target, fit.weight, interval, terms)
            rounded = [round_to_bits(coefficient, bits) for coefficient in coefficients]
            lines.append(define_array(fit.name + suffix, rounded))
    return [*lines, f"inline constexpr Polynomial k{fit.name}{{{', '.join(tables)}}};"]


def define_constants() -> list[str]:
    with mp.workprec(1400):
        words = [int(mp.ldexp(2 / mp.pi, 64 * i)) % 2**64 for i in range(20)]
    return [
        f"inline constexpr double kModerateAngle = {MODERATE_ANGLE};",
        f"inline constexpr double kErfLimitF32 = {ERF_LIMIT};",
        f"inline constexpr double kErfcCentre = {ERFC_CENTRE};",
        f"inline constexpr double kErfcLimitF32 = {ERFC_LIMITS[0]};",
        f"inline constexpr double kErfcLimitF64 = {ERFC_LIMITS[1]};",
        "",
        "// Constants as sums. Leading parts are short, so that their multiples are exact.",
        define_array("Ln2PartsF32", split(mp.log(2), (16, 24))),
        define_array("Ln2PartsF64", split(mp.log(2), (42, 53))),
        define_array("Log10Of2PartsF32", split(mp.log10(2), (16, 24))),
        define_array("Log10Of2PartsF64", split(mp.log10(2), (42, 53))),
        define_array("HalfPiPartsF64", split(mp.pi / 2, (36, 36, 53))),
        "",
        "// These need no short parts: they go into a fused multiply-add or an exact product.",
        define_array("HalfPiPartsF32", split(mp.pi / 2, (24, 24, 24))),
        define_array("TwoThirdsParts", split(mpf(2) / 3, (53, 53))),
        "",
        "// The binary digits of 2/pi, after one word of zeros.",
        f"inline constexpr uint64_t kTwoOverPiWords[] = {{{', '.join(map(hex, words))}}};",
    ]


def main() -> None:
    lines = [
        "// Written by generate_coefficients.py.",
        "#pragma once\n",
        '#include "passes/codegen/math/Term.h"\n',
        "#include <cstdint>\n",
        "namespace ingot::mathlib {\n",
        *define_constants(),
        *(line for fit in list_fits() for line in define_polynomial(fit)),
        "\n} // namespace ingot::mathlib\n",
    ]
    Path(__file__).with_name("Coefficients.h").write_text("\n".join(lines))


if __name__ == "__main__":
    main()
