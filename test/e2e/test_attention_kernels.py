"""Attention as one kernel, however it is spelled, against its formula in NumPy."""

import re

import numpy as np
import pytest

from attention import Spelling, attend, build_graph, make_inputs
from graphs import Graph
from harness import GPUS, assert_close, call, compile_model, run_module, write_model

SPELLINGS = {
    "plain": Spelling(),
    "pytorch": Spelling(scale="both", causal=True, padding=True, zeroes_nans=True, group=4),
    "lowest": Spelling(causal=True, padding=True, penalty="lowest", depth=24, columns=40),
    "capped": Spelling(scale="query", bias=True, cap=2.0, causal=True, depth=7, columns=5),
    "spelled_softmax": Spelling(spelled=True, padding=True, group=2, heads=2),
    "big_head": Spelling(heads=1, depth=200, columns=136),
    "half": Spelling(dtype=np.float16, causal=True, padding=True, penalty="lowest", group=2),
}

# Batch, queries and keys: several blocks of each, one token, one key, and nothing at all.
SIZES = [(1, 290, 301), (2, 70, 70), (2, 1, 150), (3, 2, 9), (1, 1, 1), (1, 3, 0), (1, 0, 5)]


def list_kernels(model, folder, target="host"):
    flags = [f"--target={target}", "--compile-to=flow", "-o", "-"]
    text = call("ingot-compile", write_model(model, folder), *flags).stdout
    return re.findall(r"flow\.kernel (?:private )?@\w*_([a-z]+)\b", text)


def check(spelling, module, inputs):
    (got,) = run_module(module, inputs)
    assert_close(got, attend(spelling, inputs), name=str([x.shape for x in inputs[:2]]))


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings(name, target, tmp_path):
    spelling = SPELLINGS[name]
    model = build_graph(spelling).model()
    module = compile_model(model, tmp_path, target=target)
    # A GPU's blocks are smaller, and the stand-in is slow.
    for sizes in SIZES[target in GPUS :]:
        check(spelling, module, make_inputs(spelling, *sizes))


@pytest.mark.parametrize("name", SPELLINGS)
def test_scores_masks_and_heads_need_no_other_kernel(name, tmp_path):
    spelling = SPELLINGS[name]
    kernels = list_kernels(build_graph(spelling).model(), tmp_path)
    # The mask of the padding is a vector, or without positions a matrix that all heads share.
    assert kernels == ["elementwise"] * (len(kernels) - 1) + ["attention"]
    assert len(kernels) <= 1 + spelling.padding


@pytest.mark.parametrize("sizes", [(2, 37, 37), (1, 1, 33)])
def test_static_shapes(sizes, target, tmp_path):
    spelling = SPELLINGS["pytorch"]
    model = build_graph(spelling, "static", sizes).model()
    check(spelling, compile_model(model, tmp_path, target=target), make_inputs(spelling, *sizes))


@pytest.mark.parametrize("zeroes_nans", [False, True])
def test_scores_that_are_not_finite(zeroes_nans, target, tmp_path):
    spelling = Spelling(bias=True, zeroes_nans=zeroes_nans)
    module = compile_model(build_graph(spelling).model(), tmp_path, target=target)
    for count in [6, 1]:
        inputs = make_inputs(spelling, 2, count, 300)
        queries, keys, _, bias = inputs
        queries[0, 0, 0] = np.nan
        keys[1, 0, 299, 1] = np.nan
        bias[1, 0, 280] = np.inf
        bias[2, 0] = -np.inf
        bias[3, 0, :290] = -np.inf
        bias[3, -1, -1] = 1e30
        check(spelling, module, inputs)


def test_the_guard_for_fully_masked_rows_is_fused(tmp_path):
    graph = Graph(opset=25)
    queries, keys, values = (graph.input(graph.random(1, 2, 4, 16), "n _ s") for _ in range(3))
    mask = graph.input(graph.random(4, 4), "s s")
    graph("Attention", queries, keys, values, mask, is_causal=1, left_window_size=2, softcap=2.0)
    assert list_kernels(graph.model(), tmp_path) == ["attention"]


