"""Where things are, and how commands are run there."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ingot"
VENV = CACHE / "venv"
OLDEST_VENV = CACHE / "venv-oldest"
HEADERS = CACHE / "headers"
PYTHON = VENV / "bin" / "python"
CONSTRAINTS = ROOT / "devtools" / "constraints.txt"
TEST_PATH = {"PYTHONPATH": f"{ROOT}:{ROOT / 'test' / 'support'}:{BUILD / 'python'}"}
JOBS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def announce(step: str) -> None:
    print(f"==> {step}", flush=True)


def succeeds(
    *command: str | Path, env: Mapping[str, str] | None = None, log: Path | None = None
) -> bool:
    """Runs `command` in the checkout, with `env` added to the environment and errors to `log`."""
    with log.open("w") if log else nullcontext() as errors:
        environment = {**os.environ, **(env or {})}
        done = subprocess.run(command, cwd=ROOT, env=environment, stderr=errors, check=False)
    return done.returncode == 0


def run(*command: str | Path, env: Mapping[str, str] | None = None) -> None:
    """Like `succeeds`, but a failure ends `./dev`."""
    if not succeeds(*command, env=env):
        raise SystemExit(f"error: {Path(command[0]).name} failed")
