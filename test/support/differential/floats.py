"""Seeded ONNX graphs that mix what fusion and layout selection act on."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from graphs import Graph

LARGEST_TENSOR = 60_000
HIGHEST_RANK = 5
# Around the widths of vectors, tiles and panels.
EXTENTS = [1, 2, 3, 4, 5, 7, 8, 13, 16, 17, 24, 32, 40]


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple[int, ...]


def replaced(shape: tuple[int, ...], axis: int, *extents: int) -> tuple[int, ...]:
    return (*shape[:axis], *extents, *shape[axis + 1 :])


def fits(shape: tuple[int, ...], into: tuple[int, ...]) -> bool:
    pairs = zip(reversed(shape), reversed(into), strict=False)
    return len(shape) <= len(into) and all(extent in (1, other) for extent, other in pairs)


class RandomGraph:
    """Grows `graph` a step at a time. Each step mostly reads the newest value, as models do."""

    def __init__(self, seed: int, steps: Sequence[int]) -> None:
        self.graph = Graph("dynamic" if seed % 2 else "static")
        self.values: list[Value] = []
        views = [self.transpose, self.merge, self.split, self.slice, self.pad, self.concat]
        sums = [self.reduce, self.centre, self.softmax, self.weigh, self.gram, self.pool]
        common = [self.unary, self.binary, self.convolve]
        kinds = [*views, *sums, *common, *common, self.gather, self.group_norm, self.pair]
        for step in steps:
            self.random = random.Random(f"{seed} {step}")
            if not self.values or self.random.random() < 0.08:
                self.values.append(self.input())
            x = self.random.choice(self.values if self.random.random() < 0.2 else self.values[-1:])
            value = self.random.choice(kinds)(x, self.random.randrange(len(x.shape)))
            if value and value.shape and prod(value.shape) <= LARGEST_TENSOR:
                self.values.append(value)
                if self.random.random() < 0.1:
                    self.graph("Identity", value.name)
        self.graph("Identity", self.values[-1].name)

    def input(self) -> Value:
        shape = tuple(self.random.choices(EXTENTS, k=self.random.choice([2, 3, 4, 4])))
        if prod(shape) > LARGEST_TENSOR // 4:
            return self.input()
        if self.values and self.random.random() < 0.3:
            return Value(self.graph.constant(self.graph.random(*shape)), shape)
        dims = " ".join(self.random.choice([f"n{extent}", "_"]) for extent in shape)
        return Value(self.graph.input(self.graph.random(*shape), dims), shape)

    def weight(self, depth: int, *shape: int) -> str:
        """Some are computed from a constant, when the module loads."""
        weight = self.graph.constant(np.float32(self.graph.random(*shape) / np.sqrt(depth)))
        if self.random.random() < 0.7:
            return weight
        step = self.random.choice([self.unary, self.centre, self.softmax])
        return step(Value(weight, shape), self.random.randrange(len(shape))).name

    def unary(self, x: Value, _: int) -> Value:
        return Value(self.graph(self.random.choice(["Tanh", "Neg", "Abs", "Erf"]), x.name), x.shape)

    def binary(self, x: Value, _: int) -> Value:
        alike = [value.name for value in self.values if fits(value.shape, x.shape)]
        stretched = self.graph.random(*(self.random.choice([1, extent]) for extent in x.shape))
        other = self.random.choice([*self.random.choices(alike[-6:], k=2), stretched])
        return Value(self.graph(self.random.choice(["Add", "Mul", "Max"]), x.name, other), x.shape)

    def pair(self, x: Value, axis: int) -> Value | None:
        """Each element meets all the others along an axis."""
        if len(x.shape) == HIGHEST_RANK or prod(x.shape) * x.shape[axis] > LARGEST_TENSOR:
            return None
        sides = (self.graph("Unsqueeze", x.name, [at]) for at in [axis, axis + 1])
        return Value(self.graph("Add", *sides), replaced(x.shape, axis, *[x.shape[axis]] * 2))

    def transpose(self, x: Value, _: int) -> Value:
        order = self.random.sample(range(len(x.shape)), len(x.shape))
        return Value(self.graph("Transpose", x.name, perm=order), tuple(x.shape[i] for i in order))

    def reshape(self, x: Value, axis: int, shape: tuple[int, ...]) -> Value:
        """Leaves the dimensions up to `axis` for the importer to work out."""
        return Value(self.graph("Reshape", x.name, [*[0] * axis, -1, *shape[axis + 1 :]]), shape)

    def merge(self, x: Value, axis: int) -> Value:
        merged = (*x.shape[:axis], prod(x.shape[axis : axis + 2]), *x.shape[axis + 2 :])
        return self.reshape(x, axis, merged)

    def split(self, x: Value, axis: int) -> Value | None:
        extent = x.shape[axis]
        inner = self.random.choice([part for part in range(1, 33) if extent % part == 0])
        if len(x.shape) == HIGHEST_RANK:
            return None
        return self.reshape(x, axis, replaced(x.shape, axis, extent // inner, inner))

    def slice(self, x: Value, axis: int) -> Value:
        start, step = self.random.randrange(x.shape[axis]), self.random.choice([1, 1, 2, -1])
        extent = len(range(x.shape[axis])[start::step])
        name = self.graph("Slice", x.name, [start], [step * 2**40], [axis], [step])
        return Value(name, replaced(x.shape, axis, extent))

    def pad(self, x: Value, axis: int) -> Value:
        pads = self.random.choices([0, 1, 3, 16], k=2)
        name = self.graph("Pad", x.name, pads, 0.5, [axis])
        return Value(name, replaced(x.shape, axis, x.shape[axis] + sum(pads)))

    def concat(self, x: Value, axis: int) -> Value:
        fitting = [y for y in self.values if replaced(y.shape, axis) == replaced(x.shape, axis)]
        fitting = [y for y in fitting if len(y.shape) == len(x.shape)]
        parts = [x, *self.random.choices(fitting, k=self.random.choice([1, 1, 2, 4]))]
        name = self.graph("Concat", *(part.name for part in parts), axis=axis)
        return Value(name, replaced(x.shape, axis, sum(part.shape[axis] for part in parts)))

    def gather(self, x: Value, axis: int) -> Value:
        indices = self.random.choices(range(x.shape[axis]), k=self.random.choice(EXTENTS))
        name = self.graph("Gather", x.name, indices, axis=axis)
        return Value(name, replaced(x.shape, axis, len(indices)))

    def reduce(self, x: Value, axis: int) -> Value:
        kind, keep = self.random.choice(["ReduceMean", "ReduceMax"]), self.random.randrange(2)
        name = self.graph(kind, x.name, [axis], keepdims=keep)
        return Value(name, replaced(x.shape, axis, *[1] * keep))

    def centre(self, x: Value, axis: int) -> Value:
        axes = sorted({axis, self.random.randrange(len(x.shape))})
        half = self.graph("Mul", self.graph("ReduceMean", x.name, axes), 0.5)
        return Value(self.graph("Sub", x.name, half), x.shape)

    def softmax(self, x: Value, axis: int) -> Value:
        return Value(self.graph("Softmax", self.graph("Tanh", x.name), axis=axis), x.shape)

    def weigh(self, x: Value, _: int) -> Value:
        depth, columns = x.shape[-1], self.random.choice(EXTENTS)
        name = self.graph("MatMul", x.name, self.weight(depth, depth, columns))
        return Value(name, (*x.shape[:-1], columns))

    def gram(self, x: Value, _: int) -> Value | None:
        rank = len(x.shape)
        if rank == 1 or prod(x.shape[:-1]) * x.shape[-2] > LARGEST_TENSOR:
            return None
        flipped = self.graph("Transpose", x.name, perm=[*range(rank - 2), rank - 1, rank - 2])
        name = self.graph("MatMul", self.graph("Tanh", x.name), flipped)
        return Value(name, (*x.shape[:-1], x.shape[-2]))

    def slide(
        self, x: Value, channels: int, edge: int, op_type: str, *inputs: str, **more: int
    ) -> Value:
        rank = len(x.shape) - 2
        stride = self.random.choice([1, 1, 2])
        window = {"kernel_shape": [edge] * rank, "pads": [edge // 2] * (2 * rank)}
        name = self.graph(op_type, x.name, *inputs, strides=[stride] * rank, **window, **more)
        return Value(name, (x.shape[0], channels, *(-(-side // stride) for side in x.shape[2:])))

    def convolve(self, x: Value, _: int) -> Value | None:
        if len(x.shape) not in (3, 4):
            return None
        group = self.random.choice([1, 1, x.shape[1], 2 - x.shape[1] % 2])
        channels = group * (1 if group == x.shape[1] else self.random.choice([5, 16, 24, 32]))
        taps = (x.shape[1] // group, *[self.random.choice([1, 3, 3])] * (len(x.shape) - 2))
        weight = self.weight(prod(taps), channels, *taps)
        return self.slide(x, channels, taps[-1], "Conv", weight, group=group)

    def pool(self, x: Value, _: int) -> Value | None:
        if len(x.shape) not in (3, 4):
            return None
        return self.slide(x, x.shape[1], 3, self.random.choice(["MaxPool", "AveragePool"]))

    def group_norm(self, x: Value, _: int) -> Value | None:
        if len(x.shape) < 3:
            return None
        groups = self.random.choice([count for count in (1, 2, 4, 8) if x.shape[1] % count == 0])
        grouped = self.graph("Reshape", x.name, [0, groups, -1])
        scale, bias = self.graph.random(2, groups)
        normal = self.graph("InstanceNormalization", grouped, scale, bias, epsilon=0.1)
        return Value(self.graph("Reshape", normal, self.graph("Shape", x.name)), x.shape)
