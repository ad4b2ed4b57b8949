"""The operations and bytes that `ingot-bench --profile` reports, at dynamic shapes."""

import json

import numpy as np
import pytest
from onnx import parser

from harness import call, compile_model, input_flags


def profile(signature, body, inputs, folder, target):
    text = f'<ir_version: 10, opset_import: ["": 21]> g {signature} {{ {body} }}'
    module = compile_model(parser.parse_model(text), folder, target=target)
    flags = [*input_flags(inputs, folder), "--iterations=2", "--profile", "--json"]
    kernels = json.loads(call("ingot-bench", module, *flags).stdout)["kernels"]
    return tuple(sum(kernel[what] for kernel in kernels) for what in ("operations", "bytes"))


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize("target", ["host", "vmvx", "gfx942"])
def test_product_with_an_epilogue(target, tmp_path):
    signature = "(float[m, k] a, float[k, 32] b) => (float[m, 32] y)"
    body = "p = MatMul(a, b) y = Exp(p)"
    counts = profile(signature, body, [ones(5, 7), ones(7, 32)], tmp_path, target)
    assert counts == (5 * 32 * (2 * 7 + 1), 4 * (5 * 7 + 7 * 32 + 5 * 32))


def test_strided_convolution(tmp_path):
    signature = "(float[1, 3, h, w] x, float[16, 3, 3, 3] f) => (float[1, 16, p, q] y)"
    body = "y = Conv<strides = [2, 2]>(x, f)"
    operations, _ = profile(
        signature, body, [ones(1, 3, 10, 7), ones(16, 3, 3, 3)], tmp_path, "host"
    )
    assert operations == 2 * 16 * 4 * 3 * 27


def test_gather_reads_only_what_it_takes(tmp_path):
    signature = "(float[1000, 8] table, int64[n] ids) => (float[n, 8] y)"
    inputs = [ones(1000, 8), np.arange(3)]
    _, moved = profile(signature, "y = Gather(table, ids)", inputs, tmp_path, "host")
    assert moved == 2 * 3 * 8 * 4 + 3 * 8
