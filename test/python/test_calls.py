"""Passing arrays to functions, and getting them back."""

import gc
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

import ingot
from harness import assert_close
from tiny import dense_inputs, dense_layer

TYPES = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
}
IDENTITY = """
func.func @{0}(%x: tensor<?x?x?x{0}>) -> tensor<?x?x?x{0}> {{ return %x : tensor<?x?x?x{0}> }}
"""
OTHERS = """
func.func @unsigned(%x: i16 {ingot.unsigned}) -> (i16 {ingot.unsigned}, i16) {
  return %x, %x : i16, i16
}
util.global private mutable @kept = dense<0.0> : tensor<4xf32>
func.func @swap(%x: tensor<4xf32>) -> tensor<4xf32> {
  %old = util.global.load @kept : tensor<4xf32>
  util.global.store %x, @kept : tensor<4xf32>
  return %old : tensor<4xf32>
}
func.func @spin(%count: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %sum = scf.for %i = %zero to %count step %one iter_args(%x = %one) -> i64 : i64 {
    %square = arith.muli %x, %x : i64
    %next = arith.addi %square, %i : i64
    scf.yield %next : i64
  }
  return %sum : i64
}
"""


@pytest.fixture(scope="module")
def module():
    return ingot.compile(("".join(map(IDENTITY.format, TYPES)) + OTHERS).encode())


@pytest.fixture(scope="module")
def dense():
    return ingot.compile(dense_layer())


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def views(array):
    yield array
    yield array.transpose(2, 0, 1)
    yield array[::-1, ::2, ::-3]
    yield array[:, :0]
    yield np.broadcast_to(array[:1, :, :1], (3, 3, 2))


def assert_same(got, want):
    assert (got.dtype, got.shape, got.tolist()) == (want.dtype, want.shape, want.tolist())


@pytest.mark.parametrize("name", TYPES)
def test_every_type_in_every_layout(module, name):
    array = np.arange(24).reshape(2, 3, 4).astype(TYPES[name])
    function = module.functions[name]
    for view in views(array):
        assert_same(function(view), view)
        if name != "bf16":
            assert_same(function(OnlyDLPack(view)), view)

    unaligned = np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
    assert_same(function(unaligned), array)
    records = np.zeros(array.shape, [("padding", np.int8), ("value", array.dtype)])
    records["value"] = array
    assert_same(function(records["value"]), array)
    if name != "bf16":
        assert_same(function(array.astype(array.dtype.newbyteorder())), array)


def test_numbers_and_lists_take_the_input_s_type(module):
    assert_same(module.functions["f16"]([[[1, 2.5]]]), np.array([[[1, 2.5]]], np.float16))
    for value in (65535, np.uint16(65535), np.array(65535, np.uint16)):
        unsigned, signed = module.functions["unsigned"](value)
        assert_same(unsigned, np.array(65535, np.uint16))
        assert_same(signed, np.array(-1, np.int16))
    for value in (65536, 1.5, np.int64(1)):
        with pytest.raises(ingot.InvalidArgumentError, match="input0"):
            module.functions["unsigned"](value)


def test_outputs_are_the_caller_s_own(module):
    array = np.ones((1, 2, 3), np.float32)
    references = sys.getrefcount(array)
    module.functions["f32"](array)[...] = 7
    assert array.sum() == 6
    assert sys.getrefcount(array) == references


def test_state_is_per_clone_and_keeps_no_input(module):
    first, second = (module.clone().functions["swap"] for _ in range(2))
    gc.collect()
    value = np.arange(4, dtype=np.float32)
    first(value)
    value[:] = 9
    assert second(value).tolist() == [0, 0, 0, 0]
    assert first(value).tolist() == [0, 1, 2, 3]


def test_inputs_by_name(dense):
    x, bias = dense_inputs(5)
    assert_same(dense(x1=bias, x0=x), dense(x, bias))
    assert_same(dense(x, x1=bias), dense.main.run(x, bias)[0])


X = np.zeros((2, 4), np.float32)


@pytest.mark.parametrize(
    ("inputs", "named", "error", "message"),
    [
        ([X], {}, TypeError, r"lacks input 'x1'; it takes \(x0, x1\)"),
        ([X, X, X], {}, TypeError, "was given 3 inputs"),
        ([X], {"x0": X}, TypeError, "'x0' twice"),
        ([X], {"y": X}, TypeError, "no input 'y'"),
        ([X, X[:1]], {}, ValueError, "'x0' sets dimension 'rows' to 2"),
        ([X, X.astype(np.float64)], {}, ValueError, "'x1' has element type f64"),
        ([X, X.astype(np.complex64)], {}, ValueError, "'x1'.* complex64"),
        ([X, None], {}, ValueError, r"'x1' \(NoneType\)"),
        ([X, "text"], {}, ValueError, r"'x1' \(str\)"),
        ([X, [[1], [2, 3]]], {}, ValueError, "cannot read input 'x1'"),
    ],
)
def test_refused_calls(dense, inputs, named, error, message):
    with pytest.raises(error, match=message):
        dense(*inputs, **named)
    assert dense(X, X).shape == (2, 4)


def test_no_function_is_the_default(module):
    with pytest.raises(ValueError, match="swap"):
        module()


def test_a_call_releases_the_gil(module):
    span = []

    def spin():
        span.append(time.perf_counter())
        module.functions["spin"](50_000_000)
        span.append(time.perf_counter())

    thread = threading.Thread(target=spin)
    thread.start()
    ticks = []
    while thread.is_alive():
        ticks.append(time.perf_counter())
        time.sleep(0.001)
    quarter = (span[1] - span[0]) / 4
    assert any(span[0] + quarter < tick < span[1] - quarter for tick in ticks)


def test_threads_share_a_module_or_clone_it(dense):
    def work(rows):
        inputs = dense_inputs(rows)
        want = dense(*inputs)
        own = dense.clone() if rows % 2 else dense
        for _ in range(50):
            assert_close(own(*inputs), want)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(1, 9)))
