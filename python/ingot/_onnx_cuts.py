"""The first nodes of an ONNX model as a model of their own. This needs the package `onnx`."""

from collections.abc import Iterator, Mapping
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto

from ingot._arrays import ELEMENT_TYPES

# What both Ingot and ONNX Runtime hand to NumPy.
PLAIN_TYPES = {
    onnx.helper.np_dtype_to_tensor_dtype(np.dtype(name))
    for name in ELEMENT_TYPES
    if name != "bfloat16"
}


def list_reads(node: onnx.NodeProto) -> Iterator[str]:
    """A branch or a loop also reads whatever its bodies name."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for body in (attribute.g, *attribute.graphs):
            yield from (value.name for value in body.output)
            for inner in body.node:
                yield from list_reads(inner)


def sort_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """Keeps the file's own order if that has each node after those that it reads."""
    makers = {name: index for index, node in enumerate(graph.node) for name in node.output}
    needs = [{makers[name] for name in list_reads(node) if name in makers} for node in graph.node]
    if all(max(earlier, default=-1) < index for index, earlier in enumerate(needs)):
        return list(graph.node)
    return [graph.node[index] for index in TopologicalSorter(dict(enumerate(needs))).static_order()]


def is_plain(value: onnx.ValueInfoProto) -> bool:
    if value.type.WhichOneof("value") not in (None, "tensor_type"):
        return False
    return value.type.tensor_type.elem_type in {TensorProto.UNDEFINED, *PLAIN_TYPES}


class OnnxCuts:
    def __init__(self, data: bytes, folder: Path | None) -> None:
        self.model, self.folder = onnx.load_model_from_string(data), folder
        self.nodes = sort_nodes(self.model.graph)
        self.count = len(self.nodes)
        self.last_read = {
            name: index for index, node in enumerate(self.nodes) for name in list_reads(node)
        } | {value.name: self.count for value in self.model.graph.output}
        typed = onnx.shape_inference.infer_shapes(self.model).graph
        self.hidden = {v.name for v in (*typed.value_info, *typed.output) if not is_plain(v)}

    def cut(self, count: int) -> tuple[bytes, dict[str, str]]:
        """The model, and for each of its outputs the node that makes it."""
        kept = self.nodes[:count]
        origins = {
            name: f"node {node.name!r} ({node.op_type})"
            if node.name
            else f"the {node.op_type} node that makes {name!r}"
            for node in kept
            for name in node.output
            if self.last_read.get(name, -1) >= count
            and name not in self.hidden
            and node.op_type != "Constant"
        }
        source = self.model.graph
        used = {name for node in kept for name in list_reads(node)}
        used |= {value.name for value in source.input}
        graph = onnx.helper.make_graph(
            kept,
            source.name,
            source.input,
            [onnx.ValueInfoProto(name=name) for name in origins],
            [tensor for tensor in source.initializer if tensor.name in used],
            sparse_initializer=source.sparse_initializer,
        )
        model = onnx.helper.make_model(
            graph,
            ir_version=self.model.ir_version,
            opset_imports=self.model.opset_import,
            functions=self.model.functions,
        )
        return model.SerializeToString(), origins

    def run_onnxruntime(self, model: bytes, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        """Runs the graph as it is written, with no rewrites."""
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        if self.folder:
            key = "session.model_external_initializers_file_folder_path"
            options.add_session_config_entry(key, str(self.folder))
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        return list(session.run(None, dict(inputs)))
