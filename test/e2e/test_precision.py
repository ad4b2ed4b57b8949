"""`--precision`: what is rounded, what is not, and the kernels that come out."""

import re

import ml_dtypes
import numpy as np
import pytest

from graphs import Graph, data_type
from harness import (
    assert_all_close,
    call,
    compile_model,
    run_failing_module,
    run_module,
    write_model,
)
from limits import list_kernels
from reference import run_reference

# For the worst element: ten times the typical error.
TOLERANCE = {"f16": 0.01, "bf16": 0.08}
TYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16}


def weight(g, *shape, dtype=np.float32):
    return (g.random(*shape) / np.sqrt(np.prod(shape[1:]))).astype(dtype)


def network(dtype=np.float32):
    g = Graph("dynamic")
    image = g.input(g.random(2, 8, 10, 12, dtype=dtype), "batch")
    x = g("Relu", g("Conv", image, weight(g, 32, 8, 3, 3, dtype=dtype), pads=[1] * 4))
    x = g("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = g("Add", x, g("Conv", x, weight(g, 32, 32, 1, 1, dtype=dtype)))
    x = g("Transpose", g("Reshape", x, np.array([0, 32, 30])), perm=[0, 2, 1])
    x = g("LayerNormalization", x, g.random(32, dtype=dtype), g.random(32, dtype=dtype))
    hidden = g("Tanh", g("MatMul", x, weight(g, 32, 64, dtype=dtype)))
    g("MatMul", hidden, weight(g, 64, 32, dtype=dtype))
    return g


def check(g, folder, precision, *flags, run=(), target="host"):
    module = compile_model(g.model(), folder, f"--precision={precision}", *flags, target=target)
    expected = run_reference(g.model(), g.arrays)
    got = run_module(module, g.arrays, *run, outputs=len(expected))
    assert_all_close(got, expected, TOLERANCE[precision])
    return module


@pytest.mark.parametrize(
    ("precision", "target"), [("f16", "host"), ("bf16", "host"), ("f16", "vmvx"), ("f16", "gfx942")]
)
def test_values(precision, target, tmp_path):
    check(network(), tmp_path, precision, target=target)


def test_external_parameters(tmp_path):
    file = tmp_path / "weights.safetensors"
    check(network(), tmp_path, "f16", f"--export-parameters={file}", run=[f"--parameters={file}"])


def test_ir_with_rounded_weights_resumes(tmp_path):
    model = write_model(network().model(), tmp_path)
    direct = compile_model(model, tmp_path, "--precision=f16").read_bytes()
    text = call("ingot-compile", model, "--precision=f16", "--compile-to=global").stdout
    assert "#util.rounded" in text
    assert compile_model(text, tmp_path).read_bytes() == direct


def test_the_kernels_are_those_of_an_f16_model(tmp_path):
    def list_stored(g, *flags):
        model = write_model(g.model(), tmp_path)
        text = call("ingot-compile", model, "--target=gfx942", "--compile-to=flow", *flags).stdout
        return re.findall(r"flow.kernel @main_\d+_(\w+)\(.*?\) -> tensor<[?x\d]*x(\w+)>", text)

    native = list_stored(network(np.float16))
    assert {stored for _, stored in native} == {"f16"}
    # The input is rounded first, and the output is left wide.
    expected = [("elementwise", "f16"), *native[:-1], ("matmul", "f32")]
    in_bf16 = list_stored(network(), "--precision=bf16")
    assert [(kind, stored.removeprefix("b")) for kind, stored in in_bf16] == expected
    # In f16, so is all that reaches the norm, from the first convolution's result on.
    in_f16 = list_stored(network(), "--precision=f16")
    assert (in_f16[:2], in_f16[-2:]) == ([expected[0], ("conv", "f32")], expected[-2:])


@pytest.mark.parametrize("precision", TYPES)
def test_weights_round_to_nearest_even(precision, tmp_path):
    g = Graph("static")
    exponents = g.generator.integers(-12, 13, (64, 512))
    # Too few subnormal numbers for the table to count as underflowing.
    exponents[:, :32] -= 16
    table = g.random(64, 512) * np.exp2(exponents).astype(np.float32)
    # Ties, for either type, and the special values.
    table.view(np.uint32)[:16] &= 0xFFFFF000
    table.view(np.uint32)[:8] &= 0xFFFF8000
    table[-1, :6] = np.inf, -np.inf, np.nan, -0.0, 65519, 2**-25
    g("Gather", table, g.input(np.arange(64)))
    module = compile_model(g.model(), tmp_path, f"--precision={precision}")
    [got] = run_module(module, g.arrays)
    np.testing.assert_array_equal(got, table.astype(TYPES[precision]).astype(np.float32))
    assert module.stat().st_size < table.nbytes * 0.75


@pytest.mark.parametrize("precision", TYPES)
def test_what_needs_range_or_exactness_stays_wide(precision, tmp_path):
    g = Graph("dynamic")
    x = g("MatMul", g.input(g.random(2, 24, 32), "batch length"), weight(g, 32, 32))
    positions = g("Cast", g.input(np.arange(70001, 70025).reshape(24, 1), "length"), to=1)
    angles = g("MatMul", positions, np.exp2(-np.arange(32, dtype=np.float32)).reshape(1, 32))
    g("MatMul", g("Mul", x, g("Cos", angles)), weight(g, 32, 32))

    # Every key of the second row is masked, so that its weights are equal and not NaN.
    mask = np.zeros((2, 1, 24), np.float32)
    mask[1] = mask[0, 0, -3:] = np.finfo(np.float32).min
    scores = g("Mul", g("MatMul", x, g("Transpose", x, perm=[0, 2, 1])), 1 / 32)
    g("Softmax", g("Add", scores, g.input(mask, "batch _ length")))

    large = g("Mul", g("MatMul", x, weight(g, 32, 32)), 300.0)
    norm = g("Sqrt", g("ReduceMean", g("Mul", large, large), np.array([-1])))
    g("MatMul", g("Div", large, norm), weight(g, 32, 32))
    g("MatMul", x, weight(g, 32, 32) * 1e7)
    check(g, tmp_path, precision)


def test_an_unknown_precision_is_refused(tmp_path):
    done = call("ingot-compile", "model.onnx", "-o", tmp_path / "m", "--precision=f8", status=2)
    assert "expected f16 or bf16" in done.stderr


@pytest.mark.parametrize("target", ["gfx942", "sm_80"])
def test_attention_over_an_f32_cache_uses_the_matrix_unit(target, tmp_path):
    g = Graph("static", opset=23)
    x = g.input(g.random(1, 2, 40, 32))
    past = [g.input(g.random(1, 2, 9, 32)) for _ in range(2)]
    g.multi("Attention", 3, *(g("MatMul", x, weight(g, 32, 32)) for _ in range(3)), "", *past)
    kernels = list_kernels(check(g, tmp_path, "f16", target=target))
    assert any("flash" in kernel["name"] for kernel in kernels)


@pytest.mark.parametrize("norm", ["rms_pow", "rms_mul", "layer", "group"])
def test_f16_keeps_the_input_of_a_norm_in_range(norm, target, tmp_path):
    g = Graph("dynamic")
    x = g.input(g.random(2, 16, 64), "batch")
    for _ in range(2):
        hidden = g("MatMul", g("Tanh", x), weight(g, 64, 64) * 100)
        x = g("Add", x, g("MatMul", hidden, weight(g, 64, 64) * 2000))
        if norm.startswith("rms"):
            square = g("Pow", x, 2.0) if norm == "rms_pow" else g("Mul", x, x)
            mean_square = g("ReduceMean", square, [-1])
            normalized = g("Div", x, g("Sqrt", g("Add", mean_square, 1e-6)))
        elif norm == "layer":
            normalized = g("LayerNormalization", x, g.random(64))
        else:
            normalized = g("InstanceNormalization", x, g.random(16), g.random(16))
        g("MatMul", normalized, weight(g, 64, 32))
        x = g("Mul", x, 1e-6)
    check(g, tmp_path, "f16", target=target)


def test_f16_overflow_fails_the_call(target, tmp_path):
    g = Graph("dynamic")
    x = g.input(g.random(5, 64), "batch")
    g("MatMul", g("Relu", g("MatMul", x, weight(g, 64, 64) * 1000)), weight(g, 64, 64))
    module = check(g, tmp_path, "f16", target=target)
    for scale, node in [(100, "relu1"), (1e6, "x0")]:
        message = run_failing_module(module, [g.arrays[0] * np.float32(scale)])
        assert re.search(f"'{node}'.* exceeds 65504.*--precision=bf16", message), message
    # What is already infinite in f32 has not overflowed.
    (result,) = run_module(module, [np.full((1, 64), np.inf, np.float32)])
    assert not np.isfinite(result).any()


def test_f16_overflow_in_attention_fails_the_call(tmp_path):
    g = Graph("static", opset=23)
    g("Attention", *(g.input(g.random(1, 2, 64, 64)) for _ in range(3)))
    module = check(g, tmp_path, "f16", target="gfx942")
    queries, keys, values = g.arrays
    assert "exceeds 65504" in run_failing_module(module, [queries, keys, values * 1e6])


def test_f16_keeps_huge_constants_beside_activations_wide(tmp_path):
    g = Graph("dynamic")
    hidden = g("MatMul", g.input(g.random(5, 64)), weight(g, 64, 64))
    g("MatMul", g("Pad", hidden, [0, 0, 0, 8], 1e6), weight(g, 72, 64))
    g("MatMul", g("Concat", hidden, g.random(5, 8) * 1e6, axis=1), weight(g, 72, 64))
    check(g, tmp_path, "f16")


def test_f16_keeps_tiny_weights_and_their_results_wide(target, tmp_path):
    g = Graph("dynamic")
    hidden = g("Relu", g("MatMul", g.input(g.random(5, 64), "batch"), weight(g, 64, 64) * 1e-9))
    g("MatMul", hidden, weight(g, 64, 64))
    check(g, tmp_path, "f16", target=target)


@pytest.mark.parametrize("query_count", [1, 70])
@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_attention_on_huge_values_does_not_overflow(query_count, dtype, target, tmp_path):
    g = Graph("static", opset=23)
    queries = g.input(np.zeros((1, 2, query_count, 64), np.float32))
    keys = g.input(g.random(1, 2, 150, 64))
    values = g.input(np.full((1, 2, 150, 64), 2.0**127, np.float32))
    operands = (g("Cast", x, to=data_type(dtype)) for x in (queries, keys, values))
    g("Cast", g("Attention", *operands), to=data_type(np.float32))
    (result,) = run_module(compile_model(g.model(), tmp_path, target=target), g.arrays)
    np.testing.assert_allclose(result, 2.0**127, rtol=0.01)


def test_row_times_quantized_weights_keeps_infinities(tmp_path):
    g = Graph("static")
    row = g.random(1, 64)
    row[0, 5] = np.inf
    packed = g.random(70, 2, 16, dtype=np.uint8)
    attributes = {"K": 64, "N": 70, "bits": 4, "block_size": 32, "domain": "com.microsoft"}
    g("MatMulNBits", g.input(row), packed, np.ones((70, 2), np.float32), **attributes)
    (result,) = run_module(compile_model(g.model(), tmp_path), g.arrays)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(result[0], np.inf * ((packed[:, 0, 2] >> 4) - 8.0))
