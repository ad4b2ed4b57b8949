"""Quantized and narrow numbers, whose results must be exact."""

import functools

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from graphs import Graph
from harness import check_model
from reference import run_reference


@pytest.fixture
def check_exactly(g, variant):
    def check():
        model = g.model()
        expected = run_reference(model, g.arrays)
        check_model(model, g.arrays, expected, target=variant[0], tolerance=0)

    return check


def test_quantize_and_dequantize(g, check_exactly):
    # Every tie, and values past both ends of the range.
    x = g.input(np.arange(-600, 600, dtype=np.float32).reshape(4, 6, 50) / 8, "a")
    scales, blocks = np.exp(g.random(6)), np.exp(g.random(4, 6, 4))
    g("QuantizeLinear", x, 0.25)
    for dtype in [np.uint8, np.int8, np.int16, np.uint16]:
        codes = g.input(g.random(4, 6, 50, dtype=dtype), "a")
        for op_type, value in [("QuantizeLinear", x), ("DequantizeLinear", codes)]:
            g(op_type, value, 0.25, dtype(3))
            g(op_type, value, scales, g.random(6, dtype=dtype))
            g(op_type, value, blocks, g.random(4, 6, 4, dtype=dtype), axis=2, block_size=16)
    g("DequantizeLinear", g.input(g.random(4, dtype=np.int32), "a"), 0.1)
    for values in [g.random(4, 9), np.exp(g.random(4, 9)), np.zeros((4, 9), np.float32)]:
        g.multi("DynamicQuantizeLinear", 3, g.input(values, "a"))
    check_exactly()


def test_integer_products(g, check_exactly):
    # Without VNNI, ONNX Runtime saturates products of uint8 and int8 unless the latter is small.
    x, y = g.input(g.random(2, 5, 70, dtype=np.uint8), "n m"), g.random(70, 19, dtype=np.uint8)
    g("MatMulInteger", x, y)
    g("MatMulInteger", x, y, np.uint8(7), g.random(19, dtype=np.uint8))
    g("MatMulInteger", x, g.random(70, 3, dtype=np.int8) // 2, np.uint8(200), np.int8(-3))
    first, result = (0.02, np.uint8(120)), (0.9, np.uint8(100))
    g("QLinearMatMul", x, *first, y, 0.03, np.uint8(131), *result)

    image, w = (g.random(*shape, dtype=np.uint8) for shape in [(2, 4, 6, 5), (6, 2, 3, 3)])
    image, window = g.input(image, "n _ h"), {"group": 2, "pads": [1, 1, 0, 2]}
    g("ConvInteger", image, w, np.uint8(9), np.uint8(130), **window)
    per_filter = np.exp(g.random(6)) / 50, np.full(6, 128, np.uint8)
    bias = g.random(6, dtype=np.int32) % 999
    g("QLinearConv", image, *first, w, *per_filter, *result, bias, **window)
    check_exactly()


def test_packed_weights(g, check):
    x = g.input(g.random(2, 3, 40), "n m")
    for bits in [4, 8]:
        w, scales = g.random(5, 3, 2 * bits, dtype=np.uint8), g.random(15)
        form = {"K": 40, "N": 5, "bits": bits, "block_size": 16, "domain": "com.microsoft"}
        g("MatMulNBits", x, w, scales, **form)
        zeros = g.random(5 * ((3 * bits + 7) // 8), dtype=np.uint8)
        g("MatMulNBits", x, w, scales, zeros, "", g.random(5), **form)
    for data_type, values in [(TensorProto.INT4, range(-8, 7)), (TensorProto.UINT4, range(1, 16))]:
        dtype = helper.tensor_dtype_to_np_dtype(data_type)
        g("DequantizeLinear", np.array(values).astype(dtype), 0.5)
    check()


@pytest.mark.parametrize("depth", [96, 1])
def test_one_row_times_packed_weights(depth, tmp_path):
    """Whole panels and part of one, in whole blocks or not, with every kind of zero point."""
    g = Graph()
    x = g.input(g.random(1, depth), "n")
    for bits, size, columns in [(4, 32, 140), (4, 16, 64), (8, 32, 70), (2, 32, 9)]:
        blocks = -(-depth // size)
        w = g.random(columns, blocks, size * bits // 8, dtype=np.uint8)
        given = g("Relu", x), w, g.random(columns * blocks)
        form = {"K": depth, "N": columns, "bits": bits, "block_size": size}
        multiply = functools.partial(g, "MatMulNBits", *given, domain="com.microsoft", **form)
        g("Tanh", g("Mul", multiply(), 0.01))
        multiply(g.random(columns * -(-blocks * bits // 8), dtype=np.uint8))
        if bits == 4:
            multiply(g.random(columns * blocks), "", g.random(columns))
    g.check(tmp_path, "host", [g.random(0, depth)], [g.random(2, depth)])


@pytest.mark.parametrize("name", ["8E4M3FN", "8E4M3FNUZ", "8E5M2", "8E5M2FNUZ", "4E2M1"])
def test_every_narrow_float(name, target):
    """Decodes each bit pattern, and encodes each float16, as ml_dtypes does."""
    data_type = getattr(TensorProto, f"FLOAT{name}")
    dtype = onnx.helper.tensor_dtype_to_np_dtype(data_type)
    codes = np.arange(2 ** int(name[0]), dtype=np.uint8).view(dtype)
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    g = Graph(opset=24)
    x = g.input(halves)
    g("Cast", codes, to=TensorProto.FLOAT)
    for saturate in [0, 1]:
        g("Cast", g("Cast", x, to=data_type, saturate=saturate), to=TensorProto.FLOAT)
    with np.errstate(all="ignore"):
        wide = halves.astype(np.float32)
        narrow = [codes, wide.astype(dtype), numpy_helper.saturate_cast(wide, dtype)]
    expected = [array.astype(np.float32) for array in narrow]
    check_model(g.model(), [halves], expected, target=target, tolerance=0)