def test_weights_that_are_wanted_stay_in_memory(tmp_path):
    graph = Graph()
    q, k, v = (graph.input(graph.random(2, 20, 20)) for _ in range(3))
    weights = graph("Softmax", graph("MatMul", q, k))
    graph("MatMul", weights, v)
    graph("Neg", weights)
    assert "attention" not in list_kernels(graph.model(), tmp_path)
    graph.check(tmp_path, "host")


@pytest.mark.parametrize("kind", ["transposed", "across_queries", "reused"])
def test_graphs_that_only_look_like_attention(kind, tmp_path):
    graph = Graph()
    q, k, v = (graph.input(graph.random(2, 20, 20)) for _ in range(3))
    scores = graph("MatMul", q, k)
    if kind == "transposed":
        scores = graph("Add", scores, graph("Transpose", scores, perm=[0, 2, 1]))
    weights = graph("Softmax", scores, axis=1 if kind == "across_queries" else 2)
    graph("MatMul", weights, scores if kind == "reused" else v)
    assert "attention" not in list_kernels(graph.model(), tmp_path)
    graph.check(tmp_path, "host")


def test_attention_of_attention_with_transposed_operands(target, tmp_path):
    """One's result is the other's product, which only one kernel can compute."""
    graph = Graph()
    q, k, v, w = (graph.input(graph.random(20, 20)) for _ in range(4))
    first = graph("MatMul", graph("Softmax", graph("MatMul", q, k)), v)
    graph("Relu", graph("MatMul", w, graph("Softmax", first, axis=0)))
    graph.check(tmp_path, target)


def test_the_attention_operator_with_a_cache(target, tmp_path):
    graph = Graph(opset=23)

    def make(count, past):
        new = [graph.random(2, heads, count, 16) for heads in (4, 2, 2)]
        return new + [graph.random(2, 2, past, 16) for _ in range(2)]

    arrays = make(5, 40)
    q, k, v = (graph.input(x, "batch _ count") for x in arrays[:3])
    past = [graph.input(x, "batch _ past") for x in arrays[3:]]
    y = graph.multi("Attention", 3, q, k, v, "", *past, is_causal=1)[0]
    graph("Relu", y)
    assert "attention" in list_kernels(graph.model(), tmp_path)
    graph.check(tmp_path, target, make(1, 130), make(33, 1))


BRANCHING = """
!matrix = tensor<2x24x24xf32>
#all = affine_map<(b, i, j) -> (b, i, j)>
func.func @main(%first: !matrix, %k: !matrix, %v: !matrix) -> !matrix {
  %zeros = arith.constant dense<0.0> : !matrix
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %last = scf.for %step = %c0 to %c2 step %c1 iter_args(%q = %first) -> !matrix {
    %empty = tensor.empty() : !matrix
    %products = linalg.batch_matmul ins(%q, %k : !matrix, !matrix) outs(%zeros : !matrix) -> !matrix
    %scores = linalg.generic
        {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel", "parallel"]}
        ins(%products : !matrix) outs(%empty : !matrix) {
    ^bb0(%product: f32, %unread: f32):
      %isPositive = arith.cmpf ogt, %product, %zero : f32
      %score = scf.if %isPositive -> f32 {
        %root = math.sqrt %product : f32
        scf.yield %root : f32
      } else {
        scf.yield %product : f32
      }
      linalg.yield %score : f32
    } -> !matrix
    %weights = linalg.softmax dimension(2) ins(%scores : !matrix) outs(%empty : !matrix) -> !matrix
    %y = linalg.batch_matmul ins(%weights, %v : !matrix, !matrix) outs(%zeros : !matrix) -> !matrix
    scf.yield %y : !matrix
  }
  return %last : !matrix
}"""


def test_in_a_loop_with_scores_that_branch(target, tmp_path):
    inputs = list(np.random.default_rng(0).standard_normal((3, 2, 24, 24), np.float32))
    want, k, v = inputs
    for _ in range(2):
        products = want @ k
        weights = np.exp(np.where(products > 0, np.sqrt(np.abs(products)), products))
        want = weights / weights.sum(2, keepdims=True) @ v
    assert "attention" in list_kernels(BRANCHING, tmp_path)
    assert_close(run_module(compile_model(BRANCHING, tmp_path, target=target), inputs)[0], want)
