"""What only jax.lax says: bits, windows and general products."""

from functools import partial

import jax.numpy as jnp
import numpy as np
from jax import lax

from programs.inputs import SPECIAL, extremes, integers, normal, pairs, uniform, wide

CHANNELS_LAST = ("NHWC", "HWIO", "NHWC")


def shifts(x, n):
    return lax.shift_left(x, n), lax.shift_right_logical(x, n), lax.shift_right_arithmetic(x, n)


def quotients(x, y):
    return lax.div(x, y), lax.rem(x, y)


def bits(x):
    return lax.population_count(x), lax.clz(x), ~x, x & 21, x | 21, x ^ 21, lax.sign(x), -x


def convolution(strides=(1, 1), padding="SAME", **settings):
    return partial(lax.conv_general_dilated, window_strides=strides, padding=padding, **settings)


def pool(start, combine, *window, **settings):
    return lambda x: lax.reduce_window(x, start, combine, *window, **settings)


def range_of(x):
    def merge(a, b):
        return lax.min(a[0], b[0]), lax.max(a[1], b[1])

    return lax.reduce((x, x), (np.float32(np.inf), np.float32(-np.inf)), merge, (1,))


def pool_with_positions(x):
    def later(a, b):
        return tuple(jnp.where(a[0] >= b[0], *pair) for pair in zip(a, b, strict=True))

    operands = (x, lax.broadcasted_iota(np.int32, x.shape, 1))
    return lax.reduce_window(operands, (-np.inf, -1), later, (2, 3), (1, 2), "VALID")


def triangular_solves(a, b):
    settings = [(0, 0, 0, 0), (1, 1, 0, 0), (1, 0, 1, 1), (0, 1, 1, 0), (1, 0, 0, 0)]
    names = ("left_side", "lower", "transpose_a", "unit_diagonal")
    return [
        lax.linalg.triangular_solve(a, b, **dict(zip(names, map(bool, setting), strict=True)))
        for setting in settings
    ]


def nibble_arithmetic(x, y):
    x, y = x.astype(jnp.int4), y.astype(jnp.int4)
    return [z.astype(np.int32) for z in (lax.add(x, y), lax.mul(x, y), lax.max(x, y))]


def byte_float_arithmetic(x, y):
    x, y = x.astype(jnp.float8_e4m3fn), y.astype(jnp.float8_e4m3fn)
    product = lax.dot(x, y, preferred_element_type=np.float32)
    # XLA skips the rounding of a product that is only widened again, so compare its bits.
    return (x * y).view(np.uint8), x < y, product


IMAGE, PLANES = normal(2, 9, 8, 6), normal(2, 6, 9, 8)

