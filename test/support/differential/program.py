"""A small tensor language, and what it means in NumPy.

Floats hold only whole numbers that their type represents exactly, so results do not depend on the
order of a sum, and comparisons, casts and control flow can follow any op. The same holds
for NaN and the infinities. Integers wrap.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import ml_dtypes
import numpy as np

# The extents of one dimension, in each of the calls that a program gets.
Dim = tuple[int, ...]
CALLS = 3


class UndefinedError(Exception):
    """The result would be rounded, or has no meaning."""


@dataclass(eq=False)
class Value:
    name: str
    # For each call. Inside a loop, those of its first iteration.
    samples: list[np.ndarray]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.samples[0].dtype

    @property
    def rank(self) -> int:
        return self.samples[0].ndim

    @property
    def dims(self) -> list[Dim]:
        return list(zip(*(sample.shape for sample in self.samples), strict=True))

    @property
    def shape(self) -> list[int | None]:
        """None is dynamic."""
        return [dim[0] if is_static(dim) else None for dim in self.dims]


@dataclass
class Body:
    arguments: list[Value] = field(default_factory=list)
    nodes: list["Node"] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)


@dataclass
class Node:
    op: str
    inputs: list[Value]
    options: dict[str, Any]
    bodies: list[Body]
    results: list[Value] = field(default_factory=list)
    device: str = ""


@dataclass
class Program:
    main: Body = field(default_factory=Body)
    constants: list[Value] = field(default_factory=list)


def is_static(dim: Dim) -> bool:
    return len(set(dim)) == 1


def is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind not in "biu"


def require(condition: object) -> None:
    if not condition:
        raise UndefinedError


def exactly(compute: Callable[..., Any], dtype: np.dtype[Any], *arrays: np.ndarray) -> np.ndarray:
    """`compute` sums products of its arguments, so their magnitudes bound each partial sum."""
    if not is_float(dtype):
        return np.asarray(compute(*arrays)).astype(dtype)
    wide = [array.astype(np.float64) for array in arrays]
    digits = 8 if dtype == ml_dtypes.bfloat16 else np.finfo(dtype).nmant + 1
    magnitudes = [np.where(np.isfinite(array), np.abs(array), 0) for array in wide]
    require(np.all(compute(*magnitudes) < 2**digits))
    return np.asarray(compute(*wide)).astype(dtype)


def cast(x: np.ndarray, to: np.dtype[Any]) -> np.ndarray:
    if is_float(x.dtype):
        x = x.astype(np.float64)
        if to.kind in "iu":
            require(np.all((np.iinfo(to).min <= x) & (x < np.iinfo(to).max)))
    return exactly(lambda same: same, to, x)


def subtract(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return exactly(np.add, a.dtype, a, -b) if is_float(a.dtype) else np.asarray(a - b)


def divide(a: np.ndarray, b: np.ndarray) -> Any:
    """Rounds towards zero. `b` is positive."""
    return a // b + ((a < 0) & (a % b != 0)).astype(a.dtype)


def along(x: np.ndarray, axis: int, part: slice) -> np.ndarray:
    return x[(slice(None),) * axis + (part,)]


def regroup(x: np.ndarray, axis: int, count: int, *extents: int) -> np.ndarray:
    return x.reshape(*x.shape[:axis], *extents, *x.shape[axis + count :])


def pad(x: np.ndarray, axis: int, before: int, after: int) -> np.ndarray:
    margins = [
        np.ones((*x.shape[:axis], n, *x.shape[axis + 1 :]), x.dtype) for n in (before, after)
    ]
    return np.concatenate([margins[0], x, margins[1]], axis)


def gather(x: np.ndarray, indices: np.ndarray, axis: int) -> Any:
    require(np.all((-x.shape[axis] <= indices) & (indices < x.shape[axis])))
    return x.take(indices, axis)


def scatter_add(x: np.ndarray, indices: np.ndarray, updates: np.ndarray, axis: int) -> np.ndarray:
    def compute(target: np.ndarray, addends: np.ndarray) -> np.ndarray:
        positions: list[Any] = list(np.indices(indices.shape))
        positions[axis] = indices
        result = target.copy()
        np.add.at(result, tuple(positions), addends)
        return result

    return exactly(compute, x.dtype, x, updates)


def slice_by(x: np.ndarray, *bounds: np.ndarray, axis: int) -> np.ndarray:
    start, end, step = (int(bound.item()) for bound in bounds)
    # Going backward, ONNX clamps `start` to the first element, where Python gives nothing.
    start = max(start, -x.shape[axis]) if x.shape[axis] else start
    return along(x, axis, slice(start, end, step))


def count_range(*bounds: np.ndarray) -> np.ndarray:
    """In Python's integers, which do not overflow."""
    values = range(*map(int, bounds))
    require(not values[100:])
    return np.array(list(values), np.int64)


