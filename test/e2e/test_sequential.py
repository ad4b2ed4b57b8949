"""Scans, sorts and scatters."""

import numpy as np
import pytest

from harness import PROGRAMS, call

PROGRAM = PROGRAMS / "sequential.mlir"
SHAPES = [(0, 5), (5, 0), (1, 1), (2, 3), (37, 131)]


def integers(shape, low, high, dtype=np.float32):
    return np.random.default_rng(shape).integers(low, high, shape).astype(dtype)


def test_scans(check):
    for shape in SHAPES:
        x = integers(shape, -99, 99)
        check("scans", [x], x.cumsum(0), np.maximum.accumulate(x, 1), np.abs(x).cumsum(1))


def test_a_half_scan_counts_past_2048(check):
    check("half_scan", [np.ones(5000, np.float16)], np.arange(1, 5001).astype(np.float16))


def test_sorts_are_stable_and_put_nan_last(check):
    for shape in SHAPES:
        ranks = integers(shape, -9, 10)
        x = np.where(ranks == 9, np.float32("nan"), ranks)
        for k in {0, shape[1] // 3, shape[1]}:
            top = np.argsort(-ranks, 1, kind="stable")[:, :k]
            check("sorts", [x, np.int64(k)], np.argsort(ranks, 0, kind="stable"), top)


def test_sorts_of_integers(check):
    x = integers(40, -128, 128, np.int8)
    order, unsigned = (np.argsort(keys, kind="stable") for keys in [x, x.view(np.uint8)])
    check("byte_sorts", [x], order, unsigned[:2], x.argmax(keepdims=True))


def test_scatters_go_in_order_and_drop_what_is_outside(check):
    for shape in SHAPES:
        rows, columns = shape[0] + 1, shape[1] + 2
        updates, x = integers(shape, 0, 99), integers((rows, columns), 0, 99)
        at = integers(shape, -3, rows + 3, np.int64)
        at.flat[1:3] = [2**62, -(2**63)]
        down, across = x.copy(), x.copy()
        for (i, j), index in np.ndenumerate(at):
            if 0 <= index < rows:
                down[index, j] = updates[i, j]
            if 0 <= index < columns:
                across[i, index] += updates[i, j]
        check("scatters", [updates, at, x], down, across)


def test_a_scatter_reads_its_destination_as_it_was(check):
    x = integers((3, 20), 0, 99)
    check("scatter_own_rows", [x, np.int32([1, 2, 7])], -x - np.stack([0 * x[0], x[0], x[1]]))


@pytest.mark.parametrize(
    ("function", "inputs", "message"),
    [
        ("sorts", ["2x3xf32", "4"], "takes the first 4 of only 3 elements"),
        ("scatters", ["2x5xf32", "2x5xi64", "2x4xf32"], "5 updates across a dimension of extent 4"),
        ("scatters", ["2x4xf32", "2x3xi64", "2x4xf32"], "joins extents 3 and 4"),
    ],
)
def test_shapes_are_checked(compile_once, function, inputs, message):
    flags = [f"--function={function}", *(f"--input={value}" for value in inputs)]
    assert message in call("ingot-run", compile_once("host"), *flags, status=1).stderr
