"""Writes a program as MLIR, in linalg, tensor and scf."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from differential.program import Body, Node, Program, Value, is_float

# For floats, signed integers and unsigned ones.
ARITHMETIC = {
    "Add": ("addf", "addi", "addi"),
    "Sub": ("subf", "subi", "subi"),
    "Mul": ("mulf", "muli", "muli"),
    "Div": ("", "divsi", "divui"),
    "Max": ("maximumf", "maxsi", "maxui"),
    "Min": ("minimumf", "minsi", "minui"),
    "Less": ("cmpf olt,", "cmpi slt,", "cmpi ult,"),
    "Equal": ("cmpf oeq,", "cmpi eq,", "cmpi eq,"),
    "Unequal": ("cmpf une,", "cmpi ne,", "cmpi ne,"),
    "And": ("", "andi", "andi"),
    "Xor": ("", "xori", "xori"),
}


def commas(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def element(dtype: np.dtype[Any]) -> str:
    bits = 1 if dtype.kind == "b" else 8 * dtype.itemsize
    return "bf16" if dtype.name == "bfloat16" else f"{'f' if is_float(dtype) else 'i'}{bits}"


def tensor_of(shape: Sequence[int | None], element_type: str) -> str:
    extents = "".join(f"{'?' if extent is None else extent}x" for extent in shape)
    return f"tensor<{extents}{element_type}>"


def tensor(value: Value) -> str:
    return tensor_of(value.shape, element(value.dtype))


def literal(array: np.ndarray) -> str:
    """What `dense<>` holds. As bytes, since MLIR has no word for an infinity."""
    if not array.size:
        return ""
    return (
        str(array.astype(int).tolist()) if array.dtype == bool else f'"0x{array.tobytes().hex()}"'
    )


def names(values: Iterable[Value]) -> str:
    return commas(f"%{value.name}" for value in values)


def types(values: Iterable[Value]) -> str:
    return commas(map(tensor, values))


def loops(count: int) -> list[str]:
    return [f"d{index}" for index in range(count)]


class Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def emit(self, text: str) -> str:
        self.lines.append(f"%t{len(self.lines)} = {text}")
        return f"%t{len(self.lines) - 1}"

    def number(self, number: int, dtype: np.dtype[Any]) -> str:
        return self.emit(f"arith.constant {number}{'.0' * is_float(dtype)} : {element(dtype)}")

    def index(self, number: int) -> str:
        return self.emit(f"arith.constant {number} : index")

    def on_index(self, op: str, left: str, right: str | int) -> str:
        right = right if isinstance(right, str) else self.index(right)
        return self.emit(f"arith.{op} {left}, {right} : index")

    def extent(self, x: Value, axis: int) -> str:
        return self.emit(f"tensor.dim %{x.name}, {self.index(axis)} : {tensor(x)}")

    def sizes(self, x: Value) -> list[str]:
        return [self.extent(x, axis) if n is None else str(n) for axis, n in enumerate(x.shape)]

    def arithmetic(self, op: str, dtype: np.dtype[Any], *operands: str) -> str:
        name = ARITHMETIC[op][0 if is_float(dtype) else 1 if dtype.kind == "i" else 2]
        return self.emit(f"arith.{name} {commas(operands)} : {element(dtype)}")

    def convert(self, x: str, old: np.dtype[Any], new: np.dtype[Any]) -> str:
        if element(old) == element(new):
            return x
        if new.kind == "b":
            return self.arithmetic("Unequal", old, x, self.number(0, old))
        if is_float(old) and is_float(new) and old.itemsize == new.itemsize:
            return self.convert(self.convert(x, old, np.dtype("f4")), np.dtype("f4"), new)
        is_wider, sign = old.kind == "b" or new.itemsize > old.itemsize, "us"[old.kind == "i"]
        op = {
            (True, True): "extf" if is_wider else "truncf",
            (True, False): f"fpto{'us'[new.kind == 'i']}i",
            (False, True): f"{sign}itofp",
            (False, False): f"ext{sign}i" if is_wider else "trunci",
        }[is_float(old), is_float(new)]
        return self.emit(f"arith.{op} {x} : {element(old)} to {element(new)}")

    def begin_generic(
        self,
        result: Value,
        reads: Sequence[tuple[Value, list[str]]],
        sizes: Sequence[str] = (),
        start: str = "",
    ) -> list[str]:
        """Gives the names of an element of each read, and of the result. `k` is a reduction."""
        parallel = loops(result.rank)
        sources = {loop: (x, axis) for x, at in reads for axis, loop in enumerate(at)}
        dynamic = [
            sizes[axis] if sizes else self.extent(*sources[f"d{axis}"])
            for axis, extent in enumerate(result.shape)
            if extent is None
        ]
        kind = tensor(result)
        out = self.emit(f"tensor.empty({commas(dynamic)}) : {kind}")
        if start:
            fill = f"ins({start} : {element(result.dtype)}) outs({out} : {kind})"
            out = self.emit(f"linalg.fill {fill} -> {kind}")
        domain = parallel + ["k"] * bool(start)
        maps = [*(at for _, at in reads), parallel]
        spelled = commas(f"affine_map<({commas(domain)}) -> ({commas(at)})>" for at in maps)
        kinds = commas('"reduction"' if loop == "k" else '"parallel"' for loop in domain)
        inputs = [x for x, _ in reads]
        elements = [f"%{result.name}_{index}" for index in range(len(maps))]
        typed = zip(elements, [*inputs, result], strict=True)
        self.lines += [
            f"%{result.name}_made = linalg.generic",
            f"{{indexing_maps = [{spelled}], iterator_types = [{kinds}]}}",
            f"ins({names(inputs)} : {types(inputs)})" if inputs else "",
            f"outs({out} : {kind}) {{",
            f"^bb0({commas(f'{name}: {element(x.dtype)}' for name, x in typed)}):",
        ]
        return elements

    def end_generic(self, result: Value, computed: str) -> str:
        self.lines.append(f"linalg.yield {computed} : {element(result.dtype)}")
        self.lines.append(f"}} -> {tensor(result)}")
        return f"%{result.name}_made"

    def elementwise(self, node: Node) -> str:
        (result,), x = node.results, node.inputs[0]

        def place(y: Value) -> list[str]:
            axes = enumerate(y.dims, result.rank - y.rank)
            return [f"d{axis}" if dim == result.dims[axis] else "0" for axis, dim in axes]

        *operands, _ = self.begin_generic(result, [(y, place(y)) for y in node.inputs])
        if node.op == "Cast":
            computed = self.convert(operands[0], x.dtype, result.dtype)
        elif node.op == "Where":
            computed = self.emit(f"arith.select {commas(operands)} : {element(result.dtype)}")
        else:
            computed = self.arithmetic(node.op, x.dtype, *operands)
        return self.end_generic(result, computed)

    def reduce(self, node: Node, axis: int, keep: bool) -> str:
        (result,), (x,) = node.results, node.inputs
        at = loops(result.rank)
        at[axis : axis + keep] = ["k"]
        if node.op == "ReduceSum" or x.dtype.kind == "u":
            start = self.number(0, x.dtype)
        elif is_float(x.dtype):
            start = self.convert(
                self.emit("arith.constant 0xFF800000 : f32"), np.dtype("f4"), x.dtype
            )
        else:
            start = self.number(np.iinfo(x.dtype).min, x.dtype)
        operands = self.begin_generic(result, [(x, at)], start=start)
        op = "Add" if node.op == "ReduceSum" else "Max"
        return self.end_generic(result, self.arithmetic(op, x.dtype, *operands))

    def multiply(self, result: Value, left: Value, right: Value) -> str:
        *batch, row, column = loops(result.rank)
        reads = [(left, [*batch, row, "k"]), (right, [*batch[: right.rank - 2], "k", column])]
        a, b, total = self.begin_generic(result, reads, start=self.number(0, result.dtype))
        product = self.arithmetic("Mul", result.dtype, a, b)
        return self.end_generic(result, self.arithmetic("Add", result.dtype, total, product))

    def look_up(self, result: Value, x: Value, axis: int, indices: Value | None) -> str:
        """Without `indices`, flips."""
        reads = [(indices, [f"d{axis}"])] if indices else []
        index, *_ = self.begin_generic(result, reads, self.sizes(x))
        at = [self.emit(f"linalg.index {loop} : index") for loop in range(x.rank)]
        if indices:
            at[axis] = self.emit(f"arith.index_cast {index} : i64 to index")
        else:
            last = self.on_index("subi", self.extent(x, axis), 1)
            at[axis] = self.on_index("subi", last, at[axis])
        found = self.emit(f"tensor.extract %{x.name}[{commas(at)}] : {tensor(x)}")
        return self.end_generic(result, found)

    def slice(self, result: Value, x: Value, axis: int, start: int, end: int, step: int) -> str:
        sizes, extent = self.sizes(x), self.extent(x, axis)
        first, last = (self.on_index("minsi", extent, bound) for bound in (start, max(start, end)))
        count = self.on_index("ceildivsi", self.on_index("subi", last, first), step)
        sizes[axis] = count if result.shape[axis] is None else str(result.shape[axis])
        window = self.window(axis, first, sizes, step)
        return self.emit(
            f"tensor.extract_slice %{x.name}{window} : {tensor(x)} to {tensor(result)}"
        )

    def window(self, axis: int, start: object, sizes: list[str], step: int = 1) -> str:
        starts = [start if at == axis else 0 for at in range(len(sizes))]
        # MLIR's verifier refuses a literal offset at the end of a dimension.
        offsets = commas(
            self.index(n) if isinstance(n, int) and "0" in sizes else n for n in starts
        )
        steps = commas(step if at == axis else 1 for at in range(len(sizes)))
        return f"[{offsets}] [{commas(sizes)}] [{steps}]"

    def regroup(self, result: Value, x: Value, axis: int, inner: int = 0) -> str:
        groups = [[at] for at in range(max(x.rank, result.rank))]
        groups[axis : axis + 2] = [[axis, axis + 1]]
        op, shape = "collapse_shape", ""
        if inner:
            sizes = self.sizes(x)
            outer = result.shape[axis]
            part = self.on_index("divsi", sizes[axis], inner) if outer is None else str(outer)
            sizes[axis : axis + 1] = [part, str(inner)]
            op, shape = "expand_shape", f" output_shape [{commas(sizes)}]"
        ends = f"{tensor(x)} into {tensor(result)}"
        return self.emit(f"tensor.{op} %{x.name} {groups}{shape} : {ends}")

    def pad(self, result: Value, x: Value, axis: int, before: int, after: int) -> str:
        low, high = ([n * (at == axis) for at in range(x.rank)] for n in (before, after))
        one = self.number(1, x.dtype)
        places = commas(f"%{result.name}_{loop}: index" for loop in loops(x.rank))
        region = f"{{ ^bb0({places}): tensor.yield {one} : {element(x.dtype)} }}"
        ends = f"{tensor(x)} to {tensor(result)}"
        return self.emit(f"tensor.pad %{x.name} low{low} high{high} {region} : {ends}")

    def compute(self, node: Node) -> str:
        (result,), (x, *rest), options = node.results, node.inputs, node.options
        match node.op:
            case "Transpose":
                at = [f"d{options['order'].index(axis)}" for axis in range(x.rank)]
                return self.end_generic(result, self.begin_generic(result, [(x, at)])[0])
            case "Merge" | "Split":
                return self.regroup(result, x, **options)
            case "Slice":
                return self.slice(result, x, **options)
            case "Flip" | "Gather":
                return self.look_up(result, x, options["axis"], rest[0] if rest else None)
            case "Pad":
                return self.pad(result, x, **options)
            case "Concat":
                kinds = f"({types(node.inputs)}) -> {tensor(result)}"
                parts = f"dim({options['axis']}) {names(node.inputs)}"
                return self.emit(f"tensor.concat {parts} : {kinds}")
            case "Overwrite":
                window = self.window(options["axis"], options["start"], self.sizes(rest[0]))
                ends = f"{types(rest)} into {tensor(x)}"
                return self.emit(
                    f"tensor.insert_slice {names(rest)} into %{x.name}{window} : {ends}"
                )
            case "ReduceSum" | "ReduceMax":
                return self.reduce(node, **options)
            case "MatMul":
                return self.multiply(result, x, rest[0])
        return self.elementwise(node)

    def control_flow(self, node: Node) -> None:
        x, *carried = node.inputs
        scalar = self.emit(f"tensor.extract %{x.name}[] : {tensor(x)}")
        if node.op == "Loop" and int(node.results[0].name[1:]) % 2:
            self.count_down(node, scalar)
            return
        if node.op == "If":
            head = f"scf.if {scalar}"
        else:
            count = self.emit(f"arith.index_cast {scalar} : i64 to index")
            pairs = zip(node.bodies[0].arguments, carried, strict=True)
            state = commas(f"%{inner.name} = %{outer.name}" for inner, outer in pairs)
            bounds = f"{self.index(0)} to {count} step {self.index(1)}"
            head = f"scf.for %{node.results[0].name}_i = {bounds} iter_args({state})"
        self.lines.append(f"{names(node.results)} = {head} -> ({types(node.results)}) {{")
        for body in node.bodies:
            self.body(body)
            self.lines.append(f"scf.yield {names(body.results)} : {types(body.results)}")
            self.lines.append("}" if body is node.bodies[-1] else "} else {")

    def count_down(self, node: Node, count: str) -> None:
        """A loop as `scf.while`, whose first value is the count that is left."""
        (body,), left, int64 = node.bodies, f"%{node.results[0].name}_left", np.dtype("i8")
        pairs = zip(body.arguments, node.inputs[1:], strict=True)
        state = commas(f"%{inner.name} = %{outer.name}" for inner, outer in pairs)
        kinds = f"i64, {types(node.results)}"
        self.lines.append(f"{left}_over, {names(node.results)} = scf.while")
        self.lines.append(f"({left} = {count}, {state}) : ({kinds}) -> ({kinds}) {{")
        more = self.arithmetic("Unequal", int64, left, self.number(0, int64))
        fewer = self.arithmetic("Sub", int64, left, self.number(1, int64))
        typed = commas(f"%{x.name}: {tensor(x)}" for x in body.arguments)
        self.lines.append(f"scf.condition({more}) {fewer}, {names(body.arguments)} : {kinds}")
        self.lines.append(f"}} do {{ ^bb0({left}: i64, {typed}):")
        self.body(body)
        self.lines += [f"scf.yield {left}, {names(body.results)} : {kinds}", "}"]

    def exchange(self, x: Value, name: str) -> str:
        """Stores `x` in a global, and gives what that held."""
        earlier = self.emit(f"ml_program.global_load @{name} : {tensor(x)}")
        self.lines.append(f"ml_program.global_store @{name} = %{x.name} : {tensor(x)}")
        return earlier

    def body(self, body: Body) -> None:
        for node in body.nodes:
            if node.bodies:
                self.control_flow(node)
                continue
            made, kind = self.compute(node), tensor(node.results[0])
            move = f"flow.tensor.transfer {made} : {kind} to @{node.device}"
            same = f"tensor.cast {made} : {kind} to {kind}"
            self.lines.append(f"{names(node.results)} = {move if node.device else same}")


def declare(value: Value, is_donated: bool = False) -> str:
    marks = ["ingot.unsigned"] * (value.dtype.kind == "u") + ["ingot.donated"] * is_donated
    return f"{tensor(value)} {{{commas(marks)}}}"


def write_mlir(program: Program, delays: bool) -> str:
    """With `delays`, some results pass through globals, and so come from the call before."""
    writer, main = Writer(), program.main
    arguments = (f"%{x.name}: {declare(x, int(x.name[1:]) % 3 == 1)}" for x in main.arguments)
    results = commas(map(declare, main.results))
    writer.lines.append(f"func.func @main({commas(arguments)}) -> ({results}) {{")
    for value in program.constants:
        elements = literal(value.samples[0])
        writer.lines.append(f"%{value.name} = arith.constant dense<{elements}> : {tensor(value)}")
    writer.body(main)
    returned, state = [f"%{y.name}" for y in main.results], []
    for index, y in enumerate(main.results):
        if delays and index % 2 == 0 and None not in y.shape:
            zeros = f"dense<0{'.0' * is_float(y.dtype)}> : {tensor(y)}"
            state.append(f"ml_program.global private mutable @kept{index}({zeros}) : {tensor(y)}")
            returned[index] = writer.exchange(y, f"kept{index}")
    return "\n".join(
        [*state, *writer.lines, f"return {commas(returned)} : {types(main.results)}", "}\n"]
    )
