"""Products and convolutions on matrix units: their values on the stand-in, and their code."""

import re

import ml_dtypes
import numpy as np
import pytest

from graphs import Graph
from harness import assert_all_close, assert_close, compile_model, run_module
from limits import AMD, compile_with_limits, disassemble, extract_code, list_kernels
from reference import run_reference

SIMULATED = [*AMD, "sm_80"]


@pytest.fixture(autouse=True)
def every_gpu(monkeypatch):
    monkeypatch.setenv("INGOT_STANDIN_GPUS", ",".join(["gfx908", "sm_89", *SIMULATED]))


def halves(g, *shape):
    return g.random(*shape, dtype=np.float16)


def products(g):
    """Partial tiles, and each way of reading an operand and of storing the results."""
    x = g.input(halves(g, 150, 136), "rows")
    y = g("Relu", g("Gemm", x, halves(g, 136, 144), halves(g, 144)))
    g("Add", y, g.input(halves(g, 150, 144), "rows"))
    a, b = g.input(halves(g, 2, 40, 72), "batch"), g.input(halves(g, 2, 40, 24), "batch")
    g("MatMul", g("Transpose", g("Neg", a), perm=[0, 2, 1]), b)
    g("MatMul", g.input(halves(g, 33, 19), "odd"), halves(g, 19, 30))


def convolutions(g):
    image = g.input(halves(g, 2, 3, 12, 10), "images _ height width")
    features = g("Conv", image, halves(g, 16, 3, 3, 3), pads=[1, 1, 1, 1])
    g("Conv", features, halves(g, 24, 16, 3, 3), strides=[2, 1], pads=[0, 1, 2, 1])


def oddities(g):
    """Groups, dilation, broadcast batches, tiny extents, and results of other types and orders."""
    signal = g("Conv", g.input(halves(g, 2, 4, 21), "signals _ length"), halves(g, 32, 4, 1))
    g("Conv", signal, halves(g, 16, 16, 3), group=2, dilations=[2], pads=[2, 1])
    g("ConvTranspose", g.input(halves(g, 1, 8, 5, 4)), halves(g, 8, 8, 3, 3), strides=[2, 2])
    a, b = g.input(halves(g, 2, 1, 24, 16), "outer"), g.input(halves(g, 3, 16, 8))
    g("Neg", g("Transpose", g("MatMul", a, b), perm=[0, 1, 3, 2]))
    x = g.input(halves(g, 40, 1), "tall")
    g("MatMul", x, halves(g, 1, 4))
    y = g.input(halves(g, 40, 24), "tall")
    sums = g("MatMul", g("Concat", y, g("Relu", y), axis=1), halves(g, 48, 32))
    g("Cast", sums, to=1)
    g("IsNaN", sums)


def check(g, module, *other_inputs):
    for inputs in (g.arrays, *other_inputs):
        expected = run_reference(g.model(), inputs)
        assert_all_close(run_module(module, inputs, outputs=len(expected)), expected)


def list_schedules(module):
    names = " ".join(kernel["name"] for kernel in list_kernels(module))
    return re.findall(r"_(matrix\d+x\d+|matvec\d+|split\d+|tile\d+)", names)


@pytest.mark.parametrize("target", SIMULATED)
def test_half_precision(target, tmp_path):
    """A GPU with one compute unit takes the largest tiles."""
    g = Graph("static")
    products(g)
    convolutions(g)
    module = compile_with_limits(g.model(), tmp_path, target, {"compute_units": 1})
    assert sum(name.startswith("matrix") for name in list_schedules(module)) == 5
    check(g, module)


@pytest.mark.parametrize(("target", "mode"), [("gfx942", "dynamic"), ("sm_80", "static")])
def test_odd_products(target, mode, tmp_path):
    g = Graph(mode)
    oddities(g)
    check(g, compile_with_limits(g.model(), tmp_path, target, {}))


