"""Grows a program a step at a time, evaluating as it goes, so that every program is valid."""

import random
from collections.abc import Callable, Sequence
from contextlib import suppress
from math import gcd, prod
from typing import Any

import ml_dtypes
import numpy as np

from differential.program import (
    CALLS,
    Body,
    Dim,
    Node,
    Program,
    UndefinedError,
    Value,
    evaluate,
    is_float,
    is_static,
    require,
)

BOOL, INT64 = np.dtype(bool), np.dtype(np.int64)
TYPES = [
    *map(
        np.dtype,
        ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f4", "f4", "f8"],
    )
]
TYPES += [np.dtype(ml_dtypes.bfloat16)]
# Around the widths of vectors, tiles and subgroups.
EXTENTS = [1, 1, 2, 2, 3, 4, 5, 7, 8, 13, 16, 17, 31, 33, 40, 65, 130]
LARGEST_TENSOR = 30_000
HIGHEST_RANK = 5
DEEPEST_BODY = 2
ONE: Dim = (1,) * CALLS


def without(dims: Sequence[Dim], axis: int) -> list[Dim]:
    return [*dims[:axis], *dims[axis + 1 :]]


def broadcasts(a: Sequence[Dim], b: Sequence[Dim]) -> bool:
    return all(x == y or ONE in (x, y) for x, y in zip(reversed(a), reversed(b), strict=False))


