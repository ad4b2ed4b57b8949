"""Arguments for the programs, the same in every run."""

import numpy as np

GENERATOR = np.random.default_rng(0)
SPECIAL = np.array([0.0, -0.0, 1, -1, 0.5, -2.5, 1.5, 7, np.inf, -np.inf, np.nan], np.float32)


def normal(*shape, dtype=np.float32):
    return GENERATOR.standard_normal(shape).astype(dtype)


def uniform(low, high, *shape):
    return GENERATOR.uniform(low, high, shape).astype(np.float32)


def integers(low, high, *shape, dtype=np.int32):
    return GENERATOR.integers(low, high, shape, dtype)


def flags(*shape):
    return GENERATOR.random(shape) < 0.5


def extremes(dtype):
    limits = np.iinfo(dtype)
    values = [0, 1, 2, 7, limits.bits - 1, limits.bits, limits.max, limits.min]
    return np.array(values + ([-1, -7] if limits.min else []), dtype)


def pairs(values):
    """Two arrays that hold each pair of `values`."""
    return np.meshgrid(values, values)


def wide(function):
    """Marks a program that needs 64-bit types."""
    function.is_wide = True
    return function
