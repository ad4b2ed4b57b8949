"""The ways in which models spell attention, and its formula."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from graphs import Graph, Mode, data_type


@dataclass
class Spelling:
    heads: int = 4
    group: int = 1
    depth: int = 32
    columns: int = 32
    dtype: type[np.floating] = np.float32
    scale: Literal["scores", "query", "both"] = "scores"
    bias: bool = False
    cap: float = 0
    causal: bool = False
    padding: bool = False
    penalty: Literal["infinite", "lowest"] = "infinite"
    # Whether the softmax is five operators.
    spelled: bool = False
    zeroes_nans: bool = False

    def hidden(self) -> np.floating:
        return self.dtype(-np.inf if self.penalty == "infinite" else np.finfo(self.dtype).min)


def make_inputs(s: Spelling, batch: int, count: int, length: int) -> list[np.ndarray]:
    """Queries with their heads joined, keys and values, then any bias and padding."""
    generator = np.random.default_rng(count)
    shapes: list[tuple[int, ...]] = [(batch, count, s.heads * s.depth)]
    shapes += [(batch, s.heads // s.group, length, size) for size in (s.depth, s.columns)]
    shapes += [(s.heads, count, length)] * s.bias
    arrays = [generator.standard_normal(shape).astype(s.dtype) for shape in shapes]
    if s.padding:
        seen = generator.random((batch, length)) < 0.8
        # Padding on the left, under a causal mask, leaves the first queries nothing to see.
        seen[0, : length // 8] = False
        arrays.append(seen)
    return arrays


def attend(s: Spelling, inputs: Sequence[np.ndarray]) -> np.ndarray:
    batch, count, _ = inputs[0].shape
    length = inputs[1].shape[2]
    q = inputs[0].astype(np.float64).reshape(batch, count, s.heads, s.depth).swapaxes(1, 2)
    k, v = (x.astype(np.float64).repeat(s.group, 1) for x in inputs[1:3])
    seen = np.ones((batch, 1, count, length), bool)
    if s.causal:
        seen &= np.tri(count, length, length - count, dtype=bool)
    if s.padding:
        seen &= inputs[-1][:, None, None]
    with np.errstate(all="ignore"):
        scores = q @ k.swapaxes(2, 3) / np.sqrt(s.depth) + (inputs[3] if s.bias else 0)
        if s.cap:
            scores = s.cap * np.tanh(scores / s.cap)
        # The lowest float absorbs any ordinary score that is added to it.
        scores = np.where(seen, scores, s.hidden())
        weights = np.exp(scores - scores.max(3, keepdims=True, initial=-np.inf))
        weights /= weights.sum(3, keepdims=True)
    if s.zeroes_nans:
        weights[np.isnan(weights)] = 0
    result: np.ndarray = (weights @ v).swapaxes(1, 2).astype(s.dtype)
    return result.reshape(batch, count, s.heads * s.columns)


def build_graph(s: Spelling, mode: Mode = "dynamic", sizes: Sequence[int] = (2, 3, 5)) -> Graph:
    g = Graph(mode)
    arrays = make_inputs(s, *sizes)
    q = g.input(arrays[0], "batch count")
    k, v = (g.input(x, "batch _ length") for x in arrays[1:3])
    q = g("Transpose", g("Reshape", q, [0, 0, s.heads, s.depth]), perm=[0, 2, 1, 3])

    def repeat(x: str) -> str:
        shape = g("Concat", g("Shape", x, end=1), [s.heads], g("Shape", x, start=2), axis=0)
        groups = g("Expand", g("Unsqueeze", x, [2]), [1, 1, s.group, 1, 1])
        return g("Reshape", groups, shape, allowzero=1)

    if s.group > 1:
        k, v = repeat(k), repeat(v)
    k = g("Transpose", k, perm=[0, 1, 3, 2])
    if s.scale == "both":
        q, k = (g("Mul", x, s.dtype(s.depth**-0.25)) for x in (q, k))
    elif s.scale == "query":
        q = g("Mul", q, s.dtype(s.depth**-0.5))
    scores = g("MatMul", q, k)
    if s.scale == "scores":
        scores = g("Div", scores, s.dtype(s.depth**0.5))
    if s.bias:
        scores = g("Add", scores, g.input(arrays[3], "_ count length"))
    if s.cap:
        scores = g("Mul", g("Tanh", g("Div", scores, s.dtype(s.cap))), s.dtype(s.cap))

    seen = []
    if s.causal:
        count, length = (g("Gather", g("Shape", scores), axis) for axis in (2, 3))
        positions = g("Unsqueeze", g("Add", g("Range", 0, count, 1), g("Sub", length, count)), [1])
        seen.append(g("LessOrEqual", g("Range", 0, length, 1), positions))
    if s.padding:
        seen.append(g("Unsqueeze", g.input(arrays[-1], "batch length"), [1, 2]))
    if seen:
        mask = g("And", *seen) if len(seen) > 1 else seen[0]
        scores = g("Add", scores, g("Where", mask, s.dtype(0), s.hidden()))

    scores = g("Cast", scores, to=data_type(np.float32))
    if s.spelled:
        powers = g("Exp", g("Sub", scores, g("ReduceMax", scores, [3])))
        weights = g("Div", powers, g("ReduceSum", powers, [3]))
    else:
        weights = g("Softmax", scores)
    weights = g("Cast", weights, to=data_type(s.dtype))
    if s.zeroes_nans:
        weights = g("Where", g("IsNaN", weights), s.dtype(0), weights)
    heads = g("Transpose", g("MatMul", weights, v), perm=[0, 2, 1, 3])
    g("Reshape", heads, [0, 0, s.heads * s.columns])
    return g
