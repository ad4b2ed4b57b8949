"""Each path through the kernel generators, at extents around the vector and tile sizes."""

import numpy as np
import pytest

from graphs import Graph
from harness import PROGRAMS, call, check_model, input_flags

PROGRAM = PROGRAMS / "kernels.mlir"
SHAPES = [(0, 5), (5, 0), (1, 1), (3, 64), (37, 131), (2, 9001)]
PRODUCTS = [(1, 70, 33), (7, 0, 5), (0, 3, 5), (5, 1, 1), (151, 67, 83), (13, 4100, 17)]


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def softmax(x, axis):
    weights = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return weights / weights.sum(axis, keepdims=True)


def test_matmul(check):
    for m, k, n in PRODUCTS:
        a, b, c = normal(m, k), normal(k, n), normal(m, n)
        check("matmul", [a, b, c], a @ b + c)
        check("fused_matmul", [a.T.copy(), b.T.copy(), c], c - a @ b, np.abs(c - a @ b))


def test_matmul_of_other_types(check):
    a, b = (normal(14, 50) * 40).astype(np.int8), (normal(50, 21) * 40).astype(np.int8)
    c = np.ones((14, 21), np.int32)
    check("integer_matmul", [a, b, c], a.astype(np.int32) @ b + c)
    a, b, c = (normal(3, *shape, dtype=np.float64) for shape in [(7, 11), (11, 9), (7, 9)])
    check("double_batch_matmul", [a, b, c], a @ b + c)


def test_rows(check):
    for shape in SHAPES:
        x, start = normal(*shape), normal(shape[0])
        check("softmaxes", [x], softmax(x, 0), softmax(x, 1))
        total = x.sum(1) + start
        check("centre", [x, start], total, x - total[:, None])


def test_two_accumulators(check):
    x = normal(37, 131)
    check("argmax", [x, np.full(37, -np.inf, np.float32), np.zeros(37, np.int64)], x.argmax(1))


def test_views(check):
    for rows, columns in SHAPES:
        x, y = normal(rows, columns), normal(rows, 6)
        padded = np.pad(np.hstack([x, y, x]), [(1, 0), (3, 2)], constant_values=7)
        check("views", [x, y], -padded.ravel())
    x, y = normal(0), normal(19)
    check("many_inputs", [x, y], np.hstack([x, y, y, x, y]))


def test_update_that_overlaps_its_source(check):
    p = softmax(normal(100), 0)
    check("shift", [normal(100)], np.hstack([p[:1], p[:-1]]))


def test_indices_from_data_stay_inside(check):
    table, at = normal(5), np.array([4, 0, -1, 5, 2**62, -(2**63), 2])
    check("gather", [table, at, normal(7)], table[at.clip(0, 4)])
    check("gather", [normal(0), at, normal(7)], np.zeros(7, np.float32))


def test_integer_division_never_traps(check):
    a, b = np.array([7, -7, 5, -(2**31)], np.int32), np.array([2, 2, 0, -1], np.int32)
    check("divide", [a, b], np.array([3, -3, 5, -(2**31)], np.int32))


def test_control_flow(check):
    counts = np.arange(21, dtype=np.int32)
    check("powers_of_two", [counts], 2**counts)
    x = normal(3)
    check("grow", [x, np.array(7)], np.hstack([x, -x, -x, x]))


def test_extents_that_disagree_fail_the_call(compile_once, target, tmp_path):
    flags = input_flags([normal(2, 3), normal(4, 5), normal(2, 5)], tmp_path)
    done = call("ingot-run", compile_once(target), "--function=matmul", *flags, status=1)
    assert "the op on line 8 joins extents 4 and 3, which must be equal" in done.stderr


def test_reduction_of_indices(check):
    x = np.arange(5, 116).reshape(3, 37)
    check("lowest_index", [x, np.full(3, 50)], np.array([5, 42, 50]))


@pytest.mark.parametrize("shape", [(1, 2**25 + 3), (2**22 + 1, 3), (4099, 4101)])
def test_long_sums_stay_accurate(shape):
    """One running f32 sum of these terms is off by a percent or more."""
    g = Graph("dynamic")
    terms = np.full(shape, 0.1, np.float32)
    x = g.input(terms, "rows columns")
    g("ReduceSum", x, keepdims=0)
    g("ReduceSum", x, [0], keepdims=0)
    g("Einsum", x, x, equation="ij,ij->i")
    exact = terms.astype(np.float64)
    expected = [exact.sum(), exact.sum(0), (exact * exact).sum(1)]
    check_model(g.model(), [terms], [np.asarray(sums, np.float32) for sums in expected])
