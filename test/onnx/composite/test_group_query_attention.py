"""The options of GroupQueryAttention, against ONNX Runtime."""

import numpy as np
import pytest

from harness import check_model
from reference import run_reference

INPUTS = [
    "cos",
    "sin",
    "position_ids",
    "bias",
    "sink",
    "k_scale",
    "v_scale",
    "q_norm",
    "k_norm",
    "query_lengths",
]


@pytest.fixture
def attend(g):
    """Adds a node with `count` queries, a past of `capacity` rows and sequences of `lengths`."""

    def add(count, capacity, lengths, total=None, key_count=None, outputs=3, **options):
        batch, key_count = len(lengths), count if key_count is None else key_count
        dims = f"n{batch} s{count}"
        queries = g.input(g.random(batch, count, 64), dims)
        key_dims = dims if key_count == count else f"n{batch} k{key_count}"
        keys, values = (g.input(g.random(batch, key_count, 32), key_dims) for _ in range(2))
        dtype = np.int8 if "k_scale" in options else np.float32
        pasts = [g.random(batch, 2, capacity, 16, dtype=dtype) for _ in range(2)]
        return g.multi(
            "GroupQueryAttention",
            outputs,
            queries,
            keys,
            values,
            *(g.input(past, f"n{batch} _ p{capacity}") for past in pasts),
            g.input(np.int32(lengths) - 1, f"n{batch}"),
            g.input(np.array(total or max(lengths), np.int32)),
            *(options.pop(name, "") for name in INPUTS),
            num_heads=4,
            kv_num_heads=2,
            domain="com.microsoft",
            **options,
        )

    return add


@pytest.fixture
def rotary(g):
    return {"cos": g.random(32, 8), "sin": g.random(32, 8), "do_rotary": 1}


def test_bidirectional_attention_and_padded_prompts(attend, check):
    attend(4, 0, [4, 2], causal=0)
    attend(3, 2, [5], causal=0)
    attend(5, 0, [5, 2])
    attend(5, 0, [5, 2], local_window_size=2)
    check()


def test_position_ids(attend, rotary, check):
    position_ids = np.int64([[5, 9, 7], [20, 11, 3]])
    attend(3, 0, [3, 3], position_ids=position_ids, **rotary)
    attend(3, 2, [5], position_ids=position_ids[:1], **rotary)
    attend(1, 4, [5, 3], position_ids=position_ids[:, :1].copy(), **rotary)
    check()


def test_sinks_and_score_outputs(g, attend, check):
    attend(4, 0, [4], sink=g.random(4))
    attend(1, 6, [7, 3], sink=g.random(4), local_window_size=3)
    attend(3, 0, [3], smooth_softmax=1)
    for mode in [1, 2]:
        bias = g.random(1, 1, 3, 5)
        attend(3, 2, [5], outputs=4, qk_output=mode, softcap=2.0, local_window_size=3, bias=bias)
    check()


def test_a_cache_shared_with_another_layer(attend, rotary, check):
    attend(1, 8, [6, 4], key_count=0, **rotary)
    attend(3, 6, [6], key_count=0, **rotary)
    check()


def test_an_int8_cache(g, attend, check):
    for mode, shape in [("PER_TENSOR", [1]), ("PER_CHANNEL", [1, 2, 1, 16])]:
        scales = {name: np.exp(g.random(*shape) / 4) / 64 for name in ["k_scale", "v_scale"]}
        attend(2, 4, [6], k_quant_type=mode, v_quant_type=mode, kv_cache_bit_width=8, **scales)
    check()


def keep_rows(g, tensor, counts, shape):
    """Zeroes the rows from `counts` on, which are unspecified, along the last axis but one."""
    is_valid = np.arange(shape[-2]) < np.int64(counts)[:, None]
    g("Where", is_valid.reshape(len(counts), *shape[1:-1], 1), tensor, 0.0)


def test_padded_chunks(g, attend, rotary, check):
    for count, lengths, query_lengths, options in [
        (4, [9, 7], [4, 2], rotary),
        (3, [2, 5], [2, 0], {"local_window_size": 2}),
        (1, [3, 5], [0, 1], {}),
    ]:
        output, *_ = attend(
            count, 12, lengths, 12, query_lengths=np.int32(query_lengths), **options
        )
        keep_rows(g, output, query_lengths, [2, count, 64])
    check()


@pytest.mark.parametrize("capacity", [3, 5])
def test_a_window_cache(g, attend, rotary, capacity, check):
    window, step = 3, capacity - 2
    for count, lengths, query_lengths in [
        (1, [2, 6, 21], None),
        (7, [7], None),
        (4, [13], None),
        (3, [8, 4], [3, 1]),
    ]:
        options = rotary | {"bias": g.random(1, 4, count, max(lengths))}
        if query_lengths:
            options["query_lengths"] = np.int32(query_lengths)
        output, *caches = attend(
            count, capacity, lengths, sliding_window_cache=1, local_window_size=window, **options
        )
        keep_rows(g, output, query_lengths or [count] * len(lengths), [len(lengths), count, 64])
        evicted = -(-np.maximum(np.int64(lengths) - capacity, 0) // step) * step
        for cache in caches:
            keep_rows(g, cache, lengths - evicted, [len(lengths), 1, capacity, 16])
    check()


def test_query_and_key_norms(g, attend, rotary, variant):
    """ONNX Runtime has these inputs only on GPUs, so the expected results use separate nodes."""
    weights = {"q_norm": g.random(16), "k_norm": g.random(16)}
    attend(3, 2, [5], qk_norm_epsilon=0.5, k_norm_epsilon=2.0, **weights, **rotary)
    model = g.model()

    node = g.nodes.pop()
    for index, epsilon in enumerate([0.5, 2.0]):
        heads = g("Reshape", node.input[index], [1, 3, -1, 16])
        normalized = g(
            "SimplifiedLayerNormalization", heads, node.input[14 + index], epsilon=epsilon
        )
        node.input[index] = g("Reshape", normalized, [1, 3, -1])
    del node.input[9:]
    g.nodes.append(node)
    check_model(model, g.arrays, run_reference(g.model(), g.arrays), target=variant[0])
