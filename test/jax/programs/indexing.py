"""Shapes, indices and orders."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from programs.inputs import SPECIAL, flags, integers, normal


def updates(x, index, values):
    at = x.at[index]
    return at.add(values), at.subtract(values), at.multiply(values), at.min(values), at.max(values)


def scatter_boxes(x, corners, boxes):
    axes = lax.ScatterDimensionNumbers((1, 2), (), (0, 1))
    return lax.scatter_add(x, corners, boxes, axes, mode="promise_in_bounds")


def gather_boxes(x, corners):
    return lax.gather(
        x, corners, lax.GatherDimensionNumbers((0, 2), (), (1, 0)), (2, 3), mode="clip"
    )


CUBE, GRID, REPEATED = normal(4, 5, 6), normal(9, 20), integers(0, 5, 4, 30)
FAR = np.int32([0, 8, -1, 9, -10, 2**31 - 1, 3, 3])
CORNERS = np.int32([[0, 0], [1, 1], [7, 17], [8, 3], [-1, 2], [2, 19]])

PROGRAMS = {
    "reshapes": (lambda x: (x.reshape(10, 12), x.transpose(2, 0, 1), x.T.ravel()), CUBE),
    "joins": (lambda x: (jnp.concatenate([x, 2 * x], 1), jnp.stack([x] * 6, -1)), GRID),
    "splits": (lambda x: jnp.split(x, [3, 11], 1), GRID),
    "repeats": (lambda x: (jnp.tile(x, (2, 3)), jnp.repeat(x, 3, 0), jnp.kron(x, x)), normal(3, 4)),
    "flips": (lambda x: (jnp.flip(x, (0, 2)), jnp.roll(x, 2, 1), jnp.rot90(x)), CUBE),
    "roll_by_data": (lambda x, n: jnp.roll(x, n, 1), GRID, np.int32(7)),
    "slices": (lambda x: (x[1:3], x[:, ::2, -1], x[::-2, 4:1:-1], x[2:2]), CUBE),
    "pads": (lambda x: [jnp.pad(x, 2, mode) for mode in ("constant", "edge", "reflect")], GRID),
    "interior_pad": (lambda x, v: lax.pad(x, v, [(1, -2, 2), (-3, 4, 1)]), GRID, normal()),
    "pad_of_nothing": (lambda x: lax.pad(x, 1.0, [(1, 2, 3), (0, 0, 1)]), normal(0, 3)),
    "dynamic_slice": (lambda x, i: [lax.dynamic_slice(x, j, (2, 5)) for j in i], GRID, CORNERS),
    "dynamic_update": (
        lambda x, i: [lax.dynamic_update_slice(x, -x[:2, :5], j) for j in i],
        *(GRID, CORNERS),
    ),
    "unsigned_start": (lambda x, i: lax.dynamic_slice_in_dim(x, i, 2), GRID, np.uint32(2**32 - 1)),
    "take_rows": (lambda x, i: (x[i], jnp.take(x, i, 0), x.at[i].get(mode="clip")), GRID, FAR),
    "take_columns": (lambda x, i: x[:, i], CUBE, integers(0, 5, 2, 3)),
    "take_points": (lambda x, i, j: x[i, :, j], CUBE, integers(0, 4, 7), integers(0, 6, 7)),
    "take_along": (lambda x, i: jnp.take_along_axis(x, i, 1), GRID, integers(0, 20, 9, 4)),
    "gather_boxes": (gather_boxes, GRID, CORNERS),
    "set_rows": (lambda x, i, y: x.at[i].set(y), GRID, np.int32([4, 0, 12, -1]), normal(4, 20)),
    "set_slice": (lambda x: (x.at[2:5, ::3].set(1), x.at[:, 4].set(2), x.at[1, 1].set(3)), GRID),
    "update_rows": (updates, GRID, FAR, normal(8, 20)),
    "update_columns": (lambda x, i, y: updates(x, np.s_[:, i], y), GRID, FAR, normal(9, 8)),
    "update_points": (
        lambda x, i, y: updates(x, np.s_[i[0], :, i[1]], y),
        *(CUBE, integers(0, 4, 2, 9), normal(9, 5)),
    ),
    "update_bool": (lambda x, i, y: x.at[i].max(y), flags(9), FAR, flags(8)),
    "update_by_function": (lambda x, i: x.at[i].apply(jnp.cos), normal(9), FAR),
    "scatter_boxes": (scatter_boxes, GRID, CORNERS, normal(6, 2, 3)),
    "segments": (lambda x, i: jax.ops.segment_sum(x, i, 4), GRID, integers(0, 4, 9)),
    "counts": (lambda i: (jnp.bincount(i, length=5), jnp.histogram(i, 3)[0]), REPEATED[0]),
    "nonzero": (lambda x: jnp.nonzero(x, size=12), flags(4, 5)),
    "unique": (lambda x: jnp.unique(x, size=6, return_counts=True), REPEATED[0]),
    "sort": (lambda x: (jnp.sort(x), jnp.sort(x, 0, descending=True)), GRID),
    "sort_special": (lambda x: (jnp.sort(x), jnp.argsort(x)), np.append(-SPECIAL, SPECIAL)),
    "argsort_ties": (lambda x: (jnp.argsort(x), jnp.argsort(x, descending=True)), REPEATED),
    "lexsort": (jnp.lexsort, REPEATED.astype(np.uint8)),
    "sort_pairs": (lambda x, y: lax.sort((x, y), num_keys=2), REPEATED, normal(4, 30)),
    "top_k": (lambda x, y: (lax.top_k(x, 3), lax.top_k(y, 7)), GRID, REPEATED),
    "top_k_special": (lambda x: lax.top_k(x, 9), SPECIAL),
    "approximate_top_k": (lambda x: (lax.approx_max_k(x, 3), lax.approx_min_k(x, 2)), GRID),
    "searchsorted": (lambda x, y: jnp.searchsorted(jnp.sort(x), y), normal(20), normal(7)),
}
