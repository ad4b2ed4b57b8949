"""The ways to run a JAX function. Each gives the leaves of its results, as NumPy arrays."""

import jax
import numpy as np

import ingot
from harness import assert_close


def export(function, *arguments):
    return jax.export.export(jax.jit(function), platforms=["ingot"])(*arguments)


def run_on(platform, function, *arguments):
    with jax.default_device(jax.devices(platform)[0]):
        return [np.asarray(leaf) for leaf in jax.tree.leaves(jax.jit(function)(*arguments))]


def run_exported(function, *arguments):
    return ingot.compile(export(function, *arguments)).main.run(*jax.tree.leaves(arguments))


def assert_same(got, want):
    """Integers must be equal, and floats close."""
    for index, (mine, theirs) in enumerate(zip(got, want, strict=True)):
        assert mine.dtype == theirs.dtype
        if theirs.dtype == jax.numpy.bfloat16:
            # One unit in its last place.
            assert_close(mine.astype("f4"), theirs.astype("f4"), 2**-7, f"output {index}")
        else:
            assert_close(mine, theirs, name=f"output {index}")
