"""Shape computations stay on the host, and extents are equal only if proved or checked."""

import re

import numpy as np
import pytest

from graphs import Graph, data_type
from harness import call, check_model, compile_model, input_flags, write_model


def imported(g, folder, *flags):
    """The graph's IR after the input phase."""
    path = folder / "imported.mlir"
    call("ingot-compile", write_model(g.model(), folder), "--compile-to=input", "-o", path, *flags)
    return path.read_text()


def result_types(ir):
    return re.findall(r"tensor<(.*?)>", re.search(r"func @main.*\) -> (.*)", ir)[1])


def failure(g, inputs, folder, target):
    """What a call with `inputs` fails with."""
    module = compile_model(g.model(), folder, target=target)
    return call("ingot-run", module, *input_flags(inputs, folder), status=1).stderr


def extent(g, x, axis):
    return g("Unsqueeze", g("Gather", g("Shape", x), axis), [0])


def transformer_prologue():
    """Positions from a sliced table, an expanded mask and heads, as PyTorch exports them."""
    g = Graph()
    x = g.input(g.random(2, 5, 8), "batch sequence")
    mask = g.input(g.random(2, 5), "batch sequence")
    batch, length = extent(g, x, 0), extent(g, x, 1)
    x = g("Add", x, g("Slice", g.random(1, 32, 8), [0], length, [1]))
    heads = g("Reshape", x, g("Concat", batch, length, [-1], [4], axis=0))
    g("Reshape", heads, g("Concat", g("Mul", batch, length), [8], axis=0))
    wanted = g("Concat", batch, [-1], length, length, axis=0)
    ones = g("Cast", g("ConstantOfShape", g("Shape", wanted)), to=data_type(np.int64))
    ones = g("Add", ones, 1)
    wanted = g("Where", g("Equal", wanted, g("Mul", ones, -1)), ones, wanted)
    g("Expand", g("Unsqueeze", mask, [1, 2]), wanted)
    return g


def test_transformer_shapes_leave_only_checks(tmp_path):
    ir = imported(transformer_prologue(), tmp_path)
    assert result_types(ir) == ["?x8xf32", "?x1x?x?xf32"]
    # The length fits the table, and the merged extent is 0 only if the batch is.
    assert ir.count("util.check") == 2
    for leftover in ["xi64>", "arith.select", "tensor.extract "]:
        assert leftover not in ir


def test_transformer_shapes_run(target, tmp_path):
    g = transformer_prologue()
    sizes = [(1, 1), (3, 32)]
    g.check(tmp_path, target, *([g.random(*size, 8), g.random(*size)] for size in sizes))


def test_sequence_longer_than_its_table(target, tmp_path):
    g = transformer_prologue()
    message = failure(g, [g.random(1, 33, 8), g.random(1, 33)], tmp_path, target)
    assert re.search(r"node 'add\d+' \(Add\): cannot broadcast extents 33 and 32", message)


def test_fixing_a_named_dimension_fixes_it_everywhere(tmp_path):
    ir = imported(transformer_prologue(), tmp_path, "--shape=x0=3x7x8")
    assert result_types(ir) == ["21x8xf32", "3x1x7x7xf32"]
    assert "util.check" not in ir


@pytest.mark.parametrize(("name", "flags"), [("None", []), ("?", []), ("size", ["--untie=size"])])
def test_names_that_do_not_make_dimensions_equal(name, flags):
    g = Graph("dynamic")
    x = g.random(2, 3)
    g("Neg", g.input(x, f"{name} {name}"))
    check_model(g.model(), [x], [-x], *flags)


def test_a_name_that_is_repeated_by_mistake(tmp_path):
    g = Graph("dynamic")
    g("Neg", g.input(g.random(2, 3), "size size"))
    assert "compile with --untie" in failure(g, g.arrays, tmp_path, "host")
    done = call("ingot-compile", tmp_path / "model.onnx", "-o", "-", "--untie=sise", status=1)
    assert "'sise', but those of the model's inputs are: size" in done.stderr


def test_either_dynamic_extent_may_be_one(target, tmp_path):
    g = Graph()
    x, y = g.input(g.random(3), "p"), g.input(g.random(3), "q")
    g("Mul", g("Sub", x, y), x)
    sizes = [(1, 4), (4, 1), (1, 1), (0, 1), (1, 0)]
    g.check(tmp_path, target, *([g.random(p), g.random(q)] for p, q in sizes))
    assert "extents 2 and 3" in failure(g, [g.random(2), g.random(3)], tmp_path, target)


