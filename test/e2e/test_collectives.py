"""Collectives over the devices of one process, against NumPy."""

import functools

import numpy as np
import pytest

from collectives import collective, compile_for
from harness import call, run_module

RANDOM = np.random.default_rng(0)
COMBINERS = {
    "addf": (np.add, "f32"),
    "mulf": (np.multiply, "f32"),
    "minimumf": (np.minimum, "f64"),
    "maximumf": (np.maximum, "f32"),
    "addi": (np.add, "i64"),
    "muli": (np.multiply, "i32"),
    "mins": (np.minimum, "i8"),
    "maxs": (np.maximum, "i32"),
    "ori": (np.logical_or, "i1"),
}
PROGRAM = "".join(
    [
        *(collective(kind, f"all_reduce {kind} $", f"?x{t}") for kind, (_, t) in COMBINERS.items()),
        collective("halves", "all_reduce addf $", "?xf16"),
        collective("scalar", "all_reduce addf $", "f32"),
        collective("large", "all_reduce addf $", "?x?x48xf32"),
        collective("gather_rows", "all_gather $ axis 0", "?x5xf32"),
        collective("gather_columns", "all_gather $ axis 1", "?x5xf32", "?x15xf32"),
        collective("scatter_rows", "reduce_scatter addf $ axis 0", "?x6xf32"),
        collective("scatter_columns", "reduce_scatter maximumf $ axis 1", "?x6xf32", "?x2xf32"),
        collective("exchange", "all_to_all $ split 1 concat 0", "?x6xf32", "?x2xf32"),
    ]
)


@pytest.fixture(scope="module", params=["vmvx gfx942 host", "sm_80 sm_80 sm_80"], ids=str)
def module(request, tmp_path_factory):
    return compile_for(PROGRAM, tmp_path_factory.mktemp("collectives"), request.param.split())


def shards(*shape, dtype="f32"):
    kind = {"i1": bool}.get(dtype) or f"{dtype[0]}{int(dtype[1:]) // 8}"
    values = RANDOM.normal(0, 20, (3, *shape))
    return [np.asarray(shard) for shard in (values > 9 if kind is bool else values.astype(kind))]


def check(module, function, inputs, expected):
    """The order of a combination is fixed, so even floats are exact."""
    got = run_module(module, inputs, f"--function={function}", outputs=3)
    for member in range(3):
        np.testing.assert_array_equal(got[member], expected[member], strict=True)


@pytest.mark.parametrize("kind", COMBINERS)
def test_all_reduce_combines_in_the_order_of_the_group(module, kind):
    combine, dtype = COMBINERS[kind]
    inputs = shards(37, dtype=dtype)
    check(module, kind, inputs, [functools.reduce(combine, inputs)] * 3)


def test_halves_are_rounded_once(module):
    inputs = shards(100, dtype="f16")
    total = sum(shard.astype(np.float32) for shard in inputs).astype(np.float16)
    assert (total != sum(inputs)).any()
    check(module, "halves", inputs, [total] * 3)


@pytest.mark.parametrize(
    ("function", "shape"),
    [("scalar", ()), ("addf", (0,)), ("large", (5, 7, 48)), ("large", (0, 7, 48))],
)
def test_all_reduce_takes_any_shape(module, function, shape):
    inputs = shards(*shape)
    check(module, function, inputs, [np.asarray(sum(inputs))] * 3)


@pytest.mark.parametrize("axis", [0, 1])
def test_all_gather_concatenates(module, axis):
    inputs = shards(4, 5)
    check(
        module, ["gather_rows", "gather_columns"][axis], inputs, [np.concatenate(inputs, axis)] * 3
    )


def test_reduce_scatter_gives_each_member_its_block(module):
    inputs = shards(9, 6)
    check(module, "scatter_rows", inputs, np.split(sum(inputs), 3))
    check(module, "scatter_columns", inputs, np.split(np.max(inputs, 0), 3, axis=1))


def test_all_to_all_trades_blocks(module):
    inputs = shards(4, 6)
    check(module, "exchange", inputs, np.split(np.concatenate(inputs), 3, axis=1))


@pytest.mark.parametrize(
    ("function", "shapes", "message"),
    [
        ("addf", ["4", "4", "5"], "meets extent 4 on one device and 5 on another"),
        ("large", ["2x3x48", "3x2x48", "2x3x48"], "meets extent 2 on one device and 3 on another"),
        ("scatter_rows", ["4x6"] * 3, "cannot split extent 4 evenly among 3 devices"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(module, function, shapes, message):
    inputs = [f"--input={shape}xf32" for shape in shapes]
    assert message in call("ingot-run", module, f"--function={function}", *inputs, status=1).stderr


def test_a_loop_may_overwrite_what_it_has_shared(tmp_path):
    program = """
      func.func @main(%a: tensor<?xf32> {ingot.affinity = @d0}, %steps: index)
          -> (tensor<?xf32>, tensor<?xf32>, tensor<2xbf16>) {
        %zero = arith.constant 0 : index
        %one = arith.constant 1 : index
        %b = flow.tensor.transfer %a : tensor<?xf32> to @d1
        %r:2 = scf.for %i = %zero to %steps step %one iter_args(%x = %a, %y = %b)
            -> (tensor<?xf32>, tensor<?xf32>) {
          %sum:2 = flow.all_reduce addf %x, %y on [@d0, @d1] : tensor<?xf32>
          %more = arith.addf %x, %sum#0 : tensor<?xf32>
          %less = arith.subf %y, %sum#1 : tensor<?xf32>
          scf.yield %more, %less : tensor<?xf32>, tensor<?xf32>
        }
        %c = arith.constant dense<[1.0, 2.0]> : tensor<2xbf16>
        %twice:2 = flow.all_reduce addf %c, %c on [@d1, @d0] : tensor<2xbf16>
        return %r#0, %r#1, %twice#0 : tensor<?xf32>, tensor<?xf32>, tensor<2xbf16>
      }"""
    module = compile_for(program, tmp_path, ["host", "gfx942"])
    expected = ["3xf32=201,402,603", "3xf32=-199,-398,-597", "2xbf16=2,4"]
    printed = call("ingot-run", module, "--input=3xf32=1,2,3", "--input=100").stdout
    assert printed.splitlines() == [line.replace(",", " ") for line in expected]
