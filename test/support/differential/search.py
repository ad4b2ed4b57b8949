"""Runs a generated program on a target, and shrinks one that fails."""

import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from differential.families import Family
from harness import GPUS, compile_model, write_model

# On a machine with AVX-512, the first two have vectors of different widths.
TARGETS = ["host", "x86-64-v3", "vmvx", *GPUS]


def list_flags(program: Family) -> list[str]:
    return [*program.flags, *["--target=b=vmvx"] * program.has_two_devices]


def compile_program(program: Family, folder: Path, target: str) -> Path:
    """A placement is rightly refused if the importer has folded away all of its nodes."""
    flags = list_flags(program)
    while True:
        try:
            return compile_model(program.write(), folder, *flags, target=f"a={target}")
        except AssertionError as refusal:
            idle = re.search(r"(--place=\S+) matches no node", str(refusal))
            if not idle:
                raise
            flags.remove(idle[1])


def find_fault(program: Family, target: str) -> str | None:
    """A wrong value, a refusal, a crash or a hang."""
    with tempfile.TemporaryDirectory() as scratch:
        stage = "compiling"
        try:
            module = compile_program(program, Path(scratch), target)
            calls, stage = program.calls(), "running"
            for turn, results in enumerate(program.run(module)):
                index = turn % len(calls)
                stage = f"call {index}"
                program.check_results(results, calls[index][1])
        except (AssertionError, subprocess.TimeoutExpired) as fault:
            return f"{stage}: {fault}"
    return None


def shrink(program: Family, fails: Callable[[Family], object]) -> Family:
    """Leaves out steps until none can go."""
    while True:
        size = len(program.steps)
        for step in reversed(program.steps):
            rest = [each for each in program.steps if each != step]
            if rest and fails(smaller := type(program)(program.seed, rest)):
                program = smaller
        if len(program.steps) == size:
            return program


def save(program: Family, folder: Path, fault: str) -> None:
    """Writes a folder for each call, in the layout of test/e2e/cases."""
    for index, call in enumerate(program.calls()):
        case = folder / f"call-{index}"
        case.mkdir(parents=True, exist_ok=True)
        write_model(program.write(), case)
        for stem, arrays in zip(["input", "expected"], call, strict=True):
            for position, array in enumerate(arrays):
                np.save(case / f"{stem}_{position}.npy", array)
    flags = " ".join([*list_flags(program), *program.run_flags])
    (folder / "fault.txt").write_text(f"{flags}\n{fault}\n")
