"""What JAX's small operations cost on Ingot's plugin, and on JAX's own CPU back end."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.timing import median_seconds

PLATFORMS = ("ingot", "cpu")
VALUES = np.linspace(1, 2, 32, dtype=np.float32).reshape(4, 8)


def report(what: str, seconds: dict[str, float], unit: str) -> None:
    ours, theirs = (seconds[name] * {"ms": 1e3, "us": 1e6}[unit] for name in PLATFORMS)
    print(f"{what:<42}{ours:>9.2f} {unit}{theirs:>11.2f} {unit}{ours / theirs:>7.2f}", flush=True)


def time_first_uses(arrays: dict[str, Any]) -> dict[str, float]:
    """The median over operations of the time to trace, compile and run each."""
    import jax
    import jax.numpy as jnp

    operations: list[Callable[[Any], Any]] = [jnp.exp, jnp.tanh, jnp.sum, jnp.argmax, jnp.cumsum]
    operations += [jnp.transpose, jnp.sort, lambda a: a + a, lambda a: a[1], lambda a: a > 1.5]
    operations += [lambda a: jnp.inner(a, a), lambda a: a.astype(jnp.int32)]
    times: dict[str, list[float]] = {name: [] for name in arrays}
    for operation in operations:
        results = []
        for name, array in arrays.items():
            jax.clear_caches()
            start = time.perf_counter()
            results.append(operation(array).block_until_ready())
            times[name].append(time.perf_counter() - start)
        np.testing.assert_allclose(results[0], results[1], rtol=1e-5)
    return {name: statistics.median(each) for name, each in times.items()}


def measure(rounds: int) -> None:
    import jax

    devices = {name: jax.devices(name)[0] for name in PLATFORMS}
    arrays = {name: jax.device_put(VALUES, device) for name, device in devices.items()}
    print(f"{'JAX, on 4x8 floats':<42}{'Ingot':>12}{'XLA':>14}{'ratio':>7}")
    report("an operation's first use", time_first_uses(arrays), "ms")
    report("the same, with Ingot's cache filled", time_first_uses(arrays), "ms")

    def add(name: str) -> Callable[[], object]:
        array = arrays[name]
        return lambda: (array + array).block_until_ready()

    def round_trip(name: str) -> Callable[[], object]:
        return lambda: np.asarray(jax.device_put(VALUES, devices[name]))

    for what, make in (("a + a, waited for", add), ("device_put, and back to NumPy", round_trip)):
        report(what, median_seconds({name: make(name) for name in PLATFORMS}, rounds), "us")


def measure_eager(rounds: int) -> None:
    """In a process of its own, since JAX chooses its back ends once."""
    with tempfile.TemporaryDirectory() as cache:
        variables = {"JAX_PLATFORMS": ",".join(PLATFORMS), "INGOT_JAX_CACHE": cache}
        variables |= {"INGOT_JAX_DEVICES": "local-task", "PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-m", "benchmarks.eager", str(rounds)]
        subprocess.run(command, env=os.environ | variables, check=True)


if __name__ == "__main__":
    measure(int(sys.argv[1]))
