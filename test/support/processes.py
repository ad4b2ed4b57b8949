"""Runs Python code that needs a process of its own."""

import os
import subprocess
import sys
import textwrap

from harness import PYTHON_FOLDER, STAND_IN, TIMEOUT_SECONDS


def run_python(script: str, status: int = 0) -> str:
    """Runs `script` with Ingot and the GPU simulator, checks its status, and returns its output."""
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)],
        env=os.environ | STAND_IN | {"PYTHONPATH": str(PYTHON_FOLDER)},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    assert process.returncode == status, process.stderr
    return process.stdout
