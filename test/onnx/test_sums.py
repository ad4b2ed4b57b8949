"""Products, windows, reductions and norms against ONNX Runtime."""

import numpy as np


def test_matrix_products(g, check):
    vector, matrix = g.input(g.random(5), "k"), g.input(g.random(5, 3), "k n")
    stack = g.input(g.random(2, 1, 4, 5), "a b m k")
    for x, y in [(vector, vector), (vector, matrix), (stack, vector), (stack, matrix)]:
        g("MatMul", x, y)
    g("MatMul", stack, g.input(g.random(3, 5, 2), "c j"))
    g("MatMul", g.input(g.random(2, 0), "a e"), g.input(g.random(0, 3), "e"))
    for dtype in [np.float16, np.float64, np.int32]:
        g("MatMul", g.input(g.random(2, 5, dtype=dtype), "a k"), g.random(5, 3, dtype=dtype))
    g("Gemm", matrix, matrix, transA=1)
    g("Gemm", matrix, g.random(4, 3), g.random(4), transB=1)
    g("Gemm", matrix, g.random(3, 2), g.input(g.random(5, 1), "k b"), alpha=0.5, beta=-2.0)
    check()


def test_convolutions(g, check):
    x = g.input(g.random(2, 4, 7, 6), "n _ h w")
    g("Conv", x, g.random(5, 4, 3, 3), g.random(5), pads=[1, 1, 1, 1])
    g("Conv", x, g.random(3, 4, 1, 1), strides=[2, 2])
    g("Conv", x, g.random(3, 4, 3, 2), strides=[2, 1], dilations=[1, 3], pads=[0, 2, 1, 0])
    for auto_pad in ["SAME_UPPER", "SAME_LOWER", "VALID"]:
        g("Conv", x, g.random(2, 4, 2, 3), strides=[2, 2], auto_pad=auto_pad)
    g("Conv", x, g.random(4, 1, 3, 3), g.random(4), group=4, pads=[1, 1, 1, 1])
    g("Conv", x, g.random(8, 1, 2, 2), group=4)
    g("Conv", x, g.input(g.random(6, 2, 3, 3), "f _ r r"), g.random(6), group=2)
    g("Conv", g.input(g.random(1, 3, 9), "u c l"), g.random(2, 3, 4), strides=[2])
    g("Conv", g.input(g.random(1, 2, 3, 4, 3), "u _ c"), g.random(2, 2, 2, 2, 2))
    check()


def test_pools(g, check):
    x = g.input(g.random(2, 3, 7, 6) - 3, "n c h w")
    windows = [
        {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]},
        {"kernel_shape": [2, 3], "strides": [2, 2], "ceil_mode": 1},
        {"kernel_shape": [2, 2], "strides": [3, 3], "pads": [1, 1, 1, 1], "ceil_mode": 1},
        {"kernel_shape": [3, 2], "strides": [2, 1], "auto_pad": "SAME_LOWER"},
        {"kernel_shape": [2, 2], "dilations": [2, 3], "pads": [1, 0, 1, 1]},
    ]
    for window in windows:
        g("MaxPool", x, **window)
        g("AveragePool", x, **window)
    g("AveragePool", x, **windows[0], count_include_pad=1)
    for dtype in [np.int8, np.uint8]:
        g(
            "MaxPool",
            g.input(g.random(2, 3, 7, dtype=dtype), "n c h"),
            kernel_shape=[2],
            pads=[1, 1],
        )
    g("GlobalAveragePool", x)
    g("GlobalMaxPool", x)
    check()


def test_reductions(g, check):
    x = g.input(g.random(3, 4, 5), "a b c")
    for name in ["Sum", "Prod", "Min", "Max", "Mean", "SumSquare", "L1", "L2", "LogSumExp"]:
        g(f"Reduce{name}", x, [0, -1])
    g("ReduceLogSum", g("Abs", x), [1], keepdims=0)
    g("ReduceSum", x, keepdims=0)
    g("ReduceSum", x, noop_with_empty_axes=1)
    g("ReduceMax", g.input(g.random()))
    g("ReduceLogSumExp", g.input(np.float32([[1000, 1001], [-np.inf, -np.inf]]), "d d"), [1])
    empty = g.input(g.random(3, 0), "a e")
    for name in ["Sum", "Prod", "Max"]:
        g(f"Reduce{name}", empty, [1])
    integers = g.input(g.random(3, 4, dtype=np.int32) % 9 - 4, "a b")
    for name in ["Prod", "Mean", "L2"]:
        g(f"Reduce{name}", integers, [1])
    for dtype in [bool, np.uint8]:
        g("ReduceMin", g.input(g.random(4, 2, dtype=dtype), "b d"), [1])
    for name in ["ArgMin", "ArgMax"]:
        g(name, x, axis=1)
        for last in [0, 1]:
            g(name, g("Abs", integers), axis=-1, keepdims=0, select_last_index=last)
    check()


def test_norms(g, check):
    x = g.input(g.random(2, 6, 3, 3) + 5, "n c h w")
    scale, bias = g.random(6), g.random(6)
    for axis in [1, -1]:
        g("Softmax", x, axis=axis)
        g("LogSoftmax", x, axis=axis)
    g("BatchNormalization", x, scale, bias, g.random(6), np.exp(g.random(6)), epsilon=0.1)
    g("InstanceNormalization", x, scale, bias)
    g("GroupNormalization", x, scale, bias, num_groups=2)
    g("LayerNormalization", x, g.random(3))
    g.multi("LayerNormalization", 3, x, g.random(3, 3), g.random(3, 3), axis=2)
    for p in [1, 2]:
        g("LpNormalization", x, axis=1, p=p)
    half = g.input(g.random(2, 40, dtype=np.float16), "n")
    g("LayerNormalization", half, g.random(40, dtype=np.float16))
    g("Softmax", half)
    check()


def test_rms_norm(g, check):
    g.opset = 23
    x = g.input(g.random(2, 3, 5), "n c")
    g("RMSNormalization", x, g.random(5), epsilon=0.5)
    g("RMSNormalization", x, g.random(3, 5), axis=1)
    check()


def test_weights_that_are_normalized_at_load(g, check):
    """As weight_norm exports them. Packing has its own kernel, and cannot follow a reduction."""
    image, rows = g.input(g.random(2, 16, 9, 9), "n _ h w"), g.input(g.random(5, 16), "m")
    for axes in [[0], [1]]:
        for op_type, x, shape in [("Conv", image, (32, 16, 3, 3)), ("MatMul", rows, (16, 48))]:
            weight = g.constant(g.random(*shape))
            g(op_type, x, g("Div", weight, g("ReduceL2", weight, axes)))
    check()
