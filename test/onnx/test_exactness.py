"""Results at the limits of a type, against exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest
from onnx import TensorProto

from graphs import Graph
from harness import call, check_model, compile_model, input_flags, run_module
from reference import run_specification

HALF = Fraction(1, 2)
ROUNDINGS = {
    "round_prefer_floor": lambda x: math.ceil(x - HALF),
    "round_prefer_ceil": lambda x: math.floor(x + HALF),
    "floor": math.floor,
    "ceil": math.ceil,
}
COORDINATES = {
    "half_pixel": lambda index, old, new: (index + HALF) * old / new - HALF,
    "asymmetric": lambda index, old, new: Fraction(index * old, new),
    "align_corners": lambda index, old, new: Fraction(index * (old - 1), new - 1),
}


@pytest.mark.parametrize("mode", COORDINATES)
def test_nearest_resize_at_ties(mode, g, variant):
    expected = []
    for old, new in [(26, 7), (20, 6), (14, 18), (2, 7), (600, 222)]:
        ramp = g.input(np.arange(old, dtype=np.float32), f"n{old}")
        for name, rounding in ROUNDINGS.items():
            g("Resize", ramp, "", "", [new], coordinate_transformation_mode=mode, nearest_mode=name)
            indices = [rounding(COORDINATES[mode](index, old, new)) for index in range(new)]
            expected.append(np.float32(indices).clip(0, old - 1))
    check_model(g.model(), g.arrays, expected, target=variant[0], tolerance=0)


def test_nearest_resize_by_a_rounded_scale(g, check):
    for old, new in [(26, 7), (20, 6), (10, 6)]:
        ramp = g.input(np.arange(old, dtype=np.float32), f"n{old}")
        for name in ROUNDINGS:
            g("Resize", ramp, "", [new / old], nearest_mode=name)
    check()


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_integer_resize_rounds_and_saturates(dtype, target, tmp_path):
    g = Graph()
    g.oracle = run_specification
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    rows = [[101] * 8, [high] * 8, [low] * 4 + [high] * 4]
    x = g.input(np.array(rows, dtype), "h w")
    for mode in ["linear", "cubic"]:
        for width, antialias in [(6, 1), (14, 1), (14, 0)]:
            g("Resize", x, "", "", [3, width], mode=mode, antialias=antialias)
    g.check(tmp_path, target)


LOW, HIGH = -(2**63), 2**63 - 1
RANGES = [
    (LOW, HIGH, 2**62),
    (HIGH, LOW, -(2**62)),
    (HIGH, LOW, LOW),
    (HIGH, LOW, 1),
    (LOW, HIGH, -1),
    (0, HIGH, HIGH - 1),
    (HIGH - 3, HIGH, 2),
    (5, 5, 1),
]


def test_range_whose_span_overflows(g, variant):
    for bounds in RANGES:
        g("Range", *(g.input(np.array(bound)) for bound in bounds))
    expected = [np.array(list(range(*bounds)), np.int64) for bounds in RANGES]
    check_model(g.model(), g.arrays, expected, target=variant[0])


@pytest.mark.parametrize("bounds", [np.int64([LOW, HIGH, 1]), np.float32([0, np.inf, 1])])
def test_range_with_too_many_elements(bounds, tmp_path):
    g = Graph()
    g("Range", *(g.input(np.array(bound)) for bound in bounds))
    module = compile_model(g.model(), tmp_path)
    done = call("ingot-run", module, *input_flags(g.arrays, tmp_path), status=1)
    assert "does not fit in int64" in done.stderr


def test_tiny_losses_keep_their_relative_accuracy(target, tmp_path):
    g = Graph()
    gaps = np.float32([10, 20, 40, 80])
    scores = g.input(np.stack([gaps, 0 * gaps, 0 * gaps], axis=1), "n")
    g("SoftmaxCrossEntropyLoss", scores, np.zeros(4, np.int64), reduction="none")
    g("Neg", g("Gather", g("LogSoftmax", scores), 0, axis=1))
    for losses in run_module(
        compile_model(g.model(), tmp_path, target=target), g.arrays, outputs=2
    ):
        np.testing.assert_allclose(losses, np.log1p(2 * np.exp(-np.float64(gaps))), rtol=2e-5)


@pytest.mark.parametrize(("dtype", "magnitude"), [(np.float32, 1e30), (np.float64, 1e250)])
def test_norms_whose_squares_are_out_of_range(dtype, magnitude, target, tmp_path):
    g = Graph()
    magnitudes = np.array([[magnitude], [1], [1 / magnitude]], dtype)
    x = g.input(magnitudes * np.array([3, -4], dtype), "n")
    g("ReduceL2", x, [1])
    g("LpNormalization", x)
    norms, units = run_module(
        compile_model(g.model(), tmp_path, target=target), g.arrays, outputs=2
    )
    np.testing.assert_allclose(norms, 5 * magnitudes, rtol=1e-6)
    np.testing.assert_allclose(units, [[0.6, -0.8]] * 3, rtol=1e-6)


def test_attributes_that_set_the_precision(target):
    g = Graph(opset=23)
    # The variance overflows f32, and 2049 is not an f16.
    x, code = np.float32([[3e30, -3e30]]), np.float32([2049])
    g("LayerNormalization", g.input(x), [1.0, 1.0], stash_type=TensorProto.DOUBLE)
    g("QuantizeLinear", g.input(code), 1.0, np.int16(0), precision=TensorProto.FLOAT16)
    check_model(g.model(), g.arrays, [np.float32([[1, -1]]), np.int16([2048])], target=target)


def test_nonzero_of_a_scalar_has_no_rows(target):
    g = Graph()
    g("NonZero", g.input(np.array(3.0, np.float32)))
    check_model(g.model(), g.arrays, [np.zeros((0, 1), np.int64)], target=target)
