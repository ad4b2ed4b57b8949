"""jax.random. A float whose bits must agree is viewed as an integer, which is compared exactly."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, random

from programs.inputs import normal, uniform, wide


def keyed(draw, *arguments, impl="threefry2x32"):
    return (lambda seed, *rest: draw(random.key(seed, impl=impl), *rest), np.int32(42), *arguments)


def bits_of_each_width(key):
    return [random.bits(key, (3, 7), dtype) for dtype in (np.uint8, np.uint16, np.uint32)]


def generate(algorithm, *dtypes):
    shapes = [(), (7,), (3, 4, 2), (3, 5)]
    return lambda state: [
        lax.rng_bit_generator(state, shape, dtype, algorithm)
        for shape, dtype in zip(shapes, dtypes, strict=True)
    ]


def dropout(key, x):
    return jnp.where(random.bernoulli(key, 0.8, x.shape), x / 0.8, 0)


PHILOX, THREEFRY = lax.RandomAlgorithm.RNG_PHILOX, lax.RandomAlgorithm.RNG_THREE_FRY
# The counter is about to carry into its high half.
STATE = np.uint32([1, 2, 2**32 - 2, 2**32 - 1])
WORDS = (np.uint32, np.uint16, np.uint32, np.uint32)

PROGRAMS = {
    "bits": keyed(bits_of_each_width),
    "wide_bits": (wide(lambda seed: random.bits(random.key(seed), (9,), np.uint64)), np.int64(7)),
    "split": keyed(lambda key: random.key_data(random.split(key, 5))),
    "fold_in": keyed(lambda key, step: random.key_data(random.fold_in(key, step)), np.int32(3)),
    "raw_key": (lambda key: random.bits(key, (1000,)), np.uint32([1, 2])),
    "uniform": keyed(lambda key: random.uniform(key, (9, 30)).view(np.uint32)),
    "uniform_half": keyed(lambda key: random.uniform(key, (50,), np.float16).view(np.uint16)),
    "normal": keyed(lambda key: random.normal(key, (500,))),
    "truncated_normal": keyed(lambda key: random.truncated_normal(key, -2, 2, (99,))),
    "exponential": keyed(lambda key: random.exponential(key, (99,))),
    "randint": keyed(lambda key: random.randint(key, (99,), -5, 1000)),
    "dropout": keyed(dropout, normal(8, 30)),
    "categorical": keyed(random.categorical, normal(20, 10)),
    "permutation": keyed(lambda key: random.permutation(key, 50)),
    "choice": keyed(lambda key, p: random.choice(key, 9, (20,), p=p), uniform(0, 1, 9)),
    "gamma": keyed(lambda key: random.gamma(key, 2.5, (4,))),
    "poisson": keyed(lambda key: random.poisson(key, 3.0, (9,))),
    "mapped": keyed(lambda key: jax.vmap(lambda k: random.bits(k, (3,)))(random.split(key, 4))),
    "rbg": keyed(bits_of_each_width, impl="rbg"),
    "philox": (generate(PHILOX, *WORDS), STATE),
    "threefry": (generate(THREEFRY, *WORDS), STATE),
    "wide_philox": (wide(lambda s: lax.rng_bit_generator(s, (3, 3), np.uint64, PHILOX)), STATE),
    "wide_threefry": (wide(lambda s: lax.rng_bit_generator(s, (3, 3), np.uint64, THREEFRY)), STATE),
}
