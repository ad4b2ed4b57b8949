"""What it costs to compile examples/sharded-llama for eight devices, beside one."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.timing import median_seconds
from harness import ROOT, call
from installed import run

LAYERS = (2, 8, 32)
TARGETS = ("host", "gfx942")


def generate(folder: Path, devices: int, layers: int) -> Path:
    script = ROOT / "examples" / "sharded-llama" / "generate.py"
    run(sys.executable, script, folder, f"--devices={devices}", f"--layers={layers}")
    return folder / "llama.mlir"


def compilation(source: Path, devices: int, target: str) -> Callable[[], object]:
    flags = [f"--target=d{device}={target}" for device in range(devices)]
    return partial(call, "ingot-compile", source, "-o", source.with_suffix(".ingot"), *flags)


def measure_sharding(rounds: int) -> None:
    print(f"{'Compiling a Llama':<22}{'1 device':>10}{'8 devices':>11}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as scratch:
        for layers in LAYERS:
            sources = {n: generate(Path(scratch, str(n)), n, layers) for n in (1, 8)}
            for target in TARGETS:
                calls = {str(n): compilation(source, n, target) for n, source in sources.items()}
                one, eight = median_seconds(calls, rounds).values()
                what = f"{layers} layers, {target}"
                print(f"{what:<22}{one:>8.2f} s{eight:>9.2f} s{eight / one:>7.2f}", flush=True)
