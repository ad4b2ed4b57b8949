"""Products of narrow numbers, which a CPU may have dot instructions for, and of single rows."""

import itertools
import json

import numpy as np
import pytest
from ml_dtypes import bfloat16
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

from graphs import Graph
from harness import assert_all_close, call, check_model, compile_model, run_module

SIGNS = list(itertools.product([np.uint8, np.int8], repeat=2))


def integer_products():
    """Full-range bytes, which would saturate an instruction that sums pairs in 16 bits."""
    graph = Graph()
    for left, right in SIGNS:
        x = graph.input(graph.random(13, 67, dtype=left), "rows")
        zero = graph.input(graph.random(dtype=left))
        weight = graph.random(67, 83, dtype=right)
        graph("MatMulInteger", x, weight)
        graph("MatMulInteger", x, weight, zero)
    graph("MatMulInteger", x, weight, zero, graph.random(83, dtype=right))
    graph("MatMulInteger", x, graph.input(graph.random(67, 21, dtype=np.uint8)))

    image = graph.input(graph.random(2, 5, 9, 11, dtype=np.uint8), "batch _ height width")
    for zero in [np.uint8(201), graph.input(graph.random(dtype=np.uint8))]:
        graph("ConvInteger", image, graph.random(19, 5, 3, 3, dtype=np.int8), zero, pads=[1] * 4)
    return graph


def dequantized_products():
    """Scales are powers of two, so that the reference's floats are exact too."""
    graph = Graph()

    def weight(*shape, axis, zero=0):
        scales = 2.0 ** graph.generator.integers(-9, -5, shape[axis])
        zeros = np.full(shape[axis], zero, np.int8)
        codes = graph.random(*shape, dtype=np.int8)
        return graph("DequantizeLinear", codes, scales.astype(np.float32), zeros, axis=axis)

    def requantize(x, scale, zero):
        return graph("DequantizeLinear", graph("QuantizeLinear", x, scale, zero), scale, zero)

    image = graph.input(graph.random(2, 3, 12, 15), "batch _ height width")
    x = requantize(image, 2.0**-5, np.uint8(126))
    x = requantize(graph("Conv", x, weight(24, 3, 3, 3, axis=0), pads=[1] * 4), 0.25, np.int8(-3))
    y = graph("Conv", x, weight(24, 24, 3, 3, axis=0), pads=[1] * 4)
    y = requantize(graph("Add", requantize(y, 2.0, np.int8(0)), x), 2.0, np.uint8(0))
    graph("Conv", y, weight(33, 24, 1, 1, axis=0, zero=5), strides=[2, 2])
    rows = graph("Reshape", graph("Transpose", y, perm=[0, 2, 3, 1]), [-1, 24])
    graph("Gemm", rows, weight(70, 24, axis=0), transB=1)
    graph("MatMul", rows, weight(24, 9, axis=1))
    # A scale that changes along the depth cannot be taken out of the sum.
    graph("MatMul", rows, weight(24, 9, axis=0))
    return graph


def bf16_products():
    graph = Graph()

    def integers(*shape):
        return graph.generator.integers(-3, 4, shape).astype(np.float32)

    for depth in [30, 27]:
        x = graph("Cast", graph.input(integers(13, depth), "rows"), to=TensorProto.BFLOAT16)
        other = graph("Cast", graph.input(integers(depth, 21)), to=TensorProto.BFLOAT16)
        for right in [integers(depth, 83).astype(bfloat16), other]:
            graph("Cast", graph("MatMul", x, right), to=TensorProto.FLOAT)
    return graph


GRAPHS = [integer_products, dequantized_products, bf16_products]


def check_exactly(graph, folder, target, *flags):
    model = graph.model()
    feed = {value.name: array for value, array in zip(graph.inputs, graph.arrays, strict=True)}
    expected = ReferenceEvaluator(model).run(None, feed)
    module = compile_model(model, folder, *flags, target=target)
    assert_all_close(run_module(module, graph.arrays, outputs=len(expected)), expected, 0)