@pytest.mark.parametrize("target", ["gfx942", "sm_80"])
def test_dynamic_shapes_choose_an_export(target, tmp_path):
    g = Graph("dynamic")
    g("Tanh", g("MatMul", g.input(halves(g, 300, 72), "rows"), halves(g, 72, 136) / 8))
    module = compile_with_limits(g.model(), tmp_path, target, {"compute_units": 4})
    assert list_schedules(module)[0] == "matvec1"
    check(g, module, *([halves(g, rows, 72)] for rows in (0, 1, 2, 70)))


@pytest.mark.parametrize("target", ["gfx1100", "sm_80"])
def test_dynamic_extents_everywhere(target, tmp_path):
    g = Graph("dynamic")
    convolutions(g)
    g("MatMul", g.input(halves(g, 2, 24, 40), "b m k"), g.input(halves(g, 2, 40, 16), "b k n"))
    others = [halves(g, 1, 3, 5, 7), halves(g, 3, 21, 37), halves(g, 3, 37, 5)]
    check(g, compile_with_limits(g.model(), tmp_path, target, {}), others)


@pytest.mark.parametrize("target", ["gfx942", "gfx1201", "sm_80"])
def test_a_split_depth_adds_up_the_same_in_any_order(target, tmp_path, monkeypatch):
    """The second product finds the counters as the first left them."""
    g = Graph("static")
    weight = halves(g, 4104, 24)
    for _ in range(2):
        g("MatMul", g.input(halves(g, 20, 4104)), weight)
    module = compile_with_limits(g.model(), tmp_path, target, {})
    assert any(name.startswith("split") for name in list_schedules(module))
    check(g, module)
    results = set()
    for seed in "12":
        monkeypatch.setenv("INGOT_STANDIN_SEED", seed)
        results.add(b"".join(y.tobytes() for y in run_module(module, g.arrays, outputs=2)))
    assert len(results) == 1


@pytest.mark.parametrize("target", ["gfx942", "gfx1100", "sm_80"])
def test_matrix_vector_products(target, tmp_path):
    g = Graph("static")
    for dtype in (np.float16, np.float32):
        for rows, depth, columns in [(1, 1032, 100), (3, 77, 260)]:
            x = g.input(g.random(rows, depth, dtype=dtype))
            g("Gemm", x, g.random(depth, columns, dtype=dtype), g.random(columns, dtype=dtype))
        a, b = (g.input(g.random(2, *shape, dtype=dtype)) for shape in [(1, 50), (50, 40)])
        g("MatMul", a, b)
    module = compile_with_limits(g.model(), tmp_path, target, {})
    assert sorted(list_schedules(module)) == 4 * ["matvec1"] + 2 * ["matvec3"]
    check(g, module)


def write_typed_products(element, outer, total):
    """Both ways of storing the right operand. The arguments are cast from `outer`."""
    cast = "arith.truncf" if outer != element else "arith.bitcast"
    zero = "0" if total == "i32" else "0.0"
    maps = ", ".join(f"affine_map<(m, n, k) -> ({dims})>" for dims in ("m, k", "n, k", "m, n"))
    sums = f"tensor<80x80x{total}>"
    given, operand = f"tensor<80x80x{outer}>", f"tensor<80x80x{element}>"
    operands = f"ins(%a, %b : {operand}, {operand}) outs(%zeros : {sums}) -> {sums}"
    return f"""func.func @main(%x: {given}, %y: {given}) -> ({sums}, {sums}) {{
      %a = {cast} %x : {given} to {operand}
      %b = {cast} %y : {given} to {operand}
      %zeros = arith.constant dense<{zero}> : {sums}
      %plain = linalg.matmul {operands}
      %turned = linalg.matmul indexing_maps = [{maps}] {operands}
      return %plain, %turned : {sums}, {sums}
    }}"""


