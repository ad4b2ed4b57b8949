"""Compiles, runs and checks models through the command-line tools, as a user would."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("INGOT_BIN", ROOT / "build" / "bin"))
# A build with the sanitizers has no Python package.
PYTHON_FOLDER = (
    TOOLS.parent if (TOOLS.parent / "python/ingot").exists() else ROOT / "build"
) / "python"
PROGRAMS = ROOT / "test" / "e2e" / "programs"
TIMEOUT_SECONDS = 600

# The tools see one GPU of each of these, played by the stand-in (docs/stand-in.md).
GPUS = ["gfx942", "gfx1100", "sm_80"]
STAND_IN = {
    "INGOT_HIP_LIBRARY": str(TOOLS.parent / "lib" / "libingot-standin.so"),
    "INGOT_CUDA_LIBRARY": str(TOOLS.parent / "lib" / "libingot-standin.so"),
    "INGOT_STANDIN_GPUS": ",".join(GPUS),
}

# The modules that `compile_model` makes for Arm run on an emulator.
ARM_MODULES = ("aarch64.ingot", "neoverse-n1.ingot")
EMULATED: list[str | Path] = [
    "qemu-aarch64",
    "-L",
    "/usr/aarch64-linux-gnu",
    TOOLS.parent / "aarch64/bin/ingot-run",
]

# By bytes per element. The error allowed in an element is this fraction of its own magnitude plus
# the output's root mean square, which leaves room for reordered sums.
TOLERANCE = {2: 4e-3, 4: 2e-4, 8: 1e-9}
# A rounding that falls the other way moves a quantized activation by a whole step.
QUANTIZED_TOLERANCE = 0.06

Argument = str | Path
Model = Path | str | onnx.ModelProto


def call(tool: str, *arguments: Argument, status: int = 0) -> subprocess.CompletedProcess[str]:
    """Runs one of Ingot's tools and fails unless it exits with `status`."""
    is_arm = tool == "ingot-run" and any(Path(file).name in ARM_MODULES for file in arguments)
    done = subprocess.run(
        [*(EMULATED if is_arm else [TOOLS / tool]), *arguments],
        env=STAND_IN | dict(os.environ),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    if done.returncode != status:
        raise AssertionError(f"{tool} exited with {done.returncode}, not {status}:\n{done.stderr}")
    if "stand-in: " in done.stderr:
        raise AssertionError(f"{tool} broke a rule of the GPU:\n{done.stderr}")
    return done


def find_quick_compiler() -> dict[str, str]:
    """The environment for the library that is installed, which starts much sooner."""
    shared, standalone = (
        TOOLS.parent / "lib" / folder / "libingot-compiler.so" for folder in ["", "standalone"]
    )
    # A build of only the tools leaves it behind.
    if not standalone.exists() or standalone.stat().st_mtime < shared.stat().st_mtime:
        return {}
    folders = [str(standalone.parent), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    return {"LD_LIBRARY_PATH": os.pathsep.join(folders)}


def write_model(model: Model, folder: Path) -> Path:
    """Gives a file for `model`, which is a file already, MLIR text or an ONNX model."""
    if isinstance(model, Path):
        return model
    if isinstance(model, str):
        path = folder / "model.mlir"
        path.write_text(model)
    else:
        path = folder / "model.onnx"
        path.write_bytes(model.SerializeToString())
    return path


def compile_model(model: Model, folder: Path, *flags: str, target: str = "host") -> Path:
    """Compiles `model` into `folder` and returns the module's path."""
    module = folder / f"{target}.ingot"
    flags = (f"--target={target}", *flags)
    if any(re.match("--target=.*(gfx|sm_)", flag) for flag in flags):
        flags += ("--target-option=embed-bitcode=true",)
    call("ingot-compile", write_model(model, folder), "-o", module, *flags)
    return module


def input_flags(inputs: Sequence[np.ndarray | Path], folder: Path) -> list[str]:
    """The `--input` flags for `inputs`. Arrays are saved in `folder`; files are passed as is."""
    flags = []
    for index, value in enumerate(inputs):
        path = value if isinstance(value, Path) else folder / f"input_{index}.npy"
        if not isinstance(value, Path):
            np.save(path, value)
        flags.append(f"--input=@{path}")
    return flags


def run_module(
    module: Path, inputs: Sequence[np.ndarray | Path], *flags: str, outputs: int = 1
) -> list[np.ndarray]:
    """Calls a compiled function that has `outputs` results, and returns them."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"output_{index}.npy") for index in range(outputs)]
        output_flags = [f"--output=@{path}" for path in paths]
        call("ingot-run", module, *input_flags(inputs, Path(scratch)), *output_flags, *flags)
        return [np.load(path) for path in paths]


def run_failing_module(module: Path, inputs: Sequence[np.ndarray | Path], *flags: str) -> str:
    """Calls a compiled function that must fail, and returns the error."""
    with tempfile.TemporaryDirectory() as scratch:
        return call(
            "ingot-run", module, *input_flags(inputs, Path(scratch)), *flags, status=1
        ).stderr


def assert_close(
    got: np.ndarray, want: np.ndarray, tolerance: float | None = None, name: str = "output"
) -> None:
    """Fails unless shape, type and values agree. Integers must be exact, and NaN equals NaN."""
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        raise AssertionError(f"{name} is {got.dtype}{got.shape}, not {want.dtype}{want.shape}")
    if want.dtype.kind != "f":
        np.testing.assert_array_equal(got, want, err_msg=name)
        return
    if tolerance is None:
        tolerance = TOLERANCE[want.itemsize]
    got, want = got.astype(np.float64), want.astype(np.float64)
    # hypot does not overflow where a sum of squares would.
    finite = want[np.isfinite(want)]
    terms = finite / np.sqrt(max(finite.size, 1))
    scale = np.hypot.reduce(terms, keepdims=True, initial=0.0).item()
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * scale, err_msg=name)


def assert_all_close(
    got: Sequence[np.ndarray], want: Sequence[np.ndarray], tolerance: float | None = None
) -> None:
    for index, pair in enumerate(zip(got, want, strict=True)):
        assert_close(*pair, tolerance, name=f"output {index}")


def check_model(
    model: Model,
    inputs: Sequence[np.ndarray | Path],
    expected: Sequence[np.ndarray],
    *flags: str,
    target: str = "host",
    tolerance: float | None = None,
) -> None:
    """Compiles `model` with `flags`, runs it on `inputs` and compares with `expected`."""
    with tempfile.TemporaryDirectory() as scratch:
        module = compile_model(model, Path(scratch), *flags, target=target)
        assert_all_close(run_module(module, inputs, outputs=len(expected)), expected, tolerance)


@dataclass(frozen=True)
class Case:
    """A folder with a model, its `input_N.npy` and its `expected_N.npy`."""

    folder: Path

    @property
    def model(self) -> Path:
        onnx_file = self.folder / "model.onnx"
        return onnx_file if onnx_file.exists() else self.folder / "model.mlir"

    def files(self, stem: str, suffix: str = "npy") -> list[Path]:
        count = len(list(self.folder.glob(f"{stem}_*.{suffix}")))
        return [self.folder / f"{stem}_{index}.{suffix}" for index in range(count)]

    def check(self, target: str) -> None:
        # An int8 model only approximates its float original, so it is held to its own graph.
        quantized = self.files("onnxruntime")
        check_model(
            self.model,
            self.files("input"),
            [np.load(path) for path in quantized or self.files("expected")],
            target=target,
            tolerance=QUANTIZED_TOLERANCE if quantized else None,
        )