def find_argmax(x: np.ndarray, axis: int, keepdims: bool) -> Any:
    """ONNX does not say where NaN ranks."""
    require(np.all(x == x))
    indices = np.argmax(x, axis, keepdims=True)
    return indices if keepdims else indices.squeeze(axis)


def overwrite(x: np.ndarray, part: np.ndarray, axis: int, start: int) -> np.ndarray:
    result = x.copy()
    along(result, axis, slice(start, start + part.shape[axis]))[...] = part
    return result


def over_some(reduce: Callable[..., Any]) -> Callable[..., Any]:
    def compute(x: np.ndarray, axis: int, keep: bool) -> Any:
        require(x.shape[axis])
        return reduce(x, axis, keepdims=keep)

    return compute


MEANINGS: dict[str, Callable[..., Any]] = {
    "Add": lambda a, b: exactly(np.add, a.dtype, a, b),
    "Sub": subtract,
    "Mul": lambda a, b: exactly(np.multiply, a.dtype, a, b),
    "Div": divide,
    "Max": np.maximum,
    "Min": np.minimum,
    "Less": np.less,
    "Equal": np.equal,
    "And": np.bitwise_and,
    "Xor": np.bitwise_xor,
    "Where": np.where,
    "Cast": cast,
    "Transpose": lambda x, order: x.transpose(order),
    "Merge": lambda x, axis: regroup(x, axis, 2, x.shape[axis] * x.shape[axis + 1]),
    "Split": lambda x, axis, inner: regroup(x, axis, 1, x.shape[axis] // inner, inner),
    "Slice": lambda x, axis, start, end, step: along(x, axis, slice(start, end, step)),
    "Flip": np.flip,
    "Pad": pad,
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Gather": gather,
    "ScatterAdd": scatter_add,
    "SliceBy": slice_by,
    "Range": count_range,
    "Overwrite": overwrite,
    "ReduceSum": lambda x, axis, keep: exactly(lambda y: y.sum(axis, keepdims=keep), x.dtype, x),
    "ReduceMax": over_some(np.max),
    "ArgMax": over_some(find_argmax),
    "CumSum": lambda x, axis: exactly(lambda y: y.cumsum(axis), x.dtype, x),
    "Compress": lambda x, mask, axis: x.compress(mask, axis),
    "MatMul": lambda a, b: exactly(np.matmul, a.dtype, a, b),
}


def evaluate(node: Node, call: int, inner: dict[Value, np.ndarray]) -> list[np.ndarray]:
    """`inner` has the values that are defined in the bodies around `node`."""

    def read(value: Value) -> np.ndarray:
        return inner.get(value, value.samples[call])

    def run(body: Body, arguments: Sequence[np.ndarray]) -> list[np.ndarray]:
        inner.update(zip(body.arguments, arguments, strict=True))
        for step in body.nodes:
            inner.update(zip(step.results, evaluate(step, call, inner), strict=True))
        return [read(value) for value in body.results]

    first, *state = map(read, node.inputs)
    if node.op == "If":
        return run(node.bodies[0 if first else 1], [])
    if node.op == "Loop":
        for _ in range(int(first)):
            state = run(node.bodies[0], state)
        return state
    with np.errstate(over="ignore", invalid="ignore"):
        return [np.array(MEANINGS[node.op](first, *state, **node.options), order="C")]
