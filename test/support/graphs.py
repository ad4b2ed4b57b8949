"""Builds small ONNX models, many operators to a graph, and holds them to ONNX Runtime."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

from harness import assert_close, compile_model, run_module
from reference import run_reference

# How a graph takes its inputs. Constants go through the importer's evaluator when they are small.
Mode = Literal["static", "dynamic", "constant"]


def data_type(dtype: DTypeLike) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


class Graph:
    """Each value that no node uses becomes an output."""

    def __init__(self, mode: Mode = "dynamic", opset: int = 21) -> None:
        self.mode = mode
        self.opset = opset
        self.oracle: Callable[[onnx.ModelProto, Sequence[np.ndarray]], list[np.ndarray]] = (
            run_reference
        )
        self.arrays: list[np.ndarray] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self.nodes: list[onnx.NodeProto] = []
        self.generator = np.random.default_rng(0)

    def random(self, *shape: int, dtype: DTypeLike = np.float32) -> np.ndarray:
        """Normal floats, or integers and booleans from the whole of their range."""
        kind = np.dtype(dtype).kind
        if kind == "f":
            return np.asarray(self.generator.standard_normal(shape), dtype)
        if kind == "b":
            return np.asarray(self.generator.random(shape) < 0.5)
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        return np.frombuffer(self.generator.bytes(size), dtype).reshape(shape)

    def constant(self, value: ArrayLike) -> str:
        """An initializer. Python's floats become float32."""
        array = np.asarray(value)
        if array.dtype == np.float64 and not isinstance(value, np.ndarray | np.generic):
            array = array.astype(np.float32)
        self.initializers.append(numpy_helper.from_array(array, f"c{len(self.initializers)}"))
        return str(self.initializers[-1].name)

    def input(self, array: np.ndarray, dims: str = "") -> str:
        """`dims` names the leading dimensions that are dynamic, with `_` for one that is not."""
        if self.mode == "constant":
            return self.constant(array)
        shape: list[int | str] = list(array.shape)
        for axis, dim in enumerate(dims.split()):
            if self.mode == "dynamic" and dim != "_":
                shape[axis] = dim
        name = f"x{len(self.inputs)}"
        self.inputs.append(helper.make_tensor_value_info(name, data_type(array.dtype), shape))
        self.arrays.append(array)
        return name

    def multi(self, op_type: str, count: int, *inputs: Any, **attributes: Any) -> list[str]:
        """Adds a node with `count` outputs. An input is a value's name, or else a constant."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        node = f"{op_type.lower()}{len(self.nodes)}"
        outputs = [f"{node}:{index}" for index in range(count)]
        self.nodes.append(helper.make_node(op_type, names, outputs, node, **attributes))
        return outputs

    def __call__(self, op_type: str, *inputs: Any, **attributes: Any) -> str:
        return self.multi(op_type, 1, *inputs, **attributes)[0]

    def outputs(self) -> list[tuple[str, onnx.NodeProto]]:
        used = {"", *(name for node in self.nodes for name in node.input)}
        return [(name, node) for node in self.nodes for name in node.output if name not in used]

    def model(self) -> onnx.ModelProto:
        outputs = [helper.make_empty_tensor_value_info(name) for name, _ in self.outputs()]
        graph = helper.make_graph(self.nodes, "graph", self.inputs, outputs, self.initializers)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def check(self, folder: Path, target: str, *other_inputs: Sequence[np.ndarray]) -> None:
        """Compares every output, on the graph's own inputs and then on each of `other_inputs`."""
        model = self.model()
        module = compile_model(model, folder, target=target)
        failures = []
        for inputs in [self.arrays, *other_inputs]:
            expected = self.oracle(model, inputs)
            results = run_module(module, inputs, outputs=len(expected))
            for (_, node), got, want in zip(self.outputs(), results, expected, strict=True):
                try:
                    assert_close(got, want, name=str(helper.printable_node(node)))
                except AssertionError as error:
                    failures.append(str(error))
        if failures:
            raise AssertionError("\n".join(failures))
