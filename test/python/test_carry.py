"""`--carry`, against ONNX Runtime with the outputs fed back by hand."""

import json

import numpy as np
import onnx
import pytest

import ingot
from graphs import Graph
from harness import assert_all_close, call, compile_model
from models import exported
from reference import run_reference
from state import list_allocations, run_steps

RANDOM = np.random.default_rng(0)
HEADS, KEY_HEADS, SIZE = 4, 2, 16


def normal(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def carry_flags(carry):
    return [f"--carry={output}={name}" for output, name in carry.items()]


def check_calls(model, module, carry, first, calls):
    """`first` gives the carried inputs that go with the first of `calls`, or one after a None."""
    graph = onnx.load(model).graph if not isinstance(model, onnx.ModelProto) else model.graph
    inputs, outputs = [x.name for x in graph.input], [x.name for x in graph.output]
    supplied = [name for name in inputs if name not in carry.values()]
    state, expected = None, []
    for arrays in calls:
        if arrays is None:
            state = None
            continue
        feed = dict(zip(supplied, arrays, strict=True)) | (state or first(arrays))
        results = dict(zip(outputs, run_reference(model, [feed[x] for x in inputs]), strict=True))
        state = {name: results.pop(output) for output, name in carry.items()}
        expected.append(list(results.values()))
    results = run_steps(module, [arrays and ("main", arrays) for arrays in calls])
    for got, want in zip(results, expected, strict=True):
        assert_all_close(got, want)


def spelled_attention(g, q, k, v, past):
    def split(x, heads):
        return g("Transpose", g("Reshape", x, [0, 0, heads, SIZE]), perm=[0, 2, 1, 3])

    def repeat(x):
        grouped = g("Expand", g("Unsqueeze", x, [2]), [1, 1, HEADS // KEY_HEADS, 1, 1])
        return g("Reshape", grouped, [0, HEADS, -1, SIZE])

    keys, values = (
        g("Concat", old, split(x, KEY_HEADS), axis=-2) for old, x in zip(past, (k, v), strict=True)
    )
    scores = g("MatMul", split(q, HEADS), g("Transpose", repeat(keys), perm=[0, 1, 3, 2]))
    g("MatMul", g("Softmax", g("Mul", scores, 0.25)), repeat(values))
    return g("Identity", keys), g("Identity", values)


def standard_attention(g, q, k, v, past):
    form = {"q_num_heads": HEADS, "kv_num_heads": KEY_HEADS, "is_causal": 1}
    return g.multi("Attention", 3, q, k, v, "", *past, **form)[1:]


def multi_head_attention(g, q, k, v, past):
    form = {"num_heads": KEY_HEADS, "domain": "com.microsoft"}
    return g.multi("MultiHeadAttention", 3, v, k, v, "", "", "", *past, **form)[1:]


def group_query_attention(g, q, k, v, past):
    total = g("Add", g("Shape", past[0], start=2, end=3), g("Shape", q, start=1, end=2))
    total = g("Cast", total, to=onnx.TensorProto.INT32)
    lasts = g("Expand", g("Sub", total, np.int32(1)), g("Shape", q, end=1))
    form = {"num_heads": HEADS, "kv_num_heads": KEY_HEADS, "domain": "com.microsoft"}
    return g.multi("GroupQueryAttention", 3, q, k, v, *past, lasts, g("Squeeze", total), **form)[1:]


SPELLINGS = [spelled_attention, standard_attention, multi_head_attention, group_query_attention]


def tokens(batch, count):
    return [normal(batch, count, heads * SIZE) for heads in (HEADS, KEY_HEADS, KEY_HEADS)]


def decoder(spellings):
    g, carry = Graph(opset=23), {}
    q, k, v = (g.input(x, "batch sequence") for x in tokens(1, 1))
    for number, spell in enumerate(spellings):
        past = [g.input(normal(1, KEY_HEADS, 1, SIZE), f"batch _ past{number}") for _ in "kv"]
        carry |= zip(spell(g, q, k, v, past), past, strict=True)
    return g.model(), carry


@pytest.mark.parametrize("target", ["host", "vmvx", "gfx942", "sm_80"])
def test_caches_of_every_spelling(target, tmp_path):
    model, carry = decoder(SPELLINGS)
    module = compile_model(model, tmp_path, *carry_flags(carry), target=target)

    def first(arrays):
        return dict.fromkeys(carry.values(), normal(len(arrays[0]), KEY_HEADS, 0, SIZE))

    calls = [tokens(2, count) for count in (5, 1, 1, 1, 1)]
    calls += [None, *(tokens(1, count) for count in (1, 1, 9, 1))]
    check_calls(model, module, carry, first, calls)


@pytest.mark.parametrize(("target", "flags"), [("host", []), ("sm_80", ["--precision=f16"])])
def test_a_token_never_copies_the_cache(target, flags, tmp_path):
    model, carry = decoder(SPELLINGS)
    module = compile_model(model, tmp_path, *carry_flags(carry), *flags, target=target)
    inputs, calls = tokens(1, 1), 100
    sizes = list_allocations(module, inputs, f"--calls={calls}")
    # The arena and the outputs of a call are smaller than one cache of 16 tokens. So all that is
    # larger is growth, and one cache copied in each call would add 50 times its final size.
    one_cache = calls * inputs[1].nbytes
    large = sum(size for size in sizes if size > 16 * inputs[1].nbytes)
    assert len(carry) * one_cache < large < 5 * len(carry) * one_cache


def test_cache_stays_with_the_nodes_that_append_to_it(tmp_path):
    model, carry = decoder([standard_attention])
    flags = ["--target=gpu=sm_80", "--place=attention*=gpu", *carry_flags(carry)]
    module = compile_model(model, tmp_path, *flags, target="cpu=host")
    state = json.loads(call("ingot-inspect", module, "--json").stdout)["state"]
    assert [entry["device"] for entry in state] == ["gpu", "gpu"]
    inputs = tokens(1, 1)
    sizes = list_allocations(module, inputs, "--calls=40")
    assert sum(size > 16 * inputs[1].nbytes for size in sizes) < 10
    empty = dict.fromkeys(carry.values(), normal(1, KEY_HEADS, 0, SIZE))
    check_calls(model, module, carry, lambda _: empty, [tokens(1, n) for n in (3, 1, 1)])


def test_state_that_is_not_appended_to(tmp_path):
    g = Graph()
    x = g.input(normal(2, 3, 4), "batch sequence")
    hidden, count = g.input(normal(2, 4), "batch"), g.input(np.array(0))
    window, previous = g.input(normal(2, 0, 4), "batch kept"), g.input(normal(2, 0, 4), "a b")
    left, right = (g.input(normal(4)) for _ in "lr")
    mean = g("ReduceMean", x, [1], keepdims=0)
    carry = {
        g("Tanh", g("Add", hidden, mean)): hidden,
        g("Add", count, 1): count,
        g("Slice", g("Concat", window, x, axis=1), [-4], [2**62], [1]): window,
        g("Identity", x): previous,
        g("Identity", right): left,
        g("Add", left, g("ReduceSum", mean, [0], keepdims=0)): right,
    }
    for name in carry.values():
        g("Neg", name)

    def first(arrays):
        batch = len(arrays[0])
        shapes = {hidden: (batch, 4), window: (batch, 0, 4), previous: (0, 0, 4), left: 4, right: 4}
        zeros = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
        return zeros | {count: np.array(0)}

    module = compile_model(g.model(), tmp_path, *carry_flags(carry))
    calls = [[normal(2, count, 4)] for count in (3, 1, 2, 5)]
    check_calls(g.model(), module, carry, first, [*calls, None, [normal(3, 1, 4)]])


def log_model(past_dims="batch past"):
    """Its cache is the input `x1`, and the output `concat0:0`."""
    g = Graph()
    x = g.input(normal(1, 1, 4), "batch sequence")
    g("Concat", past := g.input(normal(1, 1, 4), past_dims), x, axis=1)
    g("Neg", past)
    g("Shape", x)
    return g.model()


def test_state_starts_with_the_extents_that_the_model_requires():
    module = ingot.compile(log_model("rows past width"), carry={"concat0:0": "x1"})
    assert module.state[0].shape == ("batch", "past", 4)
    assert module(normal(3, 2, 4))[0].shape == (3, 0, 4)


def test_bound_input_is_the_first_value(tmp_path):
    np.save(tmp_path / "first.npy", first := normal(2, 3, 4))
    flags = [f"--bind=x1=@{tmp_path / 'first.npy'}"]
    module = ingot.compile(log_model(), carry={"concat0:0": "x1"}, options=flags)
    x = normal(2, 1, 4)
    assert_all_close([module(x)[0], module(x)[0]], [-first, -np.concatenate([first, x], 1)])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["present*=past*"], "no output matches; the model's outputs are: 'concat0:0', 'neg1:0'"),
        (["concat*:0=y*"], "would become input 'y0', but the model's inputs are: 'x0', 'x1'"),
        (["shape2:0=x1"], "'shape2:0' is tensor<3xi64>, which input 'x1' cannot take"),
        (["concat0:0=x1", "neg*:0=x*"], "'concat0:0' and 'neg1:0' would both become input 'x1'"),
        (["concat*=x1"], "both sides need the same number of"),
        (["concat0:0"], "expected an output and an input"),
    ],
)
def test_refusals(flags, message):
    with pytest.raises(ingot.Error, match=message):
        ingot.compile(log_model(), options=[f"--carry={flag}" for flag in flags])


