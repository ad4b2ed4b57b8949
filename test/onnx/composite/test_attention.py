"""Attention, rotary embeddings and ONNX Runtime's fused operators, against ONNX Runtime."""

import numpy as np
from onnx import TensorProto

from harness import check_model
from reference import run_reference, run_specification

MICROSOFT = {"domain": "com.microsoft"}


def test_attention(g, check):
    g.opset = 23
    q, k, v = (g.input(g.random(2, 4, 3, 8), "n _ s") for _ in range(3))
    g("Attention", q, k, v, is_causal=1)
    g("Attention", q, k, v, g.input(g.random(2, 1, 3, 3), "n _ s s"), scale=0.3)
    g("Attention", q, k, v, g.input(np.tri(3, dtype=bool), "s s"), softcap=0.0)
    q, k, v = (g.input(g.random(2, 3, width), "n s") for width in [32, 16, 12])
    past = [g.input(g.random(2, 2, 5, width), "n _ p") for width in [8, 6]]
    g.multi("Attention", 3, q, k, v, "", *past, q_num_heads=4, kv_num_heads=2, softcap=2.0)
    check()


def test_attention_masks(g, check):
    g.opset, g.oracle = 25, run_specification
    q = g.input(g.random(2, 4, 3, 8), "n _ s")
    k, v = (g.input(g.random(2, 2, 7, 8), "n _ t") for _ in range(2))
    flags = np.arange(7) > np.int64([[0], [9], [4]])
    masks = g.input(flags, "s t"), g.input(np.where(flags, g.random(3, 7), -np.inf), "s t")
    lengths = "", "", "", g.input(np.int64([6, 2]), "n")
    for mask in masks:
        g("Attention", q, k, v, mask, is_causal=1, softcap=2.0)
    for mode in [1, 2, 3]:
        g.multi("Attention", 4, q, k, v, masks[1], softcap=2.0, qk_matmul_output_mode=mode)
    g("Attention", q, k, v, *lengths, is_causal=1)
    g("Attention", q, k, v, *lengths, left_window_size=1, right_window_size=2)
    g("Attention", q, k, v, "", k, v, is_causal=1, left_window_size=3)
    g("Attention", q, k, v, right_window_size=2**63 - 1, softmax_precision=TensorProto.DOUBLE)
    check()


def test_only_a_fully_masked_row_loses_its_nans(g, check):
    g.opset, g.oracle = 23, run_specification
    queries = g.random(1, 2, 3, 8)
    queries[0, 0, :2] = np.nan
    k, v = (g.input(g.random(1, 2, 3, 8), "n _ s") for _ in range(2))
    g("Attention", g.input(queries, "n _ s"), k, v, g.input(np.tri(3, k=-1, dtype=bool), "s s"))
    check()


def test_causal_multi_head_attention_with_other_key_counts(g, check):
    form = {"num_heads": 2, "unidirectional": 1, **MICROSOFT}
    past = [g.input(g.random(2, 2, 2, 4), "n _ p") for _ in range(2)]
    for query_count, key_count in [(3, 6), (1, 4), (4, 2)]:
        q = g.input(g.random(2, query_count, 8), f"n s{query_count}")
        k, v = (g.input(g.random(2, key_count, 8), f"n t{key_count}") for _ in range(2))
        g("MultiHeadAttention", q, k, v, **form)
        g.multi("MultiHeadAttention", 3, q, k, v, "", "", "", *past, **form)
    check()


def test_scores_of_multi_head_attention(g, variant):
    q, k, v = (g.input(g.random(2, 3, 8), "n s") for _ in range(3))
    bias = g.random(1, 2, 3, 3)
    g.multi("MultiHeadAttention", 4, q, k, v, "", "", bias, num_heads=2, **MICROSOFT)
    model = g.model()
    # ONNX Runtime does not infer this type.
    model.graph.output[3].type.tensor_type.elem_type = TensorProto.FLOAT
    check_model(model, g.arrays, run_reference(model, g.arrays), target=variant[0])