@pytest.mark.parametrize("target", ["gfx908", *SIMULATED])
@pytest.mark.parametrize("types", [("i8", "i8", "i32"), ("bf16", "f32", "f32")], ids=["i8", "bf16"])
def test_other_types_are_exact_on_small_integers(target, types, tmp_path):
    given, total = (np.int8, np.int32) if types[0] == "i8" else (np.float32, np.float32)
    x, y = np.random.default_rng(0).integers(-128, 128, (2, 80, 80)).astype(given)
    module = compile_with_limits(write_typed_products(*types), tmp_path, target, {})
    assert sum(name.startswith("matrix") for name in list_schedules(module)) == 2
    plain, turned = run_module(module, [x, y], outputs=2)
    assert_close(plain, x.astype(total) @ y.astype(total), tolerance=0)
    assert_close(turned, x.astype(total) @ y.astype(total).T, tolerance=0)


@pytest.mark.parametrize(
    ("target", "name", "has_instruction"),
    [
        ("gfx942", "float8_e4m3fnuz", True),
        ("gfx942", "float8_e5m2fnuz", True),
        ("gfx942", "float8_e4m3fn", False),
        ("gfx950", "float8_e4m3fn", True),
        ("gfx1201", "float8_e5m2", True),
        ("sm_89", "float8_e4m3fn", True),
        ("sm_89", "float8_e5m2", True),
    ],
)
def test_eight_bit_floats(target, name, has_instruction, tmp_path):
    """The product with one row decodes every bit pattern without the matrix unit."""
    dtype = np.dtype(getattr(ml_dtypes, name))
    g = Graph("static")
    zero, scale = np.zeros((), dtype), np.float32(0.25)

    def multiply(x, weight):
        codes = g("QuantizeLinear", g.input(x), scale, zero)
        right = g("DequantizeLinear", weight, np.float32(2))
        g("MatMul", g("DequantizeLinear", codes, scale, zero), right)
        with np.errstate(invalid="ignore"):
            left = (x / scale).astype(dtype).astype(np.float32) * scale
            return (left[:, :, None] * weight.astype(np.float32) * 2).sum(1)

    patterns = np.arange(256, dtype=np.uint8).view(dtype).reshape(1, 256)
    expected = [
        multiply(g.random(70, 272), g.random(272, 48).astype(dtype)),
        multiply(np.ones((1, 1), np.float32), patterns),
    ]
    module = compile_with_limits(g.model(), tmp_path, target, {})
    assert any(each.startswith("matrix") for each in list_schedules(module)) == has_instruction
    sums, values = run_module(module, g.arrays, outputs=2)
    assert_close(sums, expected[0])
    assert_close(values, expected[1], tolerance=0)


def build_cancelling_fp8_product():
    """Each sum is 448 * 448 - 448 * 448 + 62, where the small terms need an 18-bit accumulator."""
    g, dtype = Graph("static"), ml_dtypes.float8_e4m3fn
    x, weight = np.ones((64, 64), np.float32), np.ones((64, 48), np.float32)
    x[:, :2], weight[0], weight[1] = 448, 448, -448
    scale = np.float32(1)
    quantized = g("QuantizeLinear", g.input(x), scale, np.zeros((), dtype))
    right = g("DequantizeLinear", weight.astype(dtype), scale)
    g("MatMul", g("DequantizeLinear", quantized, scale), right)
    return g


@pytest.mark.parametrize(
    ("target", "chip"), [("sm_89", "sm_89"), ("sm_90a", "sm_90"), ("sm_120", "sm_120")]
)
def test_fp8_sums_keep_small_terms(target, chip, tmp_path, monkeypatch):
    monkeypatch.setenv("INGOT_STANDIN_GPUS", chip)
    g = build_cancelling_fp8_product()
    module = compile_model(g.model(), tmp_path, target=target)
    assert any(name.startswith("matrix") for name in list_schedules(module))
    assert_close(run_module(module, g.arrays)[0], np.full((64, 48), 62, np.float32), tolerance=0)


