"""Graphs whose ops share kernels and layouts, against ONNX Runtime."""

import numpy as np
import pytest

from differential.floats import RandomGraph
from graphs import Graph
from harness import assert_close, compile_model, run_module
from reference import run_reference


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs(seed, target, tmp_path):
    RandomGraph(seed, range(30)).graph.check(tmp_path, target)


def convolutions(mode, *shape):
    """A 1x1 convolution puts channels last; the two after it qualify for Winograd's method."""
    graph = Graph(mode)
    x = graph.input(graph.random(*shape), "batch _ height width")
    x = graph("Conv", x, graph.random(20, shape[1], 1, 1))
    y = graph("Conv", x, graph.random(20, 20, 3, 3), graph.random(20), pads=[1, 1, 1, 1])
    graph("Conv", graph("Add", graph("Relu", y), x), graph.random(37, 20, 3, 3), pads=[2, 0, 0, 2])
    return graph


def test_winograd_at_any_size(tmp_path):
    graph = convolutions("dynamic", 2, 3, 9, 14)
    others = [[graph.random(*shape)] for shape in [(1, 3, 1, 1), (3, 3, 33, 31), (1, 3, 8, 4)]]
    graph.check(tmp_path, "host", *others)


def test_winograd_on_small_images(tmp_path):
    convolutions("static", 1, 3, 7, 7).check(tmp_path, "host")


@pytest.mark.parametrize("targets", ["vmvx,host", "x86-64,vmvx"])
def test_each_variant_packs_convolutions_its_own_way(targets, tmp_path):
    convolutions("static", 1, 3, 12, 12).check(tmp_path, targets)


def test_windows_across_channels(tmp_path):
    """A 1x1 convolution puts channels last. Widths leave each remainder of a group of pixels."""
    graph = Graph()
    image = graph.input(graph.random(2, 3, 6, 13), "batch _ height width")
    x = graph("Conv", image, graph.random(43, 3, 1, 1))
    for size, step, spread in [(3, 1, 1), (5, 2, 1), (2, 3, 2)]:
        window = {"strides": [step] * 2, "dilations": [spread] * 2, "pads": [2, 3, 2, 1]}
        weights = graph.random(43, 1, size, size)
        graph("Relu", graph("Conv", x, weights, graph.random(43), group=43, **window))
    graph("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
    graph("AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4)
    graph.check(tmp_path, "host", *([graph.random(1, 3, 3, width)] for width in [1, 3, 4, 6, 23]))


def test_transposes_by_squares(tmp_path):
    graph = Graph()
    types = [np.float32, np.uint8, np.float64, np.bool_]

    def draw(*shape):
        return [graph.random(*shape, dtype=dtype) for dtype in types]

    inputs = [graph.input(array, "batch height width channels") for array in draw(2, 5, 29, 75)]
    for x in inputs:
        graph("Transpose", x, perm=[0, 3, 1, 2])
    graph("Tanh", graph("Transpose", inputs[0], perm=[0, 1, 3, 2]))
    graph("MatMul", inputs[0], graph("Transpose", inputs[0], perm=[0, 1, 3, 2]))
    graph("MatMul", graph("Transpose", inputs[0], perm=[0, 1, 3, 2]), inputs[0])
    graph.check(tmp_path, "host", draw(1, 1, 3, 3), draw(1, 4, 32, 64), draw(2, 3, 0, 9))


def test_a_signal_with_channels_first(tmp_path):
    graph = Graph()
    x = graph.input(graph.random(1, 9, 301), "_ _ time")
    graph("Conv", x, graph.random(20, 9, 5), dilations=[3], pads=[6, 2])
    graph.check(tmp_path, "host", [graph.random(1, 9, 6)])


@pytest.mark.parametrize("winograd", ["true", "false"])
def test_an_infinity_stays_in_its_window(winograd, tmp_path):
    graph = convolutions("static", 1, 3, 16, 16)
    graph.arrays[0][0, 0, 5, 6] = np.inf
    (expected,) = run_reference(graph.model(), graph.arrays)
    module = compile_model(graph.model(), tmp_path, f"--target-option=winograd={winograd}")
    assert_close(run_module(module, graph.arrays)[0], expected)


@pytest.mark.parametrize("is_reshaped", [False, True])
def test_a_widened_result_that_is_both_updated_and_read_by_the_epilogue(is_reshaped, tmp_path):
    graph = Graph()
    x = graph.input(graph.random(3, 16, 4, dtype=np.float16))
    wide = graph("Cast", graph("ReduceMax", x, [2], keepdims=0), to=1)
    read = graph("Reshape", wide, [3, 1, 16]) if is_reshaped else wide
    doubled = graph("Reshape", graph("Add", read, read), [3, 16])
    graph("ScatterElements", wide, np.arange(48).reshape(3, 16)[:, ::-1] % 16, doubled, axis=1)
    graph.check(tmp_path, "host")