def test_rotary_embedding(g, check):
    g.opset = 23
    heads, flat = g.input(g.random(2, 3, 4, 8), "n _ s"), g.input(g.random(2, 4, 24), "n s")
    positions = g.input(g.random(2, 4, dtype=np.int64) % 9, "n s")
    whole, part = ([g.random(9, pairs), g.random(9, pairs)] for pairs in [4, 2])
    g("RotaryEmbedding", heads, *whole, positions)
    g("RotaryEmbedding", flat, *part, positions, num_heads=3, rotary_embedding_dim=4, interleaved=1)
    g("RotaryEmbedding", flat, positions, *whole, **MICROSOFT)
    g("RotaryEmbedding", heads, g.input(np.int64([3])), *whole, interleaved=1, **MICROSOFT)
    check()


def test_fused_activations_and_norms(g, check):
    x, skip = (g.input(g.random(2, 3, 8), "n s") for _ in range(2))
    scale, shift, bias = (g.random(8) for _ in range(3))
    for op_type in ["Gelu", "FastGelu", "QuickGelu"]:
        g(op_type, x, **MICROSOFT)
    for op_type in ["BiasGelu", "FastGelu"]:
        g(op_type, x, bias, **MICROSOFT)
    g("SimplifiedLayerNormalization", x, scale, epsilon=0.1)
    g("SkipLayerNormalization", x, skip, scale, shift, bias, epsilon=0.1, **MICROSOFT)
    g("SkipSimplifiedLayerNormalization", x, skip, scale, **MICROSOFT)
    for op_type in ["SkipLayerNormalization", "SkipSimplifiedLayerNormalization"]:
        g.multi(op_type, 4, x, skip, scale, bias, **MICROSOFT)
        g.nodes[-1].output[1:3] = ["", ""]
    check()


def test_fused_attention(g, check):
    q, k, v = (g.input(g.random(2, 3, 8), "n s") for _ in range(3))
    weights, bias, form = g.random(8, 24), g.random(24), {"num_heads": 2, **MICROSOFT}
    flags = g.input(np.int32([[1, 1, 0], [0, 1, 1]]), "n s")
    for mask in ["", flags, g.input(np.int32([2, 3]), "n"), g.input(np.int32([2, 3, 0, 1]), "m")]:
        g("Attention", q, weights, bias, mask, **form)
    past = g.input(g.random(2, 2, 2, 5, 4), "_ n _ p")
    g.multi("Attention", 2, q, weights, bias, "", past, unidirectional=1, **form)
    g(
        "Attention",
        q,
        weights,
        bias,
        "",
        "",
        g.random(1, 2, 3, 3),
        qkv_hidden_sizes=[6, 6, 12],
        **form,
    )

    g("MultiHeadAttention", q, k, v, bias, flags, **form)
    past = [g.input(g.random(2, 2, 5, 4), "n _ p") for _ in range(2)]
    g("MultiHeadAttention", q, *past, scale=0.2, **form)
    g.multi("MultiHeadAttention", 3, q, k, v, "", "", "", *past, unidirectional=1, **form)
    check()


def test_group_query_attention(g, check):
    form = {"num_heads": 4, "kv_num_heads": 2, **MICROSOFT}
    tables = g.random(9, 8), g.random(9, 8)
    # A prompt, a step after an exact past, and a step into a cache that has room to spare.
    for count, stored, lasts in [(4, 0, [3, 3]), (1, 5, [5, 5]), (1, 8, [2, 6])]:
        q, k, v, packed = (
            g.input(g.random(2, count, width), f"n s{count}") for width in [64, 32, 32, 128]
        )
        past = [g.input(g.random(2, 2, stored, 16), f"n _ p{stored}") for _ in range(2)]
        state = *past, g.input(np.int32(lasts), "n"), g.input(np.array(max(lasts) + 1, np.int32))
        g.multi("GroupQueryAttention", 3, q, k, v, *state, *tables, do_rotary=1, **form)
        g.multi("GroupQueryAttention", 3, packed, "", "", *state, local_window_size=2, **form)
    check()