def test_fast_fp8_uses_the_truncating_instructions(tmp_path):
    g, flag = build_cancelling_fp8_product(), "--target-option=fast-fp8=true"
    [sums] = run_module(compile_model(g.model(), tmp_path, flag, target="sm_89"), g.arrays)
    assert (sums == 32).all()
    compile_model(g.model(), tmp_path, flag, f"--dump-dir={tmp_path}", target="sm_90a")
    assert re.search(r"wgmma.*e4m3", next(tmp_path.glob("*/kernels.ptx")).read_text())


LARGE = """
func.func @product(%a: tensor<4096x4096xf16>, %b: tensor<4096x4096xf16>) -> tensor<4096x4096xf16> {
  %zeros = arith.constant dense<0.0> : tensor<4096x4096xf16>
  %c = linalg.matmul ins(%a, %b : tensor<4096x4096xf16>, tensor<4096x4096xf16>)
      outs(%zeros : tensor<4096x4096xf16>) -> tensor<4096x4096xf16>
  return %c : tensor<4096x4096xf16>
}
func.func @convolution(%x: tensor<1x256x256x128xf16>, %w: tensor<256x3x3x128xf16>)
    -> tensor<1x256x256x256xf16> {
  %zero = arith.constant 0.0 : f16
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %h: index, %v: index, %c: index):
    tensor.yield %zero : f16
  } : tensor<1x256x256x128xf16> to tensor<1x258x258x128xf16>
  %zeros = arith.constant dense<0.0> : tensor<1x256x256x256xf16>
  %y = linalg.conv_2d_nhwc_fhwc
      ins(%padded, %w : tensor<1x258x258x128xf16>, tensor<256x3x3x128xf16>)
      outs(%zeros : tensor<1x256x256x256xf16>) -> tensor<1x256x256x256xf16>
  return %y : tensor<1x256x256x256xf16>
}"""


@pytest.mark.parametrize("target", AMD)
def test_machine_code(target, tmp_path):
    kernels = disassemble(extract_code(LARGE, target, tmp_path))
    assert len(kernels) == 2
    for code in kernels:
        assert re.search(r"v_(mfma|wmma)_f32_16x16x", code)
        assert set(re.findall(r"global_(?:load|store)_(\w+)", code)) in ({"dwordx4"}, {"b128"})
        assert not re.search(r"scratch_|buffer_(load|store)", code)


@pytest.mark.parametrize(
    ("target", "instructions"),
    [
        ("sm_80", ["mma.sync", "ldmatrix", "cp.async.cg"]),
        ("sm_90a", ["wgmma.mma_async", "cp.async.bulk.tensor"]),
    ],
    ids=["ampere", "hopper"],
)
def test_ptx(target, instructions, tmp_path):
    kernels = extract_code(LARGE, target, tmp_path).read_text().split(".entry")[1:]
    assert len(kernels) == 2
    for code in kernels:
        assert all(instruction in code for instruction in instructions)
        assert set(re.findall(r"st\.global\.(\S+)", code)) <= {"v4.b32", "v2.b64"}
        assert ".local" not in code


@pytest.mark.parametrize("target", ["gfx942", "sm_80"])
def test_products_that_need_64_bit_indices(target, tmp_path):
    """Data may hold any index, and the second product has over 2^30 elements."""
    g = Graph("static")
    rows = g("Gather", g.random(50, 64, dtype=np.float16), g.input(np.arange(40)))
    g("MatMul", rows, g.random(64, 64, dtype=np.float16) / 8)
    module = compile_model(g.model(), tmp_path, target=target)
    assert_close(run_module(module, g.arrays)[0], run_reference(g.model(), g.arrays)[0])

    g = Graph("static")
    shapes = [(8192, 4096), (4096, 152064)]
    g("MatMul", *(g.input(np.broadcast_to(np.float16(0), shape)) for shape in shapes))
    assert list_schedules(compile_model(g.model(), tmp_path, target=target))[0].startswith("matrix")
