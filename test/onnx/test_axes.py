"""Axes that arrive at run time."""

import itertools

import numpy as np
import pytest

from graphs import Graph
from harness import call, compile_model, input_flags

SHAPE = (3, 1, 4, 1)


def test_every_pair_of_axes(target, tmp_path):
    g = Graph()
    x, axes = g.input(g.random(2, 3, 5), "n _ w"), g.input(np.int64([0, 1]))
    for keepdims in [0, 1]:
        g("ReduceMean", x, axes, keepdims=keepdims)
    g("ReduceLogSumExp", x, axes)
    g("Unsqueeze", g("ReduceMax", x, axes, keepdims=0), axes)
    g("Slice", x, [1, -1], [9, 0], axes, [1, -2])
    g("Pad", x, [1, 0, 1, 1], "", axes, mode="reflect")
    g("Pad", x, [2, -1, 0, 3], 7.0, axes)
    g("CumSum", x, g("Gather", axes, 0), exclusive=1, reverse=1)
    pairs = [[a, b - 3] for a, b in itertools.permutations(range(3), 2)]
    g.check(tmp_path, target, *([g.arrays[0], np.int64(pair)] for pair in pairs))


def test_squeeze_and_fourier_transform(tmp_path):
    g = Graph()
    x = g.input(g.random(*SHAPE), "n c")
    g("Squeeze", x, g.input(np.int64([1])))
    g("DFT", x, "", g.input(np.array(0, np.int64)), onesided=1)
    g.check(tmp_path, "host", [g.arrays[0], np.int64([-1]), np.array(-2, np.int64)])


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ([1, 4], "axis 4 does not exist in a tensor of rank 4"),
        ([3, -1], "its axes name axis 3 twice"),
        ([1, 2], "cannot squeeze axis 2 of extent 4"),
    ],
)
def test_bad_axes_fail_the_call(axes, message, tmp_path):
    g = Graph()
    g("Squeeze", g.input(g.random(*SHAPE)), g.input(np.int64(axes)))
    module = compile_model(g.model(), tmp_path)
    stderr = call("ingot-run", module, *input_flags(g.arrays, tmp_path), status=1).stderr
    assert f"node 'squeeze0' (Squeeze): {message}" in stderr


def test_bound_axes_give_a_static_result(tmp_path):
    g = Graph()
    g("ReduceSum", g.input(np.float32([[1, 2, 3], [4, 5, 6]])), g.input(np.int64([1])), keepdims=0)
    np.save(tmp_path / "axes.npy", g.arrays.pop())
    module = compile_model(g.model(), tmp_path, f"--bind=x1=@{tmp_path / 'axes.npy'}")
    assert call("ingot-run", module, *input_flags(g.arrays, tmp_path)).stdout == "2xf32=6 15\n"
