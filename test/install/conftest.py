"""The text encoders that each kind of installation must compile and run."""

import numpy as np
import onnx
import pytest

from graphs import Graph
from installed import Encoder
from models import exported


def tiny_encoder():
    graph = Graph()
    ids, mask, types = (graph.input(np.zeros((1, 1), np.int64), "batch length") for _ in range(3))
    rows = graph("Add", graph("Mul", ids, mask), types)
    graph("Tanh", graph("MatMul", graph("Gather", graph.random(9000, 4), rows), graph.random(4, 6)))
    model = graph.model()
    names = {ids: "input_ids", mask: "attention_mask", types: "token_type_ids"}
    for value in model.graph.input:
        value.name = names[value.name]
    for node in model.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
    return model


@pytest.fixture(scope="session", params=["tiny", pytest.param("minilm", marks=pytest.mark.models)])
def encoder(request, tmp_path_factory):
    if request.param == "minilm":
        return Encoder(exported("minilm").model)
    path = tmp_path_factory.mktemp("encoder") / "model.onnx"
    onnx.save(tiny_encoder(), path)
    return Encoder(path)