def test_functions_share_the_state_of_one_name(tmp_path):
    program = """
    func.func @prefill(%x: tensor<?xi32>) -> (tensor<?xi32> {ingot.name = "present.0.key"}) {
      return %x : tensor<?xi32>
    }
    func.func @decode(%x: tensor<1xi32>,
                      %past: tensor<?xi32> {ingot.name = "past_key_values.0.key"})
        -> (tensor<?xi32>, tensor<?xi32> {ingot.name = "present.0.key"}) {
      %all = tensor.concat dim(0) %past, %x : (tensor<?xi32>, tensor<1xi32>) -> tensor<?xi32>
      return %all, %all : tensor<?xi32>, tensor<?xi32>
    }"""
    path = compile_model(program, tmp_path, "--carry=present.*=past_key_values.*")
    functions = ingot.load(path).functions
    functions["prefill"]([1, 2])
    assert [functions["decode"]([x]).tolist() for x in (3, 4)] == [[1, 2, 3], [1, 2, 3, 4]]

    printed = call("ingot-run", path, "--function=decode", "--input=1xi32=5", "--calls=3").stdout
    assert printed == "3xi32=5 5 5\n"
    line = "past_key_values.0.key  i32[?]  appended in place along axis 0"
    assert line in call("ingot-inspect", path).stdout
    # Each measurement starts afresh, or the last would read a far longer state than the first.
    flags = ["--function=decode", "--input=1xi32=5", "--iterations=50", "--profile", "--json"]
    kernels = json.loads(call("ingot-bench", path, *flags).stdout)["kernels"]
    assert 0 < sum(kernel["bytes"] for kernel in kernels) < 50


@pytest.mark.models
@pytest.mark.parametrize("flags", [[], ["--exporter=legacy"], ["--opset=23"]], ids=str)
@pytest.mark.parametrize(("name", "heads", "size"), [("llama", 2, 32), ("gpt2", 4, 64)])
def test_exported_decoder(name, heads, size, flags, tmp_path):
    model = exported(name, *flags).model
    module = compile_model(model, tmp_path, "--carry=present_*=past_*")
    state = json.loads(call("ingot-inspect", module, "--json").stdout)["state"]
    assert [entry["append_axis"] for entry in state] == [2] * 4
    carry = {entry["name"].replace("past", "present"): entry["name"] for entry in state}

    calls, total = [], 0
    for count in (5, 1, 1, 1, 3, 1):
        positions = np.tile(np.arange(total, total := total + count), (2, 1))
        calls.append([RANDOM.integers(1000, size=(2, count)), np.ones((2, total), int), positions])
    empty = dict.fromkeys(carry.values(), normal(2, heads, 0, size))
    check_calls(model, module, carry, lambda _: empty, calls)
