"""Running sums, sorting, scatters and results whose size is data, against ONNX Runtime."""

import numpy as np


def test_running_sums_and_top_k(g, check):
    x = g.input(np.round(g.random(3, 7) * 2), "a b")
    for exclusive, reverse in [(0, 0), (0, 1), (1, 0), (1, 1)]:
        g("CumSum", x, -1 - reverse, exclusive=exclusive, reverse=reverse)
    g("CumSum", g.input(g.random(7, dtype=np.int64) % 99, "b"), g.input(np.array(0)))
    g.multi("TopK", 2, x, g.input(np.int64([4])))
    g.multi("TopK", 2, x, [2], axis=0, largest=0)
    check()


def test_scatters(g, check):
    x = g.input(g.random(4, 3, 2), "a b c")
    updates = g.input(g.random(2, 2, 2), "c c c")
    g("ScatterElements", x, np.int64([[[0, -1], [2, 1]], [[1, 0], [0, 0]]]), updates, axis=1)
    for reduction in ["add", "mul", "min", "max"]:
        g(
            "ScatterElements",
            x,
            np.int32([1, -3] * 4).reshape(2, 2, 2),
            updates,
            reduction=reduction,
        )
    g("ScatterND", x, g.input(np.int64([[[0, 1], [3, -1]], [[-2, 0], [0, 0]]]), "c c"), updates)
    g("ScatterND", x, [[1], [1]], g.random(2, 3, 2), reduction="add")
    window = {"kernel_shape": [2], "strides": [2]}
    g("MaxUnpool", *g.multi("MaxPool", 2, g.input(g.random(2, 3, 4), "c b a"), **window), **window)
    g("ReverseSequence", x, [4, 1, 3])
    check()


def test_sizes_that_are_data(g, check):
    values = g.random(6, 2, dtype=np.int64) % 2
    x = g.input(values, "a b")
    g("Neg", g("NonZero", x))
    g("NonZero", g("Sub", x, x))
    flags = g.input(np.array([True, False, True, True]), "c")
    g("Compress", x, flags)
    g("Compress", x, flags, axis=0)
    for is_sorted in [0, 1]:
        g.multi("Unique", 4, g.input(np.round(g.random(6, 2) * 2), "a b"), sorted=is_sorted)
        g.multi("Unique", 4, x, axis=0, sorted=is_sorted)
    check()


def test_non_max_suppression(g, check):
    boxes, scores = g.input(abs(g.random(2, 9, 4)), "n k"), g.input(g.random(2, 3, 9), "n c k")
    g("NonMaxSuppression", boxes, scores, [2**62], [0.1], [-0.5])
    g("NonMaxSuppression", boxes, scores, g.input(np.int64([2])), [0.2], center_point_box=1)
    g("NonMaxSuppression", boxes, scores)
    check()
