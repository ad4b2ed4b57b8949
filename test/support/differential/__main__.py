"""Runs generated programs on every target, and saves those that fail, shrunk."""

import argparse
import os
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from differential.families import generate
from differential.search import TARGETS, find_fault, save, shrink
from harness import ROOT, find_quick_compiler


def examine(seed: int, targets: list[str], folder: Path) -> str | None:
    program = generate(seed)
    for target in targets:
        if fault := find_fault(program, target):
            small = shrink(program, partial(find_fault, target=target))
            fault = find_fault(small, target) or fault
            save(small, folder / f"{seed}-{target}", fault)
            return f"{folder / f'{seed}-{target}'}: {' '.join(fault.split())[:300]}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev differential", description=__doc__)
    parser.add_argument("--programs", type=int, default=500, help="how many (default: 500)")
    parser.add_argument("--seed", type=int, help="that of the first (default: a fresh one)")
    parser.add_argument("--target", action="append", help=f"default: {', '.join(TARGETS)}")
    parser.add_argument("--output", type=Path, default=ROOT / "build" / "differential")
    arguments = parser.parse_args()
    first = random.randrange(10**9) if arguments.seed is None else arguments.seed
    targets = arguments.target or TARGETS
    os.environ.update(find_quick_compiler(), INGOT_VERIFY_EACH_PASS="1")

    print(f"{arguments.programs} programs from seed {first}, on {', '.join(targets)}", flush=True)
    failures = 0
    with ProcessPoolExecutor() as pool:
        task = partial(examine, targets=targets, folder=arguments.output)
        for done, report in enumerate(pool.map(task, range(first, first + arguments.programs)), 1):
            failures += bool(report)
            if report or done % 250 == 0:
                print(report or f"{done} done", flush=True)
    print(f"{arguments.programs - failures} passed, {failures} failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
