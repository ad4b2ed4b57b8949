"""Operators mean what they did in the model's own opset."""

import numpy as np
import pytest
from onnx import AttributeProto

from graphs import Graph
from harness import check_model
from reference import run_specification


@pytest.mark.parametrize("opset", [9, 10])
def test_attributes_that_became_inputs(opset, target, tmp_path):
    g = Graph(opset=opset)
    x = g.input(g.random(2, 4, 3, 5), "n c h w")
    g("Softmax", x)
    g("LogSoftmax", x, axis=2)
    g("Clip", x, min=-0.5)
    g("Pad", x, pads=[0, 0, 1, 0, 0, 0, 2, 1], value=3.0)
    g("Squeeze", g("Unsqueeze", x, axes=[0, 3]), axes=[3])
    g("ReduceSum", x, axes=[1, -1])
    g("ReduceMean", x, keepdims=0)
    g.multi("Split", 2, x, axis=1)
    g.multi("Split", 2, x, axis=2, split=[1, 2])
    if opset == 9:
        g("Slice", x, starts=[1, -2], ends=[100, -1], axes=[1, 3])
    for mode in ["nearest", "linear"]:
        g("Upsample" if opset == 9 else "Resize", x, [1.0, 1, 2, 1.5], mode=mode)
    if opset == 10:
        g("Resize", x, [1.0, 1, 0.7, 0.6])
    g.check(tmp_path, target)


def test_broadcasting_from_an_axis(target):
    """ONNX Runtime does not run opset 6."""
    g = Graph(opset=6)
    x, y = g.random(2, 3, 4), g.random(3)
    data = g.input(x, "n c w")
    g("Add", data, y, broadcast=1, axis=1)
    g("PRelu", data, y)
    expected = [x + y[:, None], np.where(x < 0, x * y[:, None], x)]
    check_model(g.model(), [x], expected, target=target)


def test_group_normalization_once_scaled_whole_groups(target):
    g = Graph(opset=18)
    x, scale, bias = g.random(3, 4, 5), g.random(2, 1), g.random(2, 1)
    g("GroupNormalization", g.input(x, "n"), scale.ravel(), bias.ravel(), num_groups=2)
    rows = x.reshape(3, 2, 10)
    normal = (rows - rows.mean(2, keepdims=True)) / np.sqrt(rows.var(2, keepdims=True) + 1e-5)
    check_model(g.model(), [x], [(normal * scale + bias).reshape(x.shape)], target=target)


def test_onnx_runtimes_domain_need_not_be_declared():
    g = Graph()
    x = g.random(5)
    g("QuickGelu", g.input(x), alpha=1.0, domain="com.microsoft")
    model = g.model()
    del model.opset_import[1]
    check_model(model, [x], [x / (1 + np.exp(-x))])


@pytest.mark.parametrize("opset", [25, 29])
def test_meanings_that_changed_after_opset_25(opset, target, tmp_path):
    g = Graph(opset=opset)
    g.oracle = run_specification
    x, size = g.input(g.random(2, 3, 4, 6), "n c h w"), g.input(np.array(9))
    g("HammingWindow", size)
    g("SpaceToDepth", x, blocksize=2)
    if opset == 29:
        g("HammingWindow", size, alpha=0.7, beta=0.2, periodic=0)
        g("SpaceToDepth", x, blocksize=2, mode="CRD")
        g("Gemm", x, g.random(5, 6), g.random(4, 1), transB=1, beta=0.5)
        g("Gemm", x, g.random(4, 5), transA=1)
        g("Gemm", g.input(g.random(4)), g.random(4, 5), transA=1)
    g.check(tmp_path, target)


def test_mean_variance_normalization_over_all_axes(target):
    g = Graph(opset=29)
    x = g.random(3, 4)
    g("MeanVarianceNormalization", g.input(x, "n"), epsilon=0.5)
    g.nodes[0].attribute.add(name="axes", type=AttributeProto.INTS)
    check_model(g.model(), [x], [(x - x.mean()) / (x.std() + 0.5)], target=target)


def test_signed_shifts_and_floored_remainders(target, tmp_path):
    g = Graph(opset=28)
    g.oracle = run_specification
    for dtype in [np.int8, np.int64]:
        width = np.iinfo(dtype).bits
        x = g.input(np.array([[-77], [77]], dtype))
        counts = g.input(np.array([-1, 0, 3, width - 1, width, 100], dtype))
        for direction in ["LEFT", "RIGHT"]:
            g("BitShift", x, counts, direction=direction)
    x = g.input(np.float32([[0], [-0.0], [6], [-6], [-2.5], [np.inf]]))
    # The reciprocal shows the sign of a zero.
    g("Reciprocal", g("Mod", x, g.input(np.float32([3, -3, 0, np.inf, -np.inf]))))
    g.check(tmp_path, target)


def test_scattered_means_do_not_overflow(target, tmp_path):
    g = Graph(opset=29)
    g.oracle = run_specification
    indices = g.input(np.int32([0, 0, -3, 1]))
    for dtype in [np.int8, np.uint8, np.int64, np.uint64, np.float32]:
        largest = 3e38 if dtype == np.float32 else np.iinfo(dtype).max
        data = g.input(np.array([largest, 2, 5], dtype))
        updates = g.input(
            np.array(
                [largest, largest, largest - 1, 7 if np.dtype(dtype).kind == "u" else -7], dtype
            )
        )
        g("ScatterElements", data, indices, updates, reduction="mean")
        g("ScatterND", data, g("Unsqueeze", indices, [1]), updates, reduction="mean")
    g.check(tmp_path, target)
