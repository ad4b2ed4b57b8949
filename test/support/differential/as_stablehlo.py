"""Writes a program as StableHLO, in MLIR's generic form."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from differential.as_mlir import commas, element, literal, tensor_of
from differential.program import Body, Node, Program, Value, is_float

INT32, INT64 = np.dtype(np.int32), np.dtype(np.int64)
ELEMENTWISE = {
    "Add": "add",
    "Sub": "subtract",
    "Mul": "multiply",
    "Div": "divide",
    "Max": "maximum",
    "Min": "minimum",
    "And": "and",
    "Xor": "xor",
    "Where": "select",
    "Cast": "convert",
}
COMPARISONS = {"Less": "LT", "Equal": "EQ"}


class Typed(NamedTuple):
    name: str
    type: str


def tensor(dtype: np.dtype[Any], shape: Sequence[int | None] = ()) -> str:
    return tensor_of(shape, "u" * (dtype.kind == "u") + element(dtype))


def typed(value: Value) -> Typed:
    return Typed(f"%{value.name}", tensor(value.dtype, value.shape))


def declare(values: Iterable[Typed]) -> str:
    return commas(f"{name}: {kind}" for name, kind in values)


def spell(attribute: object) -> str:
    if isinstance(attribute, list):
        return f"array<i64: {commas(attribute)}>" if attribute else "array<i64>"
    return str(attribute)


def replaced(items: Sequence[Any], axis: int, *others: Any, count: int = 1) -> list[Any]:
    return [*items[:axis], *others, *items[axis + count :]]


class Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def begin(self, op: str, results: Sequence[Typed], operands: Sequence[Typed]) -> str:
        """Gives the text that ends the op, after its attributes and regions."""
        defined = f"{commas(x.name for x in results)} = " * bool(results)
        self.lines.append(f'{defined}"stablehlo.{op}"({commas(x.name for x in operands)})')
        return f": ({commas(x.type for x in operands)}) -> ({commas(x.type for x in results)})"

    def fresh(self, kind: str, role: str = "t") -> Typed:
        return Typed(f"%{role}{len(self.lines)}", kind)

    def emit(self, op: str, kind: str, *operands: Typed, **attributes: object) -> Typed:
        result = self.fresh(kind)
        end = self.begin(op, [result], operands)
        listed = commas(f"{name} = {spell(value)}" for name, value in attributes.items())
        self.lines[-1] += f" <{{{listed}}}>" * bool(listed) + f" {end}"
        return result

    def enter(self, *arguments: Typed, is_first: bool = True) -> None:
        self.lines.append(f"{'({' if is_first else '}, {'} ^bb0({declare(arguments)}):")

    def leave(self, *results: Typed) -> None:
        self.lines.append(self.begin("return", [], results))

    def constant(self, array: np.ndarray) -> Typed:
        kind = tensor(array.dtype, array.shape)
        value = f"dense<{literal(array)}> : {kind}"
        return self.emit("constant", kind, value=value)

    def number(self, number: int, dtype: np.dtype[Any] = INT32) -> Typed:
        return self.constant(np.array(number, dtype))

    def count(self, op: str, left: Typed, right: Typed | int) -> Typed:
        return self.emit(
            op, left.type, left, self.number(right) if isinstance(right, int) else right
        )

    def extents(self, x: Value) -> list[Typed]:
        return [
            self.emit("get_dimension_size", tensor(INT32), typed(x), dimension=axis)
            for axis in range(x.rank)
        ]

    def vector(self, items: Sequence[Typed | int]) -> Typed:
        numbers = (self.number(n) if isinstance(n, int) else n for n in items)
        parts = [self.emit("reshape", tensor(INT32, [1]), number) for number in numbers]
        return self.emit("concatenate", tensor(INT32, [len(parts)]), *parts, dimension=0)

    def compare(self, op: str, kind: str, *sides: Typed) -> Typed:
        direction = f"#stablehlo<comparison_direction {COMPARISONS[op]}>"
        return self.emit("compare", kind, *sides, comparison_direction=direction)

    def broadcast(self, x: Value, node: Node) -> Typed:
        (result,) = node.results
        if x.dims == result.dims:
            return typed(x)
        kind, axes = tensor(x.dtype, result.shape), list(range(result.rank - x.rank, result.rank))
        if None not in result.shape:
            return self.emit("broadcast_in_dim", kind, typed(x), broadcast_dimensions=axes)
        known = {
            dim: n for y in node.inputs for dim, n in zip(y.dims, self.extents(y), strict=True)
        }
        shape = self.vector([known[dim] for dim in result.dims])
        op = "dynamic_broadcast_in_dim"
        return self.emit(op, kind, typed(x), shape, broadcast_dimensions=axes)

    def regroup(self, kind: str, x: Value, axis: int, inner: int = 0) -> Typed:
        if None not in x.shape:
            return self.emit("reshape", kind, typed(x))
        sizes = self.extents(x)
        if inner:
            shape = replaced(sizes, axis, self.count("divide", sizes[axis], inner), inner)
        else:
            shape = replaced(sizes, axis, self.count("multiply", *sizes[axis : axis + 2]), count=2)
        return self.emit("dynamic_reshape", kind, typed(x), self.vector(shape))

    def slice(self, kind: str, x: Value, axis: int, start: int, end: int, step: int) -> Typed:
        bounds, steps = (start, max(start, end)), replaced([1] * x.rank, axis, step)
        if None not in x.shape:
            first, last = (min(bound, x.dims[axis][0]) for bound in bounds)
            starts, limits = replaced([0] * x.rank, axis, first), replaced(x.shape, axis, last)
            return self.emit(
                "slice", kind, typed(x), start_indices=starts, limit_indices=limits, strides=steps
            )
        sizes = self.extents(x)
        low, high = (self.count("minimum", sizes[axis], bound) for bound in bounds)
        lists = replaced([0] * x.rank, axis, low), replaced(sizes, axis, high), steps
        return self.emit("real_dynamic_slice", kind, typed(x), *map(self.vector, lists))

    def pad(self, kind: str, x: Value, axis: int, before: int, after: int) -> Typed:
        none = [0] * x.rank
        margins = {
            "edge_padding_low": replaced(none, axis, before),
            "edge_padding_high": replaced(none, axis, after),
            "interior_padding": none,
        }
        return self.emit("pad", kind, typed(x), self.number(1, x.dtype), **margins)

    def gather(self, kind: str, x: Value, indices: Value, axis: int) -> Typed:
        numbers = (
            f"#stablehlo.gather<offset_dims = {replaced(range(x.rank), axis)}, "
            f"collapsed_slice_dims = [{axis}], start_index_map = [{axis}], index_vector_dim = 1>"
        )
        operands = typed(x), typed(indices)
        if None not in x.shape:
            sizes = replaced(x.shape, axis, 1)
            return self.emit(
                "gather", kind, *operands, dimension_numbers=numbers, slice_sizes=sizes
            )
        box = self.vector(replaced(self.extents(x), axis, 1))
        return self.emit("dynamic_gather", kind, *operands, box, dimension_numbers=numbers)

    def reduce(self, node: Node, axis: int, keep: bool) -> Typed:
        (x,), is_sum = node.inputs, node.op == "ReduceSum"
        least = -np.inf if is_float(x.dtype) else np.iinfo(x.dtype).min
        start = self.constant(np.array(0 if is_sum else least, x.dtype))
        result = self.fresh(tensor(x.dtype, replaced(x.shape, axis)))
        sides = [self.fresh(start.type, role) for role in "ab"]
        end = self.begin("reduce", [result], [typed(x), start])
        self.lines.append(f"<{{dimensions = {spell([axis])}}}>")
        self.enter(*sides)
        self.leave(self.emit("add" if is_sum else "maximum", start.type, *sides))
        self.lines.append(f"}}) {end}")
        if not keep:
            return result
        shape = self.vector(replaced(self.extents(x), axis, 1))
        return self.emit("dynamic_reshape", typed(node.results[0]).type, result, shape)

    def multiply(self, kind: str, left: Value, right: Value) -> Typed:
        batch = list(range(right.rank - 2))
        numbers = (
            f"#stablehlo.dot<lhs_batching_dimensions = {batch}, rhs_batching_dimensions = {batch}, "
            f"lhs_contracting_dimensions = [{left.rank - 1}], "
            f"rhs_contracting_dimensions = [{right.rank - 2}]>"
        )
        sides = typed(left), typed(right)
        return self.emit("dot_general", kind, *sides, dot_dimension_numbers=numbers)

    def compute(self, node: Node) -> Typed:
        (x, *rest), options, kind = node.inputs, node.options, typed(node.results[0]).type
        match node.op:
            case "Transpose":
                return self.emit("transpose", kind, typed(x), permutation=options["order"])
            case "Merge" | "Split":
                return self.regroup(kind, x, **options)
            case "Slice":
                return self.slice(kind, x, **options)
            case "Flip":
                return self.emit("reverse", kind, typed(x), dimensions=[options["axis"]])
            case "Pad":
                return self.pad(kind, x, **options)
            case "Concat":
                parts = map(typed, node.inputs)
                return self.emit("concatenate", kind, *parts, dimension=options["axis"])
            case "Gather":
                return self.gather(kind, x, rest[0], **options)
            case "Overwrite":
                corner = map(self.number, replaced([0] * x.rank, options["axis"], options["start"]))
                return self.emit("dynamic_update_slice", kind, *map(typed, node.inputs), *corner)
            case "ReduceSum" | "ReduceMax":
                return self.reduce(node, **options)
            case "MatMul":
                return self.multiply(kind, x, rest[0])
        operands = [self.broadcast(y, node) for y in node.inputs]
        if node.op in COMPARISONS:
            return self.compare(node.op, kind, *operands)
        return self.emit(ELEMENTWISE[node.op], kind, *operands)

    def branch(self, node: Node) -> None:
        end = self.begin("if", [*map(typed, node.results)], [typed(node.inputs[0])])
        for body in node.bodies:
            self.enter(is_first=body is node.bodies[0])
            self.body(body)
            self.leave(*map(typed, body.results))
        self.lines.append(f"}}) {end}")

    def loop(self, node: Node) -> None:
        (body,), (count, *state) = node.bodies, map(typed, node.inputs)
        zero, one = self.number(0, INT64), self.number(1, INT64)
        last, index = self.fresh(count.type), self.fresh(count.type, "i")
        end = self.begin("while", [last, *map(typed, node.results)], [zero, *state])
        self.enter(index, *map(typed, body.arguments))
        self.leave(self.compare("Less", tensor(np.dtype(bool)), index, count))
        self.enter(index, *map(typed, body.arguments), is_first=False)
        self.body(body)
        self.leave(self.count("add", index, one), *map(typed, body.results))
        self.lines.append(f"}}) {end}")

    def name(self, value: Value, made: Typed) -> None:
        self.lines.append(self.begin("convert", [typed(value)], [made]))

    def body(self, body: Body) -> None:
        for node in body.nodes:
            if node.bodies:
                (self.branch if node.op == "If" else self.loop)(node)
            else:
                self.name(node.results[0], self.compute(node))


def write_stablehlo(program: Program) -> str:
    writer, main = Writer(), program.main
    for value in program.constants:
        writer.name(value, writer.constant(value.samples[0]))
    writer.body(main)
    results = [*map(typed, main.results)]
    kinds = commas(y.type for y in results)
    head = f"func.func @main({declare(map(typed, main.arguments))}) -> ({kinds}) {{"
    tail = f"return {commas(y.name for y in results)} : {kinds}"
    return "\n".join([head, *writer.lines, tail, "}\n"])