@pytest.mark.parametrize("build", GRAPHS)
def test_sums_are_exact(build, target, tmp_path):
    check_exactly(build(), tmp_path, target)


QUANTIZED_LINALG = """
func.func @main(%x: tensor<?x5xi8>) -> (tensor<?x4xi32>, tensor<?x4xi32>) {
  %w = arith.constant dense<WEIGHT> : tensor<5x4xi8>
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %offset = arith.constant -7 : i32
  %rows = tensor.dim %x, %c0 : tensor<?x5xi8>
  %empty = tensor.empty(%rows) : tensor<?x4xi32>
  %start = linalg.fill ins(%offset : i32) outs(%empty : tensor<?x4xi32>) -> tensor<?x4xi32>
  %y = linalg.quantized_matmul
      ins(%x, %w, %offset, %zero : tensor<?x5xi8>, tensor<5x4xi8>, i32, i32)
      outs(%start : tensor<?x4xi32>) -> tensor<?x4xi32>
  %z = linalg.matmul ins(%x, %w : tensor<?x5xi8>, tensor<5x4xi8>)
      outs(%start : tensor<?x4xi32>) -> tensor<?x4xi32>
  return %y, %z : tensor<?x4xi32>, tensor<?x4xi32>
}
"""


def test_quantized_linalg(target):
    random = np.random.default_rng(0)
    x, weight = (random.integers(-128, 128, shape, np.int32) for shape in [(9, 5), (5, 4)])
    program = QUANTIZED_LINALG.replace("WEIGHT", str(weight.tolist()))
    check_model(program, [x.astype(np.int8)], [(x + 7) @ weight - 7, x @ weight - 7], target=target)


@pytest.mark.parametrize("targets", ["x86-64", "znver4,host", "vmvx,host"])
def test_each_variant_groups_the_depth_its_own_way(targets, tmp_path):
    check_exactly(dequantized_products(), tmp_path, targets)


@pytest.mark.parametrize(
    ("build", "target", "instruction"),
    [
        (dequantized_products, "x86-64-v3", "vpmaddwd"),
        (dequantized_products, "alderlake", "vpdpbusd"),
        (integer_products, "znver4", "vpdpbusd"),
        (bf16_products, "znver4", "vdpbf16ps"),
        (dequantized_products, "neoverse-n1", "sdot"),
    ],
)
def test_dot_instructions_are_used(build, target, instruction, tmp_path):
    compile_model(build().model(), tmp_path, f"--dump-dir={tmp_path}", target=target)
    assert any(instruction in listing.read_text() for listing in tmp_path.rglob("*.s"))


@pytest.mark.aarch64
@pytest.mark.parametrize("build", GRAPHS)
def test_sums_are_exact_with_the_dot_instructions_of_arm(build, tmp_path):
    check_exactly(build(), tmp_path, "neoverse-n1")


@pytest.mark.parametrize("is_exact", [False, True])
def test_one_row_against_large_weights(is_exact, tmp_path):
    """Strips of one, two and four panels, a last one in part, and depths that do not divide."""
    g = Graph()
    for depth, columns in [(1031, 70), (259, 500), (67, 1003)]:
        weight = g.random(depth, columns)
        if is_exact:
            weight = (weight.view(np.uint32) & 0xFFFF0000).view(np.float32)
        x = g.input(g.random(1, depth), "n")
        g("Relu", g("MatMul", x, weight))
        g("Gemm", g("Neg", x), weight.T.copy(), transB=1)
    g.check(tmp_path, "host", *([np.repeat(x, n, 0) for x in g.arrays] for n in (0, 7)))

    # Weights that are all bf16 numbers take half the room.
    stored = sum(len(tensor.raw_data) for tensor in g.initializers)
    module = json.loads(call("ingot-inspect", tmp_path / "host.ingot", "--json").stdout)
    assert (module["constant_bytes"] < 0.6 * stored) == is_exact