class Generator:
    """Each step has its own random numbers, so that leaving one out changes little in the rest."""

    def __init__(
        self, seed: int, steps: Sequence[int], for_onnx: bool, for_carries: bool = False
    ) -> None:
        self.random = random.Random(seed)
        self.for_onnx = for_onnx
        self.is_dynamic = self.random.random() < 0.6
        self.devices = ["a", "b", "", ""] if self.random.random() < 0.25 else [""]
        self.symbols = [tuple(self.extent() for _ in range(CALLS)) for _ in range(4)]
        self.program = Program()
        self.body = self.program.main
        self.depth = self.count = 0
        self.visible = [self.input(self.random.choice(TYPES), self.shape())]

        views = [self.transpose, self.merge, self.split, self.slice, self.flip, self.pad]
        moves = [self.concat, self.gather, self.overwrite, self.overwrite]
        common = [self.binary, self.binary, self.cast, self.reduce, self.multiply]
        rare = [self.fresh, self.select, self.branch, self.loop, self.divide]
        self.kinds: list[Callable[[Value], Value]] = [*views, *moves, *common, *common, *rare]
        if for_onnx:
            self.kinds += self.list_onnx_kinds()
        self.kinds += [self.append, self.accumulate] * (5 * for_carries)

        kept = []
        for step in steps:
            self.random = random.Random(f"{seed} {step}")
            self.step()
            if self.random.random() < 0.12:
                kept.append(self.pick())
        used = {value for node in self.body.nodes for value in node.inputs}
        unused = [value for value in self.visible if value not in used]
        self.body.results = kept + unused or self.visible[-1:]

    def list_onnx_kinds(self) -> list[Callable[[Value], Value]]:
        return [self.scan, self.compress]

    def step(self) -> None:
        """Makes a few attempts, since not every op suits every value."""
        for _ in range(4):
            lists: list[list[Any]] = [self.body.nodes, self.visible]
            lists += [self.program.main.arguments, self.program.constants]
            lengths = [len(each) for each in lists]
            with suppress(UndefinedError):
                self.visible.append(self.random.choice(self.kinds)(self.pick()))
                return
            for each, length in zip(lists, lengths, strict=True):
                del each[length:]

    def pick(self, suits: Callable[[Value], bool] = lambda _: True) -> Value:
        """Favours recent values, which makes chains, and values that die."""
        suitable = [value for value in self.visible if suits(value)]
        require(suitable)
        return self.random.choice(suitable[-self.random.choice([1, 1, 1, 3, 100]) :])

    def axis(self, x: Value) -> int:
        require(x.rank)
        return self.random.randrange(x.rank)

    def extent(self) -> int:
        return 0 if self.random.random() < 0.04 else self.random.choice(EXTENTS)

    def dim(self) -> Dim:
        is_symbol = self.is_dynamic and self.random.random() < 0.5
        return self.random.choice(self.symbols) if is_symbol else (self.extent(),) * CALLS

    def shape(self) -> list[Dim]:
        dims = [self.dim() for _ in range(self.random.choice([0, 1, 2, 2, 2, 3, 3, 3, 4, 4]))]
        is_small = max(map(prod, zip(*dims, strict=True)), default=1) < LARGEST_TENSOR // 4
        return dims if is_small else self.shape()

    def value(self, samples: list[np.ndarray]) -> Value:
        self.count += 1
        return Value(f"v{self.count}", samples)

    def elements(self, dtype: np.dtype[Any], shape: list[int]) -> np.ndarray:
        require(prod(shape) <= LARGEST_TENSOR)
        source = np.random.default_rng(self.random.getrandbits(32))
        if dtype.kind in "iu" and self.random.random() < 0.3:
            return np.frombuffer(source.bytes(prod(shape) * dtype.itemsize), dtype).reshape(shape)
        least, most = {"b": (0, 1), "u": (0, 3)}.get(dtype.kind, (-2, 2))
        numbers = np.asarray(source.integers(least, most + 1, shape)).astype(dtype)
        if is_float(dtype) and numbers.size and self.random.random() < 0.15:
            count = self.random.choice([1, 1, 3])
            outlier = 2.0 ** (14 if dtype == np.float16 else 100)
            specials = self.random.choices([np.nan, np.inf, -np.inf, outlier, -outlier], k=count)
            np.put(numbers, source.integers(numbers.size, size=count), np.array(specials, dtype))
        return numbers

    def input(self, dtype: np.dtype[Any], dims: Sequence[Dim]) -> Value:
        shapes = ([dim[call] for dim in dims] for call in range(CALLS))
        self.program.main.arguments.append(self.value([self.elements(dtype, s) for s in shapes]))
        return self.program.main.arguments[-1]

    def constant(self, array: np.ndarray) -> Value:
        self.program.constants.append(self.value([array] * CALLS))
        return self.program.constants[-1]

    def operand(self, dtype: np.dtype[Any], dims: Sequence[Dim]) -> Value:
        if all(map(is_static, dims)) and self.random.random() < 0.6:
            return self.constant(self.elements(dtype, [dim[0] for dim in dims]))
        return self.input(dtype, dims)

    def partner(self, x: Value, dtype: np.dtype[Any]) -> Value:
        """A value that broadcasts with `x`."""
        if self.random.random() < 0.6:
            with suppress(UndefinedError):
                return self.pick(lambda y: y.dtype == dtype and broadcasts(x.dims, y.dims))
        dims = [self.dim() if dim == ONE else self.random.choice([dim, ONE]) for dim in x.dims]
        return self.operand(dtype, dims[self.random.choice([0, 0, 1, 2]) :])

    def add_all(
        self, op: str, inputs: list[Value], bodies: list[Body], **options: Any
    ) -> list[Value]:
        node = Node(op, inputs, options, bodies, device=self.random.choice(self.devices))
        for samples in zip(*(evaluate(node, call, {}) for call in range(CALLS)), strict=True):
            require(all(s.size <= LARGEST_TENSOR and s.ndim <= HIGHEST_RANK for s in samples))
            node.results.append(self.value(list(samples)))
        self.body.nodes.append(node)
        return node.results

    def add(self, op: str, *inputs: Value, **options: Any) -> Value:
        return self.add_all(op, list(inputs), [], **options)[0]

    def add_elementwise(self, op: str, *inputs: Value) -> Value:
        for samples in zip(*(value.samples for value in inputs), strict=True):
            require(np.broadcast(*samples).size <= LARGEST_TENSOR)
        return self.add(op, *inputs)

    def fresh(self, x: Value) -> Value:
        return self.operand(self.random.choice([x.dtype, *TYPES[::4]]), self.shape())

    def binary(self, x: Value) -> Value:
        ops = ["Add", "Add", "Sub", "Mul", "Mul", "Max", "Min", "Less", "Equal"]
        if not is_float(x.dtype):
            ops = ["And", "Xor", *(["Equal"] if x.dtype == BOOL else ops)]
        sides = self.random.sample([x, self.partner(x, x.dtype)], 2)
        return self.add_elementwise(self.random.choice(ops), *sides)

    def divide(self, x: Value) -> Value:
        require(x.dtype.kind in "iu")
        divisor = np.array(self.random.choice([1, 2, 3, 16, 127]), x.dtype)
        return self.add("Div", x, self.constant(divisor))

    def select(self, x: Value) -> Value:
        condition, other = self.partner(x, BOOL), self.partner(x, x.dtype)
        require(broadcasts(condition.dims, other.dims))
        return self.add_elementwise("Where", condition, *self.random.sample([x, other], 2))

    def cast(self, x: Value) -> Value:
        return self.add("Cast", x, to=self.random.choice(TYPES))

    def transpose(self, x: Value) -> Value:
        require(x.rank > 1)
        return self.add("Transpose", x, order=self.random.sample(range(x.rank), x.rank))

    def keep_dynamic(self, result: Value, axis: int, sources: Sequence[Dim]) -> Value:
        """MLIR's types do not let dynamic extents add up to a static one by chance."""
        require(is_static(result.dims[axis]) == all(map(is_static, sources)))
        return result

    def merge(self, x: Value) -> Value:
        axis = self.axis(x)
        require(axis + 1 < x.rank)
        return self.keep_dynamic(self.add("Merge", x, axis=axis), axis, x.dims[axis : axis + 2])

    def split(self, x: Value) -> Value:
        axis = self.axis(x)
        inner = self.random.choice([n for n in range(1, 41) if gcd(*x.dims[axis]) % n == 0])
        return self.add("Split", x, axis=axis, inner=inner)

    def slice(self, x: Value) -> Value:
        start, end = self.random.choice([0, 0, 1, 1, 3]), self.random.choice([2, 9, 9999, 9999])
        step = self.random.choice([1, 1, 2, 3])
        return self.add("Slice", x, axis=self.axis(x), start=start, end=end, step=step)

    def flip(self, x: Value) -> Value:
        return self.add("Flip", x, axis=self.axis(x))

    def pad(self, x: Value) -> Value:
        before, after = self.random.choices([0, 1, 3, 16], k=2)
        return self.add("Pad", x, axis=self.axis(x), before=before, after=after)

    def beside(self, x: Value, axis: int) -> Value:
        """A value that is like `x` but for its extent along `axis`."""
        if self.random.random() < 0.3:
            return self.operand(x.dtype, [*x.dims[:axis], self.dim(), *x.dims[axis + 1 :]])
        like = (x.dtype, x.rank, without(x.dims, axis))
        return self.pick(lambda y: (y.dtype, y.rank, without(y.dims, axis)) == like)

    def concat(self, x: Value) -> Value:
        axis = self.axis(x)
        parts = [x, *(self.beside(x, axis) for _ in range(self.random.choice([1, 1, 2, 4])))]
        self.random.shuffle(parts)
        sources = [part.dims[axis] for part in parts]
        return self.keep_dynamic(self.add("Concat", *parts, axis=axis), axis, sources)

    def append(self, x: Value) -> Value:
        """Joins `x` to an input as long as all the earlier calls' `x`, which can be carried."""
        axis = self.axis(x)
        length = tuple(sum(x.dims[axis][:call]) for call in range(CALLS))
        require(self.depth == 0 and length[-1] and all(map(is_static, without(x.dims, axis))))
        past = self.input(x.dtype, [*x.dims[:axis], length, *x.dims[axis + 1 :]])
        parts = [past, x] if self.random.random() < 0.85 else [x, past]
        present = self.keep_dynamic(self.add("Concat", *parts, axis=axis), axis, [length])
        self.visible += [past] * (self.random.random() < 0.4)
        return present

    def accumulate(self, x: Value) -> Value:
        """Updates an input with `x`, so that the result can be carried."""
        require(self.depth == 0 and None not in x.shape)
        earlier = self.input(x.dtype, x.dims)
        self.visible += [earlier] * (self.random.random() < 0.4)
        if self.random.random() < 0.5:
            return self.overwrite(earlier)
        return self.add("Xor" if x.dtype == BOOL else "Add", earlier, x)

    def gather(self, x: Value) -> Value:
        axis = self.axis(x)
        require(min(x.dims[axis]))
        indices = np.array(self.random.choices(range(min(x.dims[axis])), k=self.extent()), INT64)
        return self.add("Gather", x, self.constant(indices), axis=axis)

    def overwrite(self, x: Value) -> Value:
        axis = self.axis(x)
        source = self.beside(x, axis)
        count = self.random.randint(0, min(*x.dims[axis], *source.dims[axis]))
        at, start = (self.random.randint(0, min(y.dims[axis]) - count) for y in (x, source))
        part = self.add("Slice", source, axis=axis, start=start, end=start + count, step=1)
        return self.add("Overwrite", x, part, axis=axis, start=at)

    def require_sums(self, x: Value) -> None:
        is_narrow_integer = not is_float(x.dtype) and x.dtype.itemsize < 4
        require(x.dtype != BOOL and not (self.for_onnx and is_narrow_integer))

    def reduce(self, x: Value) -> Value:
        self.require_sums(x)
        op = self.random.choice(["ReduceSum", "ReduceMax", "ArgMax"][: 2 + self.for_onnx])
        return self.add(op, x, axis=self.axis(x), keep=self.random.random() < 0.5)

    def scan(self, x: Value) -> Value:
        self.require_sums(x)
        return self.add("CumSum", x, axis=self.axis(x))

    def compress(self, x: Value) -> Value:
        """The data decides an extent, which a loop could not keep."""
        require(self.depth == 0)
        axis = self.axis(x)
        return self.add("Compress", x, self.input(BOOL, [x.dims[axis]]), axis=axis)

    def multiply(self, x: Value) -> Value:
        self.require_sums(x)
        require(x.rank > 1)
        if self.random.random() < 0.3:
            other = self.add("Transpose", x, order=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
        else:
            batch = self.random.choice([[], [], x.dims[:-2]])
            other = self.operand(x.dtype, [*batch, x.dims[-1], self.dim()])
        sizes = map(prod, zip(*x.dims[:-1], other.dims[-1], strict=True))
        require(max(sizes) <= LARGEST_TENSOR)
        return self.add("MatMul", x, other)

    def count_from_data(self) -> Value:
        """From 0 to 3."""
        count = self.add("Cast", self.add("Cast", self.pick(), to=BOOL), to=INT64)
        while count.rank:
            count = self.add("ReduceSum", count, axis=0, keep=False)
        return self.add("And", count, self.constant(np.array(3, INT64)))

    def nest(self, arguments: list[Value], like: Sequence[Value]) -> Body:
        require(self.depth < DEEPEST_BODY)
        outside = self.body, self.visible, self.depth
        body = Body(arguments)
        self.body, self.visible, self.depth = body, [*self.visible, *arguments], self.depth + 1
        try:
            for _ in range(self.random.randint(0, 4)):
                self.step()
                # A chain that leaves the shape of the results would be dead.
                self.visible.append(self.random.choice([*self.visible[-1:], *(arguments or like)]))
            for x in like:
                fits = [y for y in self.visible if (y.dtype, y.dims) == (x.dtype, x.dims)]
                made = [y for y in fits if any(y in node.results for node in body.nodes)]
                body.results.append(self.random.choice([*made[-2:] * 3, *fits[-3:]]))
            return body
        finally:
            self.body, self.visible, self.depth = outside

    def branch(self, x: Value) -> Value:
        condition = self.add("Less", self.count_from_data(), self.constant(np.array(2, INT64)))
        return self.add_all("If", [condition], [self.nest([], [x]), self.nest([], [x])])[0]

    def loop(self, x: Value) -> Value:
        carried = [x, *(self.pick() for _ in range(self.random.randrange(3)))]
        inputs = [self.count_from_data(), *carried]
        body = self.nest([self.value(each.samples) for each in carried], carried)
        first, *others = self.add_all("Loop", inputs, [body])
        self.visible += others
        return first
