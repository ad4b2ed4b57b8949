"""A valid node for each imported operator that no single-node test of the onnx package covers."""

from collections import defaultdict
from typing import Any

import numpy as np
import onnx
from onnx import helper

from graphs import Graph
from operator_page import MICROSOFT


def floats(*shape: int) -> np.ndarray:
    return np.ones(shape, np.float32)


def uint8s(*shape: int) -> np.ndarray:
    return np.ones(shape, np.uint8)


def int32s(*shape: int) -> np.ndarray:
    return np.ones(shape, np.int32)


SEQUENCE = "sequence"
IMAGE, TOKENS, MATRIX, VECTOR = floats(1, 2, 4, 4), floats(1, 3, 16), floats(16, 16), floats(16)
QUANTIZATION = [floats(), uint8s()]
QUANTIZED_IMAGE = [uint8s(1, 2, 4, 4), *QUANTIZATION]
QUANTIZED_MATRIX = [uint8s(16, 16), *QUANTIZATION]
CACHES = [floats(1, 1, 3, 16)] * 2
INT8_CACHES = [cache.astype(np.int8) for cache in CACHES]
GROUP_QUERY = [TOKENS, TOKENS, TOKENS, *CACHES, int32s(1), int32s()]
INT8_GROUP_QUERY = [*GROUP_QUERY[:3], *INT8_CACHES, *GROUP_QUERY[5:], *[""] * 5]
HEADS = {"num_heads": 1, "kv_num_heads": 1}
INT8_CACHE = {"k_quant_type": "PER_TENSOR", "v_quant_type": "PER_TENSOR"}
WEIGHT_SHAPE = {"K": 16, "N": 16, "block_size": 16}
SCAN_BODY = helper.make_graph(
    [helper.make_node("Neg", ["element"], ["negated"])],
    "body",
    [helper.make_empty_tensor_value_info("element")],
    [helper.make_empty_tensor_value_info("negated")],
)
LOOP_BODY = helper.make_graph(
    [],
    "body",
    [helper.make_empty_tensor_value_info(name) for name in ["index", "condition"]],
    [helper.make_empty_tensor_value_info(name) for name in ["condition", "index"]],
)
UNIGRAMS: dict[str, Any] = {
    "min_gram_length": 1,
    "max_gram_length": 1,
    "max_skip_count": 0,
    "ngram_counts": [0],
    "ngram_indexes": [0],
}

Example = tuple[str, list[Any], dict[str, Any]]

STANDARD: list[Example] = [
    ("Clip", [IMAGE], {}),
    ("ConcatFromSequence", [SEQUENCE], {"axis": 0}),
    ("DepthToSpace", [floats(1, 4, 2, 2)], {"blocksize": 2}),
    ("Dropout", [IMAGE], {}),
    ("GlobalLpPool", [IMAGE], {}),
    ("GroupNormalization", [IMAGE, floats(2), floats(2)], {"num_groups": 2}),
    ("Loop", [np.array(3), np.array(True)], {"body": LOOP_BODY}),
    ("OptionalGetElement", [IMAGE], {}),
    ("OptionalHasElement", [IMAGE], {}),
    ("Pad", [VECTOR], {"pads": [1, 1]}),
    ("PRelu", [IMAGE, floats(2)], {}),
    ("RandomNormal", [], {"shape": [200]}),
    ("RandomNormalLike", [MATRIX], {}),
    ("RandomUniform", [], {"shape": [200]}),
    ("RandomUniformLike", [MATRIX], {}),
    ("RoiAlign", [IMAGE, floats(1, 4), int32s(1)], {}),
    ("Scan", ["", IMAGE], {"body": SCAN_BODY, "num_scan_inputs": 1}),
    ("SequenceAt", [SEQUENCE, 0], {}),
    ("SequenceConstruct", [IMAGE], {}),
    ("SequenceEmpty", [], {}),
    ("SequenceErase", [SEQUENCE], {}),
    ("SequenceInsert", [SEQUENCE, floats(1, 16)], {}),
    ("SequenceLength", [SEQUENCE], {}),
    ("SimplifiedLayerNormalization", [TOKENS, VECTOR], {}),
    ("SplitToSequence", [MATRIX], {}),
    ("TfIdfVectorizer", [int32s(4)], UNIGRAMS | {"mode": "TFIDF", "pool_int64s": [1]}),
    *(
        (name, [TOKENS, floats(1, gates, 16), floats(1, gates, 1)], {"activations": ["Affine"] * 3})
        for name, gates in [("RNN", 1), ("GRU", 3), ("LSTM", 4)]
    ),
]