PROGRAMS = {
    "shifts_int32": (shifts, *pairs(extremes(np.int32))),
    "shifts_uint8": (shifts, *pairs(extremes(np.uint8))),
    "shifts_int64": (wide(partial(shifts)), *pairs(extremes(np.int64))),
    "quotients_int32": (quotients, *pairs(extremes(np.int32))),
    "quotients_uint16": (quotients, *pairs(extremes(np.uint16))),
    "bits_int32": (bits, extremes(np.int32)),
    "bits_uint8": (bits, extremes(np.uint8)),
    "bitcast": (lambda x: [lax.bitcast_convert_type(x, t) for t in (np.uint32, np.int8)], SPECIAL),
    "bitcast_joining": (lambda x: x.view(np.uint32), integers(-128, 127, 3, 8, dtype=np.int8)),
    "nextafter": (lambda x, y: lax.nextafter(x, y)[2:, 2:-1].view(np.int32)[:-1], *pairs(SPECIAL)),
    "reduce_precision": (
        lambda x: lax.reduce_precision(x, 5, 3).view(np.int32),
        np.append(normal(40) * 100, np.float32([1e-6, -7e4, 1.0625, 1.1875, np.inf])),
    ),
    "round_away": (lax.round, SPECIAL),
    "clamp": (lambda x, y: (lax.clamp(-0.5, x, 1.0), lax.clamp(y, x, y + 1)), SPECIAL, normal(11)),
    "select_n": (lambda i, x: lax.select_n(i, x, -x, 2 * x), integers(0, 3, 20), normal(20)),
    "barrier": (lambda x: lax.optimization_barrier((x + 1, x))[0], normal(5)),
    "composite": (lax.composite(lambda x: jnp.sin(x) / x, name="my.sinc"), normal(9)),
    "nibble_arithmetic": (nibble_arithmetic, *pairs(np.arange(-8, 8, dtype=np.int32))),
    "byte_float_arithmetic": (byte_float_arithmetic, normal(8, 8), normal(8, 8)),
    "dot_general": (
        partial(lax.dot_general, dimension_numbers=(((0, 3), (2, 0)), ((2,), (1,)))),
        *(normal(3, 7, 2, 4), normal(4, 2, 3, 9)),
    ),
    "dot_of_bytes": (
        partial(lax.dot, preferred_element_type=np.int32),
        *(integers(-128, 127, 9, 64, dtype=np.int8), integers(-128, 127, 64, 20, dtype=np.int8)),
    ),
    "reduce_bits": (
        lambda x: (lax.reduce_xor(x, (1,)), lax.reduce_and(x, (0,)), lax.reduce_or(x, (0, 1))),
        integers(0, 2**32, 3, 50, dtype=np.uint32),
    ),
    "reduce_any_body": (lambda x: lax.reduce(x, 0.0, jnp.hypot, (1,)), normal(5, 30)),
    "reduce_two_results": (range_of, normal(5, 30)),
    "cumulative": (lambda x: (lax.cummax(x, 1), lax.cumsum(x, 0, reverse=True)), normal(7, 9)),
    "cumlogsumexp": (lambda x: [lax.cumlogsumexp(x, 1, r) for r in (False, True)], normal(3, 13)),
    "associative_scan": (partial(lax.associative_scan, jnp.matmul), normal(5, 3, 3)),
    "max_pool": (pool(-np.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME"), IMAGE),
    "sum_pool": (pool(0.0, lax.add, (1, 1, 2, 2), (1, 1, 2, 2), "VALID"), PLANES),
    "dilated_pool": (
        pool(np.inf, lax.min, (2, 3), (1, 2), ((1, 0), (2, 2)), (2, 1), (3, 2)),
        normal(7, 9),
    ),
    "pool_two_results": (pool_with_positions, normal(5, 11)),
    "conv": (convolution(), PLANES, normal(8, 6, 3, 3)),
    "conv_channels_last": (
        convolution((2, 1), dimension_numbers=CHANNELS_LAST),
        *(IMAGE, normal(3, 2, 6, 16)),
    ),
    "conv_odd_layout": (
        convolution(dimension_numbers=("WCNH", "IHOW", "HNWC")),
        *(normal(8, 6, 2, 9), normal(6, 3, 5, 2)),
    ),
    "conv_1d": (convolution((3,), ((2, -1),)), normal(2, 4, 20), normal(5, 4, 3)),
    "conv_3d": (convolution((1, 2, 1), "VALID"), normal(1, 2, 5, 6, 4), normal(4, 2, 2, 3, 2)),
    "conv_dilated": (convolution(rhs_dilation=(2, 3)), PLANES, normal(4, 6, 3, 2)),
    "conv_spread": (
        convolution((2, 1), ((3, 0), (-1, 2)), lhs_dilation=(3, 2)),
        *(PLANES, normal(4, 6, 3, 2)),
    ),
    "conv_groups": (convolution(feature_group_count=3), PLANES, normal(12, 2, 3, 3)),
    "conv_depthwise": (
        convolution(dimension_numbers=CHANNELS_LAST, feature_group_count=6),
        *(IMAGE, normal(3, 3, 1, 6)),
    ),
    "conv_batch_groups": (convolution(batch_group_count=2), normal(4, 6, 5, 5), normal(6, 6, 2, 2)),
    "conv_transpose": (
        partial(lax.conv_transpose, strides=(2, 3), padding="SAME"),
        *(IMAGE, normal(4, 3, 6, 5)),
    ),
    "conv_integers": (convolution(), integers(-5, 5, 1, 3, 6, 6), integers(-5, 5, 4, 3, 3, 3)),
    "conv_too_small": (convolution(padding="VALID"), normal(1, 2, 2, 5), normal(3, 2, 3, 3)),
    "triangular_solve": (
        triangular_solves,
        *(uniform(-0.3, 0.3, 2, 5, 5) + np.eye(5, dtype=np.float32), normal(2, 5, 5)),
    ),
}
