"""Graphs within graphs, functions and recurrent layers, against ONNX Runtime."""

import numpy as np
import onnx.parser
import pytest

from harness import assert_all_close, call, compile_model, run_module, write_model
from reference import run_reference

HEADER = '<ir_version: 10, opset_import: ["" : 21, "own" : 1]>'
X = np.arange(12, dtype=np.float32).reshape(4, 3) - 5


def compare(text, folder, target, *calls):
    model = onnx.parser.parse_model(HEADER + text)
    module = compile_model(model, folder, target=target)
    for arguments in calls:
        inputs = [np.asarray(argument) for argument in arguments]
        expected = run_reference(model, inputs)
        assert_all_close(run_module(module, inputs, outputs=len(expected)), expected)


def test_branches(tmp_path, target):
    """The first branch needs four rows, which must not be assumed anywhere else."""
    text = """
    main (bool c, float[n, 3] x) => (float[?, ?] y, float[?, ?] z, int64[2] shape)
        <float[4, 1] w = {1, 2, 3, 4}> {
      y, z = If (c) <
        then_branch = yes () => (float[?, ?] a, float[?, ?] b) {
          a = Concat <axis = 1> (x, w)
          b = Neg (x)
        },
        else_branch = no () => (float[?, ?] d, float[?, ?] e) {
          d = Concat <axis = 0> (x, x)
          e = Abs (x)
        }>
      shape = Shape (x)
    }"""
    compare(text, tmp_path, target, (True, X), (False, X), (False, X[:1]))


def test_loops(tmp_path, target):
    """One loop is counted and stacks in place; the other stops on data, and its state grows."""
    text = """
    main (int64 count, float[n, 3] x)
        => (float[?, 3] a, float[?, ?, 3] b, float[?, 3] c, float[?] d)
        <bool yes = {1}, float limit = {400}> {
      a, b = Loop (count, yes, x) <body = counted (int64 i, bool go, float[?, 3] s)
          => (bool again, float[?, 3] next, float[?, 3] seen) {
        again = Identity (go)
        step = Cast <to = 1> (i)
        next = Add (s, step)
        seen = Mul (s, x)
      }>
      c, d = Loop (count, yes, x) <body = growing (int64 j, bool on, float[?, 3] t)
          => (bool more, float[?, 3] longer, float total) {
        longer = Concat <axis = 0> (t, x)
        total = ReduceL1 <keepdims = 0> (longer)
        more = Less (total, limit)
      }>
    }"""
    compare(text, tmp_path, target, (3, X), (50, X), (1, X[:2]))


def test_scan(tmp_path, target):
    text = """
    main (float[n] start, float[n, 3] x) => (float[?] last, float[?, ?] sums) {
      last, sums = Scan (start, x) <num_scan_inputs = 1, scan_input_axes = [1],
          scan_input_directions = [1], scan_output_axes = [1], scan_output_directions = [1],
          body = add (float[?] sum, float[?] column) => (float[?] next, float[?] copy) {
        next = Add (sum, column)
        copy = Neg (next)
      }>
    }"""
    compare(text, tmp_path, target, (X[:, 0], X), (X[:1, 0], X[:1]))


def test_functions(tmp_path, target):
    text = """
    main (float[n, 3] x) => (float[?, 3] y, float[?, 3] z) <float low = {-1}> {
      y = own.Twice <slope = 0.5> (x)
      z = own.Leak (x, low)
    }
    <domain: "own", opset_import: ["" : 21, "own" : 1]>
    Twice <slope> (x) => (z) {
      y = own.Leak <rate: float = @slope> (x)
      z = own.Leak (y)
    }
    <domain: "own", opset_import: ["" : 21]>
    Leak <rate: float = 0.25> (x, least) => (z) {
      y = LeakyRelu <alpha: float = @rate> (x)
      z = Clip (y, least)
    }"""
    compare(text, tmp_path, target, (X,))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = own.Again (x)", "or a function calls itself"),
        (
            """y = If (c) <then_branch = a () => (float u) { u = Frobnicate (x) },
                           else_branch = b () => (float v) { v = Transmogrify (x) }>""",
            "Frobnicate (opset 21): node 'u'\n  Transmogrify (opset 21): node 'v'",
        ),
        (
            """y = If (c) <then_branch = a () => (float u) { u = Neg (x) },
                           else_branch = b () => (float v) { v = Flatten (x) }>""",
            "f32 of shape [2] on one path and f32 of shape [2, 1] on another",
        ),
    ],
)
def test_refusal(body, message, tmp_path):
    text = f"""main (bool c, float[2] x) => (float y) {{ {body} }}
    <domain: "own", opset_import: ["own" : 1]> Again (x) => (y) {{ y = own.Again (x) }}"""
    path = write_model(onnx.parser.parse_model(HEADER + text), tmp_path)
    assert message in call("ingot-compile", path, "-o", tmp_path / "out.ingot", status=1).stderr


def test_recurrent_layers(g, check):
    x, lengths = g.input(g.random(5, 3, 4), "t n"), g.input(np.int32([5, 2, 4]), "n")

    def add(op_type, gates, direction, *optional, **attributes):
        ways = 2 if direction == "bidirectional" else 1
        weights = [g.random(ways, gates * 2, 4), g.random(ways, gates * 2, 2)]
        inputs = [x, *weights, g.random(ways, gates * 4), *optional]
        outputs = 3 if op_type == "LSTM" else 2
        g.multi(op_type, outputs, *inputs, hidden_size=2, direction=direction, **attributes)

    state = g.input(g.random(2, 3, 2), "_ n")
    add("RNN", 1, "reverse", activations=["LeakyRelu"], activation_alpha=[0.3])
    add("GRU", 3, "forward", lengths)
    add("GRU", 3, "reverse", linear_before_reset=1, clip=0.8)
    add("LSTM", 4, "bidirectional", lengths, state, state, g.random(2, 6))
    add("LSTM", 4, "forward", input_forget=1)
    check()
