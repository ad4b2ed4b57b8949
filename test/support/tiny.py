"""Tiny models for the tests and benchmarks of the APIs."""

import numpy as np
import onnx

from graphs import Graph


def dense_layer() -> onnx.ModelProto:
    """relu(x0 @ w + x1), for x0 and x1 of `rows` by 4."""
    graph = Graph()
    x, bias = (graph.input(graph.random(1, 4), "rows") for _ in range(2))
    graph("Relu", graph("Add", graph("MatMul", x, graph.random(4, 4)), bias))
    return graph.model()


def dense_inputs(rows: int = 1) -> list[np.ndarray]:
    return list(np.random.default_rng(rows).standard_normal((2, rows, 4), np.float32))
