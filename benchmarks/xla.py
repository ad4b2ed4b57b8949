"""The forward pass of a Flax transformer, on Ingot and on JAX's own CPU back end."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np

import ingot
from benchmarks.timing import median_seconds
from flax_transformer import Transformer
from harness import assert_close

MODEL = Transformer(vocabulary=8192, width=384, heads=6, layers=6)
SHAPES = [(1, 16), (1, 128), (4, 512)]


def compile_both(function: Callable[..., Any], *arguments: Any) -> dict[str, Callable[[], Any]]:
    """Neither side copies an argument in a call, and both wait for the result."""
    jitted = jax.jit(function)
    module = ingot.compile(jax.export.export(jitted, platforms=["ingot"])(*arguments))
    calls: dict[str, Callable[[], Any]] = {
        "ingot": partial(module, *map(np.asarray, jax.tree.leaves(arguments))),
        "xla": lambda: jitted(*arguments).block_until_ready(),
    }
    assert_close(calls["ingot"](), np.asarray(calls["xla"]()))
    return calls


def measure_transformer(rounds: int) -> None:
    print(f"A Flax transformer beside XLA (jax {jax.__version__}), on every core, in ms")
    print(f"{'tokens':<10}{'weights':<12}{'Ingot':>9}{'XLA':>9}{'ratio':>7}")
    with jax.default_device(jax.devices("cpu")[0]):
        key = jax.random.key(0)
        weights = jax.jit(MODEL.init)(key, np.zeros(SHAPES[0], np.int32))
        for shape in SHAPES:
            tokens = jax.random.randint(key, shape, 0, MODEL.vocabulary)
            for kind, program in (
                ("arguments", (MODEL.apply, weights, tokens)),
                ("constants", (partial(MODEL.apply, weights), tokens)),
            ):
                seconds = median_seconds(compile_both(*program), rounds)
                ours, theirs = seconds["ingot"] * 1e3, seconds["xla"] * 1e3
                size = "x".join(map(str, shape))
                print(
                    f"{size:<10}{kind:<12}{ours:9.2f}{theirs:9.2f}{ours / theirs:7.2f}", flush=True
                )
