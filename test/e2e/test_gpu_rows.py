"""Norms, long reductions and transposes on the stand-in, with the schedule that each should get."""

import json

import numpy as np
import pytest

from graphs import Graph
from harness import GPUS, assert_all_close, call, compile_model, input_flags, run_module
from reference import run_reference

EACH_GPU = pytest.mark.parametrize("gpu", GPUS)
TO_CHANNELS_FIRST, TO_CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]


def launch(g, folder, gpu, tolerance=None, expected=None):
    """Checks the values, and returns the schedules that ran, in the order of their kernels."""
    module = compile_model(g.model(), folder, target=gpu)
    expected = expected or run_reference(g.model(), g.arrays)
    assert_all_close(run_module(module, g.arrays, outputs=len(expected)), expected, tolerance)
    flags = [*input_flags(g.arrays, folder), "--iterations=1", "--profile", "--json"]
    kernels = json.loads(call("ingot-bench", module, *flags).stdout)["kernels"]
    parts = (kernel["name"].split("_") for kernel in kernels)
    return [part[3] for part in sorted(parts, key=lambda part: int(part[1]))]


def group_norm(g, pixels, groups):
    """As PyTorch exports it, on channels-last data, with a SiLU."""
    x = g("Transpose", g.input(pixels, "batch height width"), perm=TO_CHANNELS_FIRST)
    ones, channels = np.ones(groups, pixels.dtype), pixels.shape[-1]
    y = g("InstanceNormalization", g("Reshape", x, np.array([0, groups, -1])), ones, 0 * ones)
    scale, bias = g.random(2, channels, 1, 1, dtype=pixels.dtype)
    y = g("Add", g("Mul", g("Reshape", y, g("Shape", x)), scale), bias)
    g("Transpose", g("Mul", y, g("Sigmoid", y)), perm=TO_CHANNELS_LAST)
    return scale.reshape(-1), bias.reshape(-1)


@EACH_GPU
@pytest.mark.parametrize(("dtype", "mean", "width"), [(np.float32, 300, 4), (np.float16, 3, 8)])
def test_a_group_norm_reads_its_input_twice(gpu, dtype, mean, width, tmp_path):
    g = Graph("dynamic")
    pixels = g.random(2, 5, 71, 32, dtype=dtype) + dtype(mean)
    scale, bias = group_norm(g, pixels, groups=8)
    x = pixels.astype(np.float64).reshape(2, -1, 8, 4)
    x = (x - x.mean((1, 3), keepdims=True)) / np.sqrt(x.var((1, 3), keepdims=True) + 1e-5)
    y = x.reshape(pixels.shape) * scale + bias
    chunks, _, normalize = launch(g, tmp_path, gpu, expected=[(y / (1 + np.exp(-y))).astype(dtype)])
    assert (chunks, normalize) == (f"columns16x{width}", f"vector{width}")


@EACH_GPU
def test_few_long_rows_are_split(gpu, tmp_path):
    g = Graph("dynamic")
    g("ReduceSum", g.input(np.abs(g.random(9001)), "length"))
    g("ReduceMax", g.input(-np.abs(g.random(2, 65537))), [1])
    g("ReduceMin", g.input(g.random(70, 90, dtype=np.int32), "rows columns"))
    g("InstanceNormalization", g.input(g.random(1, 2, 66560) + 5), g.random(2), g.random(2))
    assert len(launch(g, tmp_path, gpu)) == 2 + 2 + 2 + 3


def test_a_split_row_may_be_empty(tmp_path):
    g = Graph("dynamic")
    g("ReduceSum", g.input(g.random(0), "length"))
    g("ReduceSum", g.input(g.random(3, 0), "rows columns"))
    launch(g, tmp_path, "gfx942")


@EACH_GPU
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_rows_of_every_length(gpu, dtype, tmp_path):
    g = Graph("dynamic")
    for length in (24, 384, 1000, 4104, 16384, 40008):
        x = g.input(g.random(3, length, dtype=dtype), "rows")
        g("LayerNormalization", x, *g.random(2, length, dtype=dtype))
    for length in (131, 2500):
        g("Softmax", g.input(g.random(3, length, dtype=dtype), f"rows columns{length}"))
    schedules = launch(g, tmp_path, gpu)
    width = 16 // np.dtype(dtype).itemsize
    assert all(name.startswith("team") and name.endswith(f"x{width}") for name in schedules[:6])
    assert set(schedules[6:]) == {"team64x1" if gpu == "gfx942" else "team32x1", "team256x1"}


@EACH_GPU
def test_column_reductions_share_their_rows(gpu, tmp_path):
    g = Graph("dynamic")
    g("ReduceMean", g.input(g.random(3, 7, 7, 72), "batch"), [1, 2])
    g("Softmax", g.input(g.random(300, 21)), axis=0)
    assert launch(g, tmp_path, gpu) == ["columns16x4", "columns16x1"]


@EACH_GPU
def test_transposes(gpu, tmp_path):
    g = Graph("dynamic")
    g("Transpose", g.input(g.random(2, 264, 72, dtype=np.float16), "batch"), perm=[0, 2, 1])
    x = g.input(g.random(1, 9, 37, 20), "_ height width")
    g("Transpose", g("Add", x, g.random(20)), perm=TO_CHANNELS_FIRST)
    g("Transpose", g.input(g.random(45, 11, dtype=np.int8)))
    assert launch(g, tmp_path, gpu) == ["transpose8x8", "transpose4x1", "transpose1x1"]