CONTRIB: list[Example] = [
    ("Attention", [TOKENS, floats(16, 48), floats(48), int32s(1)], {"num_heads": 2}),
    ("BiasGelu", [TOKENS, VECTOR], {}),
    ("DequantizeLinear", [uint8s(16, 16), VECTOR, uint8s(16)], {}),
    ("DynamicQuantizeMatMul", [TOKENS, *QUANTIZED_MATRIX], {}),
    ("EmbedLayerNormalization", [int32s(1, 3), "", MATRIX, MATRIX, "", VECTOR, VECTOR], {}),
    ("FastGelu", [TOKENS], {}),
    ("FusedConv", [IMAGE, floats(2, 2, 3, 3)], {"activation": "LeakyRelu"}),
    ("FusedGemm", [MATRIX, MATRIX, VECTOR], {"activation": "HardSigmoid"}),
    ("FusedMatMul", [MATRIX, MATRIX], {}),
    ("GatherBlockQuantized", [uint8s(4, 64), int32s(2), floats(4, 1)], {}),
    ("Gelu", [TOKENS], {}),
    ("GroupQueryAttention", [*GROUP_QUERY, floats(9, 8), floats(9, 8)], HEADS | {"do_rotary": 1}),
    ("GroupQueryAttention", [*GROUP_QUERY, *[""] * 7, VECTOR, VECTOR], HEADS),
    ("GroupQueryAttention", [*INT8_GROUP_QUERY, floats(1), floats(1)], HEADS | INT8_CACHE),
    ("MatMulBnb4", [TOKENS, uint8s(128), VECTOR], WEIGHT_SHAPE | {"quant_type": 1}),
    ("MatMulIntegerToFloat", [uint8s(3, 16), uint8s(16, 16), floats(), floats()], {}),
    ("MatMulNBits", [TOKENS, uint8s(16, 1, 8), VECTOR], WEIGHT_SHAPE),
    ("MultiHeadAttention", [TOKENS, TOKENS, TOKENS, "", int32s(1)], {"num_heads": 2}),
    (
        "QAttention",
        [uint8s(1, 3, 16), uint8s(16, 48), floats(48), floats(), floats(), int32s(1)],
        {"num_heads": 2},
    ),
    ("QGemm", [*QUANTIZED_MATRIX, *QUANTIZED_MATRIX], {}),
    ("QLinearAdd", [*QUANTIZED_IMAGE, *QUANTIZED_IMAGE, *QUANTIZATION], {}),
    ("QLinearAveragePool", [*QUANTIZED_IMAGE, *QUANTIZATION], {"kernel_shape": [2, 2]}),
    (
        "QLinearAveragePool",
        [*QUANTIZED_IMAGE, *QUANTIZATION],
        {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1], "strides": [2, 2]},
    ),
    ("QLinearConcat", [*QUANTIZATION, *QUANTIZED_IMAGE, *QUANTIZED_IMAGE], {"axis": 0}),
    ("QLinearGlobalAveragePool", [*QUANTIZED_IMAGE, *QUANTIZATION], {}),
    ("QLinearLeakyRelu", [*QUANTIZED_IMAGE, *QUANTIZATION], {}),
    ("QLinearMul", [*QUANTIZED_IMAGE, *QUANTIZED_IMAGE, *QUANTIZATION], {}),
    ("QLinearSigmoid", [*QUANTIZED_IMAGE, *QUANTIZATION], {}),
    ("QLinearSoftmax", [*QUANTIZED_IMAGE, *QUANTIZATION], {"opset": 13}),
    ("QuantizeLinear", [MATRIX, VECTOR, uint8s(16)], {}),
    ("QuickGelu", [TOKENS], {}),
    ("RotaryEmbedding", [TOKENS, int32s(1, 3), floats(9, 4), floats(9, 4)], {}),
    ("SkipLayerNormalization", [TOKENS, TOKENS, VECTOR], {}),
    ("SkipSimplifiedLayerNormalization", [TOKENS, TOKENS, VECTOR], {}),
]

RETURN_SEQUENCES = {"SequenceConstruct", "SequenceErase", "SequenceInsert", "SplitToSequence"}


def build_example(domain: str, example: Example) -> onnx.ModelProto:
    """Arrays become inputs of the graph, and a sequence result is turned into a tensor."""
    op_type, operands, attributes = example
    graph = Graph("static")

    def add_operand(operand: Any) -> Any:
        if operand is SEQUENCE:
            return graph("SplitToSequence", graph.input(floats(2, 16)))
        return graph.input(operand) if isinstance(operand, np.ndarray) else operand

    result = graph(op_type, *map(add_operand, operands), domain=domain, **attributes)
    if op_type in RETURN_SEQUENCES:
        graph("ConcatFromSequence", result, axis=0)
    if op_type == "SequenceEmpty":
        graph("SequenceLength", result)
    return graph.model()


def build_examples() -> dict[tuple[str, str], list[onnx.ModelProto]]:
    """The models for each domain and operator."""
    models = defaultdict(list)
    for domain, examples in [("", STANDARD), (MICROSOFT, CONTRIB)]:
        for example in examples:
            models[domain, example[0]].append(build_example(domain, example))
    return models
