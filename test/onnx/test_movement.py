"""Operators that move elements, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import numpy_helper

from graphs import Graph, data_type
from harness import check_model

FIRST, LAST = np.iinfo(np.int64).min, np.iinfo(np.int64).max


def test_reshapes(g, check):
    x = g.input(g.random(2, 3, 4), "a b")
    for shape in [[-1], [0, -1], [0, 0, 2, 2], [-1, 8], [4, 0, -1]]:
        g("Reshape", x, shape)
    g("Reshape", x, g.input(np.int64([0, -1, 2])))
    g("Reshape", g.input(g.random(0, 3), "e b"), [3, 0], allowzero=1)
    g("Reshape", g.input(g.random(1, 1), "u u"), np.int64([]))
    for axis in [0, -1, 3]:
        g("Flatten", x, axis=axis)
    g("Squeeze", g("Unsqueeze", x, [-1, 1]), [1])
    g("Squeeze", g("Unsqueeze", x, [0]))
    g("Identity", x)
    g("Transpose", x)
    g("Transpose", x, perm=[1, 2, 0])
    column = g.input(g.random(3, 1), "b u")
    for shape in [[2, 1, 4], [1], [3, 0], g("Shape", x), g.input(np.int64([2, 3, 2]))]:
        g("Expand", column, shape)
    for repeats in [[2, 1, 2], [1, 0, 1], g.input(np.int64([1, 3, 1]))]:
        g("Tile", x, repeats)
    image = g.input(g.random(1, 8, 2, 4), "u c a w")
    g("SpaceToDepth", image, blocksize=2)
    for mode in ["DCR", "CRD"]:
        g("DepthToSpace", image, blocksize=2, mode=mode)
    check()


@pytest.mark.parametrize("step", [2**52, 2**62, LAST - 1, LAST, -(2**62), -LAST, FIRST])
def test_huge_steps(target, step):
    g = Graph(mode="dynamic")
    x = g.random(5, 2)
    start, end, limit = (1, LAST, 7) if step > 0 else (-2, FIRST, -7)
    for rows in (g.input(x), g.input(x, "n m")):
        for steps in ([step], g.input(np.int64([step]))):
            g("Slice", rows, [start], [end], [0], steps)
    for delta in (step, g.input(np.array(step))):
        g("Range", 0, limit, delta)
    expected = [x[start:end:step]] * 4 + [np.int64([0])] * 2
    check_model(g.model(), g.arrays, expected, target=target)


def test_slices(g, check):
    x = g.input(g.random(4, 9), "n m")
    spans = [(1, 7, 2), (-3, LAST, 1), (FIRST, -1, 3), (20, 30, 1), (5, 2, 1), (2, 8, LAST)]
    spans += [(-1, FIRST, -1), (7, 1, -2), (100, -100, -4), (2, 5, -1), (-100, FIRST, -1)]
    for start, end, step in spans:
        g("Slice", x, [start], [end], [-1], [step])
    for span in [(-5, 100, 2), (6, FIRST, -3)]:
        start, end, step = (g.input(np.int64([value])) for value in span)
        g("Slice", x, start, end, [1], step)
    g("Slice", x, np.int32([1, 2]), np.int32([3, -2]))
    g("Slice", g.input(g.random(0, 2), "e"), [-1], [FIRST], [0], [-1])
    g.multi("Split", 3, x, [2, 0, 7], axis=1)
    g.multi("Split", 2, x, g.input(np.int64([1, 3])))
    g.multi("Split", 2, g.input(g.random(0), "e"), g.input(np.int64([0, 0])))
    g.multi("Split", 2, x, axis=-1, num_outputs=2)
    g("Concat", x, g.input(g.random(2, 9), "k j"), g.input(g.random(0, 9), "e m"), x, axis=0)
    g("Concat", g.input(g.random(4, 2), "n"), x, axis=-1)
    check()


def test_pads(g, check):
    x = g.input(g.random(3, 5), "n m")
    for mode in ["constant", "reflect", "edge", "wrap"]:
        g("Pad", x, [1, 2, 0, 3], mode=mode)
    g("Pad", x, [-1, 2, 1, -2], 1.5)
    g("Pad", x, [0, -1, 0, 2], mode="edge")
    g("Pad", x, [2, 1], g.input(np.array(7, np.float32)), [-1])
    g("Pad", x, g.input(np.int64([1, -1, 0, 2])))
    g("Pad", g.input(g.random(0, 2, dtype=np.uint8), "e"), [1, 0, 1, 1], np.uint8(200))
    check()


def test_gathers(g, check):
    x = g.input(g.random(3, 4, 5), "a b c")
    matrix = g.input(np.int64([[0, -1], [2, -3]]), "i i")
    for axis in [0, 1, -1]:
        g("Gather", x, matrix, axis=axis)
    for indices in [-1, [2], [3, -4], np.int64([]), g.input(np.array(-2, np.int32))]:
        g("Gather", x, indices, axis=1)
    g("GatherElements", x, g.input(g.random(2, 6, 5, dtype=np.int32) % 8 - 4, "i j c"), axis=1)
    g("GatherND", x, g.input(np.int64([[0, -1], [2, 1]]), "i"))
    g("GatherND", x, g.input(np.int64([2, 3, -5])))
    g("GatherND", x, g.input(np.int64([[[1]], [[-1]], [[0]]]), "a"), batch_dims=1)
    check()


def test_generators(g, check):
    x = g.input(g.random(2, 3, 4), "a b c")
    g("Size", x)
    for bounds in [{}, {"start": -2}, {"start": 1, "end": -1}, {"start": 5}, {"end": -9}]:
        g("Shape", x, **bounds)
    g("Constant", value=numpy_helper.from_array(g.random(20, 10)))
    for value in [{"value_int": 0}, {"value_float": 1.5}, {"value_ints": [1, -2]}]:
        g("Constant", **value)
    g("Constant", value_floats=[0.5, 2.0])
    g("ConstantOfShape", g("Shape", x))
    g("ConstantOfShape", g.input(np.int64([2, 0])), value=numpy_helper.from_array(np.int32([7])))
    for dtype, *bounds in [(np.int64, 2, 11, 3), (np.int32, 5, -4, -2), (np.float32, 1, 2.1, 0.25)]:
        g("Range", *(g.input(np.array(bound, dtype)) for bound in bounds))
    g("Range", 3, 1, 1)
    g("Range", g("Size", x), 0, -5)
    g("EyeLike", g.input(g.random(3, 4), "b c"), k=1, dtype=data_type(np.int64))
    g("Trilu", x)
    g("Trilu", x, g.input(np.array(-1)), upper=0)
    g("OneHot", g.input(np.int64([[0, -1, 7], [2, 3, 1]]), "a b"), 4, [0.5, 2.0], axis=1)
    check()


def test_a_cut_that_is_longer_than_the_input(g, variant):
    x = g.input(np.float32([1, 2, 3]), "n")
    for pads in [[-4, 3], [3, -4], [-1, 1]]:
        g("Pad", x, g.input(np.int64(pads)), 9.0)
    expected = [np.float32(row) for row in [[9, 9], [9, 9], [2, 3, 9]]]
    check_model(g.model(), g.arrays, expected, target=variant[0])


def test_resize(g, check):
    x = g.input(g.random(1, 2, 4, 5), "n _ h w")
    double, uneven = [1.0, 1, 2, 2], [1.0, 1, 0.6, 1.7]
    g("Resize", x, "", double, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
    g("Resize", x, "", double)
    for rounding in ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]:
        g("Resize", x, "", uneven, nearest_mode=rounding)
    for mode in ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]:
        g("Resize", x, "", "", [1, 2, 1, 8], mode="linear", coordinate_transformation_mode=mode)
    g("Resize", x, "", uneven, mode="linear", coordinate_transformation_mode="half_pixel_symmetric")
    g("Resize", x, "", uneven, mode="cubic")
    g("Resize", x, "", double, mode="cubic", exclude_outside=1, cubic_coeff_a=-0.5)
    g("Resize", x, "", g.input(np.float32([1.5, 3])), axes=[3, 2], mode="linear")
    g("Resize", x, "", "", g.input(np.int64([1, 2, 7, 3])))
    check()
