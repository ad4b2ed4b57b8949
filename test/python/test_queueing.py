"""Calls that do not wait, and traces of them."""

import numpy as np
import pytest

import ingot
from traces import read_trace

SQUARE = b"""
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = arith.mulf %x, %x : tensor<?xf32> loc("square")
  return %y : tensor<?xf32>
}
"""
POWER = b"""
func.func @main(%x: tensor<512x512xf32>, %zero: tensor<512x512xf32>) -> tensor<512x512xf32> {
  %y = linalg.matmul ins(%x, %x : tensor<512x512xf32>, tensor<512x512xf32>)
                     outs(%zero : tensor<512x512xf32>) -> tensor<512x512xf32>
  return %y : tensor<512x512xf32>
}
"""
X = np.array([1, 2, 3], np.float32)


def test_modules_on_one_device_are_chained_without_waiting(tmp_path):
    device = ingot.open_device("local-task", threads=1)
    first, second = (ingot.compile(SQUARE, device=device) for _ in range(2))
    with ingot.trace(tmp_path / "run.json"):
        [result] = second.main.submit(*first.main.submit(X))
        assert result.shape == (3,)
        np.testing.assert_array_equal(result.numpy(), X**4)
    kernels = read_trace(tmp_path / "run.json").of("kernel")
    assert [span.row for span in kernels] == [device.uri] * 2


def test_numpy_converts_a_device_array():
    [result] = ingot.compile(SQUARE).main.submit(X)
    np.testing.assert_array_equal(np.asarray(result), X**2, strict=True)
    np.testing.assert_array_equal(np.array([result], np.int64), [[1, 4, 9]], strict=True)
    with pytest.raises(ValueError, match="copy=False"):
        np.asarray(result, copy=False)


def test_a_wait_that_times_out_leaves_the_work_running():
    power = ingot.compile(POWER, threads=1).main
    x, zero = power.place(np.eye(512, dtype=np.float32), np.zeros((512, 512), np.float32))
    for _ in range(100):
        [x] = power.submit(x, zero)
    with pytest.raises(TimeoutError, match="did not finish"):
        x.wait(0)
    x.wait()
    np.testing.assert_array_equal(x.numpy(), np.eye(512))


def test_a_trace_keeps_the_latest_events_and_the_error(tmp_path):
    module = ingot.compile(SQUARE)
    with pytest.raises(ValueError) as raised, ingot.trace(tmp_path / "run.json", max_events=50):
        for _ in range(100):
            module(X)
        module(X.astype(np.int32))
    trace = read_trace(tmp_path / "run.json")
    assert trace.errors == [str(raised.value)]
    assert len(trace.spans) + sum(map(len, trace.memory.values())) == 49
    assert trace.dropped > 250


def test_a_trace_needs_a_path_that_can_be_written(tmp_path):
    with pytest.raises(FileNotFoundError), ingot.trace(tmp_path / "absent" / "run.json"):
        pytest.fail("the block ran")
