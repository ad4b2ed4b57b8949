"""The engines that compile ahead of time, and how long that takes them."""

import hashlib
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import onnx
import onnxruntime

from benchmarks.engines import create_session, session_options
from benchmarks.machine import processor_name
from benchmarks.worker import EngineError
from devtools.workspace import CACHE
from harness import TOOLS

IREE_FLAGS = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-llvmcpu-enable-ukernels=all",
    # It refuses the transformers at its default limits.
    "--iree-llvmcpu-stack-allocation-limit=524288",
    "--iree-llvmcpu-max-allowed-number-of-native-vectors=4096",
    "--iree-opt-level=O3",
    "--iree-opt-data-tiling",
    # Data tiling applies only to matrix products. This makes ResNet-18 several times faster.
    "--iree-global-opt-use-im2col-for-convs",
)
COMPILE_SECONDS = 1200


@dataclass(frozen=True)
class CompileTime:
    wall_s: float
    # Summed over the cores. Other work on the machine moves it far less than the wall time.
    processor_s: float


def run_timed(*command: str | Path) -> CompileTime:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    name, before, start = Path(command[0]).name, used(), time.perf_counter()
    try:
        done = subprocess.run(
            command, capture_output=True, errors="replace", timeout=COMPILE_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise EngineError(f"{name} took more than {COMPILE_SECONDS} seconds") from None
    if done.returncode != 0:
        complaints = [line for line in done.stderr.splitlines() if "error" in line.lower()]
        cause = (
            complaints[0].rpartition("error: ")[2] if complaints else f"status {done.returncode}"
        )
        raise EngineError(f"{name}: {cause}")
    return CompileTime(time.perf_counter() - start, used() - before)


def compile_for_ingot(model: Path, module: Path, *flags: str) -> CompileTime:
    return run_timed(TOOLS / "ingot-compile", model, "-o", module, *flags)


def fix_shapes(model: Path, dimensions: Mapping[str, int], output: Path) -> None:
    """Writes the model with static shapes, and their arithmetic folded, in standard operators."""
    options = session_options(1, dimensions)
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(output)
    options.log_severity_level = 3
    create_session(model, options)
    fixed = onnx.load(output, load_external_data=False)
    onnx.load_external_data_for_model(fixed, str(model.parent))
    fixed.graph.name = "main"
    onnx.save(fixed, output)


def run_iree_tools(model: Path, dimensions: Mapping[str, int], module: Path) -> CompileTime:
    """Only `iree-compile` is timed, on bytecode: the import is a Python script."""
    tools = Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as scratch:
        fixed, text, source = (Path(scratch, f"model.{end}") for end in ("onnx", "mlir", "mlirbc"))
        fix_shapes(model, dimensions, fixed)
        run_timed(tools / "iree-import-onnx", fixed, "-o", text)
        run_timed(tools / "iree-opt", text, "--emit-bytecode", "-o", source)
        return run_timed(tools / "iree-compile", source, *IREE_FLAGS, "-o", module)


def compile_for_iree(
    model: Path, dimensions: Mapping[str, int], again: bool
) -> tuple[Path, CompileTime]:
    """It takes minutes, so the module is kept, with its compile time or the failure."""
    settings = (metadata.version("iree-base-compiler"), IREE_FLAGS, processor_name(), dimensions)
    digest = hashlib.sha256(repr(settings).encode())
    for file in sorted(model.parent.glob(f"{model.name}*")):
        digest.update(file.read_bytes())
    module = CACHE / "iree" / f"{digest.hexdigest()[:16]}.vmfb"
    record = module.with_suffix(".json")
    if again or not record.exists():
        module.parent.mkdir(parents=True, exist_ok=True)
        record.unlink(missing_ok=True)
        try:
            record.write_text(json.dumps(vars(run_iree_tools(model, dimensions, module))))
        except EngineError as error:
            record.write_text(json.dumps({"failure": str(error)}))
    outcome = json.loads(record.read_text())
    if "failure" in outcome:
        raise EngineError(outcome["failure"])
    return module, CompileTime(**outcome)
