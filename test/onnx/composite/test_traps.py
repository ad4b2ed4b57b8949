"""Where a plausible rewrite, or a shortcut in folding, gives another result."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper

from graphs import Graph
from harness import call, check_model, write_model


def test_a_pad_before_a_window(g, check):
    x = g.input(-1 - np.abs(g.random(2, 4, 7, 8)), "n _ h w")
    overhanging = {"strides": [2, 2], "ceil_mode": 1}
    for value in [0.0, 3.0]:
        padded = g("Pad", x, [0, 0, 1, 2, 0, 0, 2, 1], value)
        g("MaxPool", padded, kernel_shape=[3, 3], pads=[1, 0, 1, 1], **overhanging)
        g("AveragePool", padded, kernel_shape=[2, 3], pads=[1, 1, 0, 1], **overhanging)
        g("Conv", g("Sigmoid", padded), g.random(16, 4, 3, 3), pads=[1, 1, 1, 1])
    cut = g("Pad", x, [0, 0, -1, 1, 0, 0, 1, -2])
    g("Conv", cut, g.random(5, 4, 2, 2), auto_pad="SAME_LOWER", strides=[2, 3])
    check()


def test_identities_that_hold_only_for_ordinary_numbers(g, check):
    x = g.input(np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 1e-40, 3e38, -104, 1]), "n")
    g("Mul", x, 0.0)
    for op_type in ["Sub", "Div", "Equal"]:
        g(op_type, x, x)
    for zeros in [g("Neg", x), g("Add", x, 0.0)]:
        g("Div", 1.0, zeros)
    for exponent in [0.0, 0.5, -0.5, -1.0]:
        g("Pow", x, exponent)
    g("Not", g("Less", x, 1.0))
    g("Cast", g("Cast", x, to=TensorProto.FLOAT16), to=TensorProto.FLOAT)
    check()


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float16, 2e-3), (ml_dtypes.bfloat16, 1e-2)])
def test_every_long_sum_of_narrow_floats(dtype, tolerance, target):
    g, length = Graph(), 6000
    x = g.input((30 + g.random(2, 3, length)).astype(dtype), "n")
    exact = g.arrays[0].astype(np.float64)
    sums, norms = exact.sum(2, keepdims=True), np.linalg.norm(exact, axis=2, keepdims=True)
    normal = (exact - sums / length) / exact.std(2, keepdims=True)
    expected = {
        g("AveragePool", x, kernel_shape=[length]): sums / length,
        g("MatMul", x, np.full((length, 1), 1 / 64, dtype)): sums / 64,
        g("CumSum", g("Mul", x, np.array(1 / 8, dtype)), 2): exact.cumsum(2) / 8,
        g("LpNormalization", x): exact / norms,
        g("LayerNormalization", x, np.ones(length, dtype)): normal,
    }
    for name in expected:
        g("Cast", name, to=TensorProto.FLOAT)
    results = [np.float32(values) for values in expected.values()]
    check_model(g.model(), g.arrays, results, target=target, tolerance=tolerance)


SIDE = 40_000
HUGE = {
    "EyeLike": lambda g, ramp: g("EyeLike", g("ConstantOfShape", [SIDE, SIDE])),
    "OneHot": lambda g, ramp: g("OneHot", ramp, SIDE, [0.0, 1.0]),
    "Pad": lambda g, ramp: g("Pad", g.random(2, 2), [0, 0, SIDE - 2, SIDE - 2]),
    "Sub": lambda g, ramp: g("Sub", ramp, g("Unsqueeze", ramp, [1])),
    "Tile": lambda g, ramp: g("Tile", g.random(4, 4), [SIDE // 4, SIDE // 4]),
}


@pytest.mark.parametrize("op_type", HUGE)
def test_a_huge_constant_is_never_stored(op_type, tmp_path):
    g = Graph()
    g("MatMul", HUGE[op_type](g, g("Range", 0.0, float(SIDE), 1.0)), g.input(g.random(SIDE)))
    done = call("ingot-compile", write_model(g.model(), tmp_path), "-o", tmp_path / "module")
    assert "peak memory" not in done.stderr
    assert (tmp_path / "module").stat().st_size < 2**20


def test_nodes_in_any_order(tmp_path):
    """As ONNX Runtime's conversion to float16 leaves them."""
    g = Graph()
    x = g.input(g.random(3), "n")
    doubled = g("Add", g("Tanh", x), x)
    inner = [helper.make_node("Neg", [doubled], ["negated"])]
    branch = helper.make_graph(
        inner, "branch", [], [helper.make_empty_tensor_value_info("negated")]
    )
    g("If", g.input(np.array(True)), then_branch=branch, else_branch=branch)
    g.nodes.reverse()
    g.check(tmp_path, "host")


def test_a_slice_whose_end_is_merely_large(g, check):
    """Products of such bounds overflow, which must not pass for a proof."""
    for rows in [1, 3]:
        x = g.input(g.random(rows, 32), f"n{rows}")
        for end in [2**31 - 1, 10**9, 2**40]:
            g("Transpose", g("Slice", x, [0], [end]))
    check()


def test_the_rows_of_a_reduction_meet_in_pairs(g, check):
    for rows in [3, 16]:
        x = g.input(g.random(rows, 3), f"n{rows}")
        norms = g("ReduceSumSquare", x, [1])
        g("Add", norms, g("Transpose", norms))
        means = g("ReduceMean", x, [1], keepdims=0)
        g("Mul", g("Unsqueeze", means, [1]), means)
        weights = g("Softmax", x)
        g("MatMul", g("Tanh", weights), g("Transpose", weights))
    check()


def test_a_view_is_scattered_into_itself(g, check):
    rows = g("Reshape", g("Tanh", g.input(g.random(12), "n")), [3, 4])
    g("ScatterElements", rows, g.generator.integers(3, size=(3, 4)), rows, reduction="add")
    check()
