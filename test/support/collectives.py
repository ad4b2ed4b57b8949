"""Programs for a group of devices d0, d1, ..., and a launcher of MPI ranks."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness import PYTHON_FOLDER, STAND_IN, TOOLS, Argument, Model, compile_model

HAS_MPI = bool(shutil.which("mpirun")) and (TOOLS.parent / "lib" / "libingot-mpi.so").exists()
PACKAGE = {"PYTHONPATH": str(PYTHON_FOLDER)}

# The ranks stay on this machine, however few cores it has, and containers run tests as root.
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    # Open MPI leaks, in components that it unloads and that so cannot be named in a suppression.
    "LSAN_OPTIONS": "detect_leaks=0",
}


def collective(name: str, op: str, operand: str, result: str = "", members: int = 3) -> str:
    """A function of one collective. In `op`, `$` stands for the operands."""

    def each(text: str) -> str:
        return ", ".join(text.replace("#", str(member)) for member in range(members))

    arguments = each(f"%x#: tensor<{operand}> {{ingot.affinity = @d#}}")
    results = each(f"tensor<{result or operand}>")
    return f"""
      func.func @{name}({arguments}) -> ({results}) {{
        {each("%y#")} = flow.{op.replace("$", each("%x#"))} on [{each("@d#")}] : tensor<{operand}>
        return {each("%y#")} : {results}
      }}"""


def compile_for(model: Model, folder: Path, targets: Sequence[str], *flags: str) -> Path:
    first, *others = (f"d{index}={target}" for index, target in enumerate(targets))
    module = compile_model(model, folder, *(f"--target={t}" for t in others), *flags, target=first)
    return module.rename(folder / "model.ingot")


def start_ranks(
    commands: Sequence[Sequence[Argument]], env: Mapping[str, str] | None = None
) -> subprocess.Popen[str]:
    """Starts a rank for each command."""
    words = [word for command in commands for word in (":", "-n", "1", *command)]
    return subprocess.Popen(
        ["mpirun", *words[1:]],
        env=STAND_IN | dict(os.environ) | MPI_SETTINGS | dict(env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish_ranks(launcher: subprocess.Popen[str]) -> subprocess.CompletedProcess[str]:
    """Fails, and ends the ranks, if they hang."""
    try:
        stdout, stderr = launcher.communicate(timeout=120)
    finally:
        launcher.terminate()
    return subprocess.CompletedProcess(launcher.args, launcher.returncode, stdout, stderr)
