"""Each GPU schedule, on the stand-in: the usual ones, and those that tighter limits bring out."""

import numpy as np
import pytest

from graphs import Graph
from harness import assert_all_close, compile_model, run_module
from limits import compile_with_limits, list_kernels
from reference import run_reference


def products(g):
    """Whole and partial tiles, for each way of reading an operand and each panel width."""
    for rows, depth, columns in [(300, 48, 132), (70, 19, 30), (33, 4, 16)]:
        x = g.input(g.random(rows, depth), f"rows{rows}")
        g("Relu", g("Gemm", x, g.random(depth, columns), g.random(columns)))
    a, b = g.input(g.random(2, 40, 68), "batch"), g.input(g.random(2, 36, 40), "batch")
    g("MatMul", g("Transpose", g("Neg", a), perm=[0, 2, 1]), g("Transpose", b, perm=[0, 2, 1]))
    a, b = (g.input(g.random(*shape, dtype=np.float16)) for shape in [(20, 24), (24, 72)])
    g("MatMul", a, b)


def windows(g):
    image = g.input(g.random(2, 3, 13, 11), "images _ height width")
    features = g("Conv", image, g.random(8, 3, 3, 3), pads=[1, 1, 1, 1])
    g("Conv", features, g.random(12, 4, 3, 2), group=2, strides=[2, 1], pads=[0, 1, 2, 0])
    g("Conv", features, g.random(8, 1, 3, 3), group=8, pads=[1, 1, 1, 1])
    g("MaxPool", features, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1])


def rows(g):
    """Teams that are part of a subgroup, a whole one, and a workgroup."""
    for count, length in [(37, 12), (9, 131), (5, 384), (3, 5000)]:
        x = g.input(g.random(count, length), f"count{count}")
        g("Softmax", x)
        g("LayerNormalization", x, g.random(length), g.random(length))
    g("ReduceMax", g.input(g.random(3, 1100, dtype=np.int8)), [1])
    g("ReduceSum", g.input(g.random(3, 1100, dtype=np.float64)), [1])
    g("Tanh", g.input(g.random(4099), "elements"))


def check(g, module):
    expected = run_reference(g.model(), g.arrays)
    assert_all_close(run_module(module, g.arrays, outputs=len(expected)), expected)


def build(mode):
    g = Graph(mode)
    for add in (products, windows, rows):
        add(g)
    return g


@pytest.mark.parametrize(
    ("target", "threads", "mode"),
    [
        ("gfx942", 256, "static"),
        ("gfx942", 1024, "dynamic"),
        ("gfx1100", 32, "static"),
        ("gfx1100", 256, "dynamic"),
    ],
)
def test_workgroup_sizes(target, threads, mode, tmp_path):
    g = build(mode)
    option = f"--target-option=workgroup-size={threads}"
    module = compile_model(g.model(), tmp_path, option, target=target)
    free = [kernel for kernel in list_kernels(module) if "_matrix" not in kernel["name"]]
    assert {kernel["workgroup_size"][0] for kernel in free} == {threads}
    check(g, module)


def test_a_capped_grid_takes_turns(tmp_path):
    g = build("dynamic")
    module = compile_with_limits(g.model(), tmp_path, "gfx1100", {"max_launch_threads": 512})
    kernels = list_kernels(module)
    assert max(k["max_workgroup_count"][0] * k["workgroup_size"][0] for k in kernels) == 512
    check(g, module)


def test_every_kernel_can_do_without_workgroup_memory(tmp_path):
    g = build("static")
    module = compile_with_limits(g.model(), tmp_path, "gfx942", {"max_workgroup_memory_bytes": 0})
    assert {kernel["workgroup_memory_bytes"] for kernel in list_kernels(module)} == {0}
    check(g, module)


def test_weights_packed_at_load(tmp_path):
    g = Graph("dynamic")
    products(g)
    module = compile_model(g.model(), tmp_path, target="gfx942,x86-64")
    assert any("pack" in kernel["name"] for kernel in list_kernels(module))
    check(g, module)


def test_more_inputs_than_a_launch_can_carry(tmp_path):
    g = Graph("dynamic")
    inputs = [g.input(g.random(5), "n") for _ in range(140)]
    g("Sum", *inputs)
    g("Mean", *inputs)
    total = g("Concat", *inputs[:4], axis=0)
    for first in range(4, len(inputs), 4):
        total = g("Add", total, g("Concat", *inputs[first : first + 4], axis=0))
    check(g, compile_model(g.model(), tmp_path, target="gfx942"))


def test_more_scalars_than_a_launch_can_carry(tmp_path):
    count = 150
    steps = "\n".join(f"%x{i + 1} = arith.mulf %x{i}, %x0 : f32" for i in range(count))
    source = f"""func.func @main(%x0: f32) -> tensor<{count}xf32> {{
      {steps}
      %y = tensor.from_elements {", ".join(f"%x{i}" for i in range(count))} : tensor<{count}xf32>
      return %y : tensor<{count}xf32>
    }}"""
    got = run_module(compile_model(source, tmp_path, target="gfx942"), [np.array(1.01, np.float32)])
    assert_all_close(got, [np.cumprod(np.full(count, 1.01, np.float32))])


@pytest.mark.parametrize("chip", ["gfx942", "gfx1100"])
def test_short_sums_of_products_of_bytes(chip, tmp_path):
    source = """func.func @main(%x: tensor<3x7xi8>) -> tensor<7xi8> {
      %squares = arith.muli %x, %x : tensor<3x7xi8>
      %zeros = arith.constant dense<0> : tensor<7xi8>
      %sums = linalg.reduce { arith.addi } ins(%squares : tensor<3x7xi8>)
                outs(%zeros : tensor<7xi8>) dimensions = [0]
      return %sums : tensor<7xi8>
    }"""
    x = np.arange(-10, 11, dtype=np.int8).reshape(3, 7) * np.int8(3)
    got = run_module(compile_model(source, tmp_path, target=chip), [x])
    assert_all_close(got, [(x * x).sum(0, dtype=np.int8)])
