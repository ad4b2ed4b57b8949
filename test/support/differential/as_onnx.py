"""Writes a program as an ONNX model."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from differential.program import Body, Node, Program, Value, is_static
from graphs import data_type

OPSET = 21


def declare(value: Value, name: str = "") -> onnx.ValueInfoProto:
    """Equal dimensions of alternate values share a name; the others are left to be checked."""
    has_names = int(value.name[1:]) % 2
    shape = [
        dim[0] if is_static(dim) else "n" + "_".join(map(str, dim)) if has_names else None
        for dim in value.dims
    ]
    return helper.make_tensor_value_info(name or value.name, data_type(value.dtype), shape)


class Writer:
    def __init__(self, program: Program) -> None:
        self.initializers = [
            numpy_helper.from_array(value.samples[0], value.name) for value in program.constants
        ]
        self.nodes: list[onnx.NodeProto] = []
        self.count = 0

    def name(self) -> str:
        self.count += 1
        return f"t{self.count}"

    def operand(self, value: Any) -> str:
        if isinstance(value, Value | str):
            return value if isinstance(value, str) else value.name
        array = value if isinstance(value, np.ndarray) else np.array(value, np.int64)
        self.initializers.append(numpy_helper.from_array(array, self.name()))
        return str(self.initializers[-1].name)

    def emit(self, op: str, *inputs: Any, **attributes: Any) -> str:
        names, result = [*map(self.operand, inputs)], self.name()
        self.nodes.append(helper.make_node(op, names, [result], result, **attributes))
        return result

    def reshape(self, x: Value, axis: int, count: int, *extents: Any) -> None:
        before, after = self.emit("Shape", x, end=axis), self.emit("Shape", x, start=axis + count)
        self.emit("Reshape", x, self.emit("Concat", before, *extents, after, axis=0), allowzero=1)

    def graph(self, body: Body, is_loop: bool = False) -> onnx.GraphProto:
        outer, self.nodes = self.nodes, []
        inputs, outputs = [*map(declare, body.arguments)], []
        if is_loop:
            scalars = [Value("v0", [np.zeros((), dtype)]) for dtype in (np.int64, np.bool_)]
            inputs[:0] = (declare(scalar, self.name()) for scalar in scalars)
            outputs.append(declare(scalars[1], self.emit("Identity", inputs[1].name)))
        for node in body.nodes:
            self.write(node)
            self.nodes[-1].output[:] = [result.name for result in node.results]
            self.nodes[-1].name += f"@{node.device}"
        outputs += [declare(value, self.emit("Identity", value)) for value in body.results]
        nodes, self.nodes = self.nodes, outer
        return helper.make_graph(nodes, self.name(), inputs, outputs)

    def write(self, node: Node) -> None:
        """The last node that this adds gives the results."""
        emit, (x, *rest), options = self.emit, node.inputs, node.options
        axis = options.get("axis", 0)
        match node.op:
            case "And" | "Xor" if x.dtype.kind != "b":
                emit(f"Bitwise{node.op}", x, *rest)
            case "Cast":
                emit("Cast", x, to=data_type(options["to"]))
            case "Transpose":
                emit("Transpose", x, perm=options["order"])
            case "Merge":
                extents = (emit("Gather", emit("Shape", x), [at]) for at in (axis, axis + 1))
                self.reshape(x, axis, 2, emit("Mul", *extents))
            case "Split":
                whole, inner = emit("Gather", emit("Shape", x), [axis]), [options["inner"]]
                self.reshape(x, axis, 1, emit("Div", whole, inner), inner)
            case "Slice":
                emit("Slice", x, *([options[key]] for key in ("start", "end", "axis", "step")))
            case "SliceBy":
                emit("Slice", x, *rest[:2], [axis], rest[2])
            case "ScatterAdd":
                emit("ScatterElements", x, *rest, axis=axis, reduction="add")
            case "Flip":
                emit("Slice", x, [-1], [-(2**62)], [axis], [-1])
            case "Pad":
                emit("Pad", x, [options["before"], options["after"]], np.ones((), x.dtype), [axis])
            case "Overwrite":
                places = options["start"] + np.arange(rest[0].dims[axis][0])
                places = places.reshape(-1, *[1] * (x.rank - axis - 1))
                indices = emit("Expand", places, emit("Shape", *rest))
                emit("ScatterElements", x, indices, *rest, axis=axis)
            case "ReduceSum" | "ReduceMax":
                emit(node.op, x, [axis], keepdims=options["keep"])
            case "ArgMax":
                emit("ArgMax", x, axis=axis, keepdims=options["keep"])
            case "CumSum":
                emit("CumSum", x, axis)
            case "If":
                arms = [*map(self.graph, node.bodies)]
                emit("If", x, then_branch=arms[0], else_branch=arms[1])
            case "Loop":
                emit("Loop", x, np.array(True), *rest, body=self.graph(node.bodies[0], True))
            case _:
                emit(node.op, x, *rest, **options)


def write_onnx(program: Program) -> onnx.ModelProto:
    writer = Writer(program)
    graph = writer.graph(program.main)
    graph.initializer.extend(writer.initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=10)