def test_mask_cut_to_the_length_of_its_data(target, tmp_path):
    g = Graph()
    x, mask = g.input(g.random(3), "p"), g.input(g.random(3), "q")
    g("Add", x, g("Slice", mask, [0], g("Shape", x)))
    sizes = [(3, 5), (3, 1), (1, 4), (0, 2), (1, 0)]
    g.check(tmp_path, target, *([g.random(p), g.random(q)] for p, q in sizes))


def test_integer_arithmetic_on_extents(target, tmp_path):
    g = Graph()
    shape = g("Shape", g.input(g.random(7, 2), "p q"))
    p, q = g("Gather", shape, 0), g("Gather", shape, 1)
    signed = g("Sub", q, p)
    for divisor in [3, -3, g("Add", q, 1)]:
        g("Div", signed, divisor)
        g("Mod", signed, divisor)
    g("Sign", signed)
    g("Abs", g("Cast", signed, to=data_type(np.int32)))
    g("ReduceProd", shape)
    g("ArgMax", shape)
    less, same = g("Less", p, q), g("Equal", p, 2)
    for name in ["And", "Or", "Xor", "Equal"]:
        g("Where", g(name, less, g("Not", same)), p, signed)
    g("Cast", less, to=data_type(np.int64))
    g("Cast", signed, to=data_type(np.uint8))
    g("Sqrt", g("Cast", p, to=data_type(np.float32)))
    ir = imported(g, tmp_path)
    for kernel_work in ["arith.divsi", "arith.remsi", '"reduction"']:
        assert kernel_work not in ir
    g.check(tmp_path, target, *([g.random(*size)] for size in [(0, 0), (2, 9), (1, 5), (2, 2)]))


def test_zero_from_another_input_copies_the_extent(target, tmp_path):
    g = Graph()
    x, y = g.input(g.random(2, 6), "p q"), g.input(g.random(3), "r")
    g("Reshape", x, g("Concat", g("Shape", y), [-1], axis=0))
    g.check(tmp_path, target, [g.random(2, 6), g.random(0)])
    message = failure(g, [g.random(2, 6), g.random(5)], tmp_path, target)
    assert "cannot reshape 12 elements" in message


def test_zero_from_the_input_itself_copies_the_extent(target, tmp_path):
    g = Graph()
    x = g.input(g.random(2, 3, 4), "p q r")
    p, q, r = (extent(g, x, axis) for axis in range(3))
    g("Reshape", x, g("Concat", q, p, r, axis=0))
    g.check(tmp_path, target, [g.random(2, 0, 0)], [g.random(0, 3, 0)], [g.random(0, 0, 4)])


def test_zero_that_would_copy_an_extent_before_a_product_fails(target, tmp_path):
    g = Graph()
    x = g.input(g.random(2, 3, 4), "p q")
    rows = g("Reshape", x, g("Concat", extent(g, x, 1), extent(g, x, 0), [4], axis=0))
    g("MatMul", rows, g.random(4, 5))
    g.check(tmp_path, target, [g.random(0, 0, 4)])
    message = failure(g, [g.random(2, 0, 4)], tmp_path, target)
    assert "entry 0 of the shape is 0, which would copy the extent 2" in message


def test_strided_convolution_agrees_with_the_exported_formula(tmp_path):
    g = Graph()
    x = g.input(g.random(1, 2, 9), "_ _ length")
    y = g("Conv", x, g.random(2, 2, 3), strides=[2], pads=[1, 1])
    length = g("Add", g("Div", g("Sub", extent(g, x, 2), 1), 2), 1)
    g("Add", y, g("Reshape", y, g("Concat", [2], length, axis=0)))
    ir = imported(g, tmp_path)
    assert "cannot reshape" not in ir
    assert "cannot broadcast" not in ir


@pytest.mark.parametrize("step", ["Mul", "Max"])
def test_formulas_do_not_explode(step, tmp_path):
    g = Graph()
    shape = g("Shape", g.input(g.random(2, 3), "p q"))
    a, b = g("Gather", shape, 0), g("Gather", shape, 1)
    for _ in range(200):
        a, b = g(step, g("Div", a, 3), g("Sub", b, 5)), g("Add", a, b)
    assert len(imported(g, tmp_path).splitlines()) < 20_000


def test_names_on_outputs_are_not_trusted(target, tmp_path):
    g = Graph()
    x = g.input(g.random(3), "n")
    g("Concat", x, x, axis=0)
    model = g.model()
    model.graph.output[0].type.CopyFrom(model.graph.input[0].type)
    module = compile_model(model, tmp_path, target=target)
    assert call("ingot-run", module, "--input=1xf32=4").stdout.strip() == "2xf32=4 4"
