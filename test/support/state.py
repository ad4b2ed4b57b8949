"""Calls a module many times in one context, and finds out what its state costs."""

import pickle
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from harness import PYTHON_FOLDER, STAND_IN, TIMEOUT_SECONDS, call, input_flags

# A function and its inputs. None resets the context.
Step = tuple[str, Sequence[np.ndarray]] | None

DRIVER = """
import pickle, sys, ingot
module, steps = ingot.load(sys.argv[1]), pickle.load(sys.stdin.buffer)
results = [module.functions[step[0]].run(*step[1]) if step else module.reset() for step in steps]
pickle.dump([outputs for outputs in results if outputs is not None], sys.stdout.buffer)
"""


def run_steps(module: Path, steps: Sequence[Step]) -> list[list[np.ndarray]]:
    """The outputs of each call. They are made by another process, which sees the stand-in."""
    done = subprocess.run(
        [sys.executable, "-c", DRIVER, module],
        input=pickle.dumps(steps),
        env=STAND_IN | {"PYTHONPATH": str(PYTHON_FOLDER)},
        capture_output=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    if done.returncode != 0 or b"stand-in: " in done.stderr:
        raise AssertionError(done.stderr.decode(errors="replace"))
    return list(pickle.loads(done.stdout))


def list_allocations(module: Path, inputs: Sequence[np.ndarray], *flags: str) -> list[int]:
    """The bytes of each buffer that `ingot-run`'s calls ask for, arenas included. Any copy of a
    tensor, by a kernel or a command, needs one that is at least as large."""
    values = input_flags(inputs, module.parent)
    trace = call("ingot-run", module, *values, *flags, "--trace-execution").stderr
    return [int(size) for size in re.findall(r"buffer\.allocate \w+ (?:%\d+\()?(\d+)", trace)]
