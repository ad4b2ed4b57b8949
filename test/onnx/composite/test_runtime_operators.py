"""The operators that ONNX Runtime's optimizer and quantizers put in the place of several."""

import functools

import numpy as np
import pytest
from ml_dtypes import int4

from harness import compile_model, run_module
from reference import run_reference


@pytest.fixture
def ms(g):
    return functools.partial(g, domain="com.microsoft")


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_operators_on_codes_are_within_one_step(g, ms, variant, dtype, tmp_path):
    """ONNX Runtime rounds in another order, and uses tables."""
    x, y = (
        [g.input(g.random(2, 3, 4, 6, dtype=dtype), "n"), scale, dtype(zero)]
        for scale, zero in [(0.021, 100), (0.013, 7)]
    )
    result = [0.033, dtype(50)]
    ms("QLinearAdd", *x, *y, *result)
    ms("QLinearMul", *x, *y, *result)
    ms("QLinearSigmoid", *x, 1 / 128, dtype(0))
    ms("QLinearLeakyRelu", *x, *result, alpha=0.3)
    ms("QLinearSoftmax", *x, 1 / 256, dtype(np.iinfo(dtype).min), axis=-1, opset=13)
    ms("QLinearAveragePool", *x, *result, kernel_shape=[2, 3])
    ms("QLinearGlobalAveragePool", *x, *result)
    ms("QLinearConcat", *result, *x, *y, axis=1)
    ms("QuantizeLinear", ms("DequantizeLinear", *x), *result)
    rows = [g("Reshape", x[0], [-1, 6]), *x[1:]]
    weights = [g.random(5, 6, dtype=np.int8) // 2, np.exp(g.random(5)) / 300, np.zeros(5, np.int8)]
    ms("QGemm", *rows, *weights, np.arange(5, dtype=np.int32) * 999, *result, transB=1, alpha=0.5)

    expected = run_reference(g.model(), g.arrays)
    module = compile_model(g.model(), tmp_path, target=variant[0])
    results = run_module(module, g.arrays, outputs=len(expected))
    for (name, _), got, want in zip(g.outputs(), results, expected, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape), name
        assert np.abs(got.astype(int) - want).max() <= 1, name


def test_fused_activations(g, ms, check):
    x, rows = g.input(g.random(2, 3, 5, 6), "n"), g.input(g.random(2, 7), "n")
    filters, bias, pads = g.random(3, 3, 3, 3), g.random(3), [1, 1, 1, 1]
    ms("FusedConv", x, filters, bias, x, pads=pads, activation="Relu")
    ms("FusedConv", x, filters, activation="Clip", activation_params=[0.0, 0.5])
    ms("FusedConv", x, filters, activation="HardSigmoid", activation_params=[0.1, 0.4])
    ms("FusedGemm", rows, g.random(7, 4), g.random(4), alpha=0.5, activation="Tanh")
    ms("FusedGemm", rows, g.random(4, 7), transB=1, activation="LeakyRelu", activation_alpha=0.3)
    check()


def test_products(g, ms, check):
    x, codes = g.input(g.random(2, 5, 8), "n t"), g.input(g.random(2, 5, 8, dtype=np.uint8), "n t")
    # Halved, since ONNX Runtime's sums of two products saturate on CPUs without VNNI.
    weights, scales, bias = g.random(8, 12, dtype=np.int8) // 2, g.random(12) / 99, g.random(12)
    ms("FusedMatMul", x, x, transB=1, alpha=0.5)
    ms("FusedMatMul", x, g.random(5, 3), transA=1)
    ms("DynamicQuantizeMatMul", x, weights, scales, "", bias)
    ms("MatMulIntegerToFloat", codes, weights, 0.02, scales, np.uint8(9), "", bias)
    mask = g.input(np.int32([5, 3]), "n")
    ms("QAttention", codes, weights, bias, 0.02, 0.005, mask, np.uint8(128), num_heads=2)
    omitted = np.zeros((0, 1, 8), np.uint8), np.zeros(0, np.float32), "", "", bias
    ms("MatMulNBits", x, *omitted, K=8, N=12, block_size=16)
    for kind in [0, 1]:
        packed, largest = g.random(28, dtype=np.uint8), np.exp(g.random(4))
        ms("MatMulBnb4", x, packed, largest, K=8, N=7, block_size=16, quant_type=kind)
    check()


def test_quantized_embeddings(g, ms, check):
    ids, scales = g.input(np.int64([[4, 0, -1], [2, 2, 1]]), "n t"), g.random(6, 2)
    gather = functools.partial(ms, "GatherBlockQuantized", block_size=16)
    nibbles = (g.random(6, 32, dtype=np.int8) // 16).astype(int4)
    gather(nibbles, ids, scales)
    gather(nibbles, ids, scales, nibbles[:, :2].copy())
    gather(g.random(6, 16, dtype=np.uint8), ids, scales)
    gather(g.random(6, 16, dtype=np.uint8), ids, scales, g.random(6, 1, dtype=np.uint8))
    gather(g.random(6, 32, dtype=np.uint8), ids, scales, bits=8)
    check()


def test_embed_layer_normalization(g, check):
    ids, segments, mask = (
        g.input(np.int32(rows), "n t")
        for rows in [[[4, 0, 1], [2, 2, 1]], [[0, 1, 1], [0, 0, 1]], [[1, 1, 1], [1, 1, 0]]]
    )
    words, places, kinds, (scale, bias) = (g.random(rows, 8) for rows in [5, 7, 2, 2])
    embed = functools.partial(g.multi, "EmbedLayerNormalization", domain="com.microsoft")
    embed(3, ids, segments, words, places, kinds, scale, bias, mask, epsilon=1e-3)
    embed(2, ids, "", words, places, "", scale, bias, "", ids)
    check()
