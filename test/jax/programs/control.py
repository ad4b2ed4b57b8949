"""scan, the other loops, branches and vmap."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, vmap

from programs.inputs import integers, normal


def recurrent(weights, steps, **settings):
    def step(state, x):
        state = jnp.tanh(state @ weights + x)
        return state, state.sum(-1)

    return lax.scan(step, jnp.zeros(steps.shape[1:]), steps, **settings)


def collatz(n):
    def step(state):
        n, count = state
        return jnp.where(n % 2 == 0, n // 2, 3 * n + 1), count + 1

    return lax.while_loop(lambda state: state[0] > 1, step, (n, 0))[1]


def newton(x):
    return lax.while_loop(lambda y: abs(y * y - x).max() > 1e-4, lambda y: (y + x / y) / 2, x)


def hash_counter(x):
    """The product wraps, so the counter must not be taken for an exact integer."""
    return lax.fori_loop(0, 9, lambda i, y: y.at[i].set((i * 1103515245 + 12345) // 7 % 100), x)


def nested(x):
    return lax.fori_loop(
        0, 5, lambda i, y: lax.fori_loop(i, 5, lambda j, z: z.at[j].add(z[i]), y), x
    )


def branch(x):
    return lax.cond(x.sum() > 0, jnp.sin, lambda y: y * y, x)


def switch(index, x):
    return lax.switch(index, [jnp.sin, jnp.cos, jnp.negative, lambda y: y], x)


def decode(table, token):
    def step(state, position):
        token, cache = state
        cache = cache.at[position].set(table[token])
        token = jnp.argmax(table @ cache.sum(0) - 50 * jax.nn.one_hot(token, len(table)))
        return (token, cache), token

    return lax.scan(step, (token, jnp.zeros((6, table.shape[1]))), jnp.arange(6))[1]


WEIGHTS, STEPS = normal(8, 8) / 3, normal(6, 3, 8)

PROGRAMS = {
    "recurrent": (recurrent, WEIGHTS, STEPS),
    "scan_reversed": (partial(recurrent, reverse=True), WEIGHTS, STEPS),
    "scan_unrolled": (partial(recurrent, unroll=4), WEIGHTS, STEPS),
    "scan_of_nothing": (recurrent, WEIGHTS, STEPS[:0]),
    "scan_of_layers": (
        partial(lax.scan, lambda x, w: (x @ w, None)),
        normal(3, 8),
        normal(4, 8, 8),
    ),
    "scan_swapping": (
        lambda x, y: lax.scan(lambda s, _: ((s[1], s[0] + s[1]), s[0]), (x, y), length=7),
        *(normal(4), normal(4)),
    ),
    "scan_of_branches": (
        lambda x: lax.scan(lambda s, y: (branch(s + y), s), x[0], x),
        normal(9, 3),
    ),
    "map": (lambda x: lax.map(jnp.sort, x, batch_size=2), normal(5, 6)),
    "decode": (decode, normal(11, 4), np.int32(2)),
    "fori": (lambda x: lax.fori_loop(2, 7, lambda i, y: y * 0.5 + i, x), normal(5)),
    "fori_to_data": (
        lambda n, x: [lax.fori_loop(1, m, lambda i, y: y + x[i], 0.0) for m in (n, -n)],
        *(np.int32(6), normal(9)),
    ),
    "fori_wrapping": (hash_counter, integers(0, 9, 9)),
    "fori_nested": (nested, normal(5)),
    "while": (collatz, np.int32(27)),
    "while_never": (collatz, np.int32(1)),
    "while_converging": (newton, np.float32([2, 9, 30])),
    "cond": (lambda x: (branch(x), branch(-x)), normal(7)),
    "switch": (lambda i, x: [switch(j, x) for j in i], np.int32([-1, 1, 2, 9]), normal(4)),
    "vmap_matmul": (vmap(jnp.matmul, (2, 0), 1), normal(4, 5, 3), normal(3, 5, 6)),
    "vmap_nested": (vmap(vmap(jnp.dot, (0, None)), (None, 0)), normal(4, 9), normal(5, 9)),
    "vmap_gather": (vmap(lambda x, i: x[i]), normal(3, 7, 4), integers(0, 7, 3, 5)),
    "vmap_scatter": (vmap(lambda x, i: x.at[i].add(1), (1, 0)), normal(7, 3), integers(0, 7, 3, 5)),
    "vmap_slice": (
        vmap(lambda x, i: lax.dynamic_update_slice(x, -lax.dynamic_slice(x, [i], [3]), [i + 1])),
        *(normal(4, 8), integers(0, 8, 4)),
    ),
    "vmap_conv": (vmap(jnp.convolve), normal(3, 12), normal(3, 4)),
    "vmap_sort": (vmap(jnp.argsort, 1), normal(9, 4)),
    "vmap_cond": (vmap(branch), normal(6, 3)),
    "vmap_while": (vmap(collatz), integers(1, 30, 8)),
    "vmap_scan": (vmap(recurrent, (None, 1)), WEIGHTS, STEPS),
}
