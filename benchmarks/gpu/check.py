"""Runs jobs on the GPU and compares their results."""

import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import safetensors.numpy

from benchmarks.gpu.job import Job
from harness import assert_close

TIMEOUT_SECONDS = 150


def execute(*command: str | Path) -> str:
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False
    )
    if done.returncode != 0:
        raise AssertionError(f"status {done.returncode}: {done.stderr[:1500]}{done.stdout[-1500:]}")
    return done.stdout


def draw_arrays(job: Job) -> None:
    random = np.random.default_rng(0)
    for index, noise in job.inputs.items():
        np.save(job.folder / f"input_{index}.npy", noise.draw(random))
    if job.weights:
        weights = {name: noise.draw(random) for name, noise in job.weights.items()}
        safetensors.numpy.save_file(weights, job.folder / "drawn.safetensors")


def spell_call(job: Job, module: str = "module.ingot") -> list[str | Path]:
    return [
        job.folder / module,
        *job.flags,
        *(f"--parameters={path}" for path in job.folder.glob("*.safetensors")),
        *(f"--input=@{path}" for path in job.list_inputs()),
    ]


def run_batch(jobs: list[Job], sanitizer: str = "", module: str = "module.ingot") -> list[str]:
    """Saves the jobs' results, and returns what went wrong in each, or an empty string."""
    stem = sanitizer or ("output" if module == "module.ingot" else "expected")
    lines = ""
    for job in jobs:
        outputs = [f"--output=@{job.folder}/{stem}_{index}.npy" for index in range(job.outputs)]
        # A model's results come from a replayed graph.
        calls = f"--calls={3 if job.weights else 1}"
        lines += "\t".join(map(str, [*spell_call(job, module), *outputs, calls])) + "\n"
    wrapper = ["compute-sanitizer", f"--tool={sanitizer}", "--error-exitcode=3"]
    done = subprocess.run(
        [*(wrapper if sanitizer else []), "bin/ingot-batch"],
        input=lines,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    parts = re.split(r"^status (\d+)\n", done.stdout, flags=re.MULTILINE)
    if done.returncode != 0 or len(parts) != 2 * len(jobs) + 1:
        raise AssertionError(f"status {done.returncode}: {''.join(parts[::2])[:3000]}")
    return [
        text if code != "0" else "" for text, code in zip(parts[::2], parts[1::2], strict=False)
    ]


def require(problems: list[str]) -> None:
    if any(problems):
        raise AssertionError("".join(problems))


def run_onnxruntime(job: Job) -> None:
    model = onnx.load(job.folder / "model.onnx")
    weights = safetensors.numpy.load_file(job.folder / "drawn.safetensors") if job.weights else {}
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            tensor.CopyFrom(onnx.numpy_helper.from_array(weights[tensor.name], tensor.name))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 8 if job.group == "speed" else 2
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    inputs = zip(session.get_inputs(), job.list_inputs(), strict=True)
    results = session.run(None, {argument.name: np.load(path) for argument, path in inputs})
    for index, result in enumerate(results):
        np.save(job.folder / f"expected_{index}.npy", result)


def compare(job: Job) -> None:
    for index in range(job.outputs):
        got, want = (
            np.load(job.folder / f"{stem}_{index}.npy", mmap_mode="r")
            for stem in ("output", "expected")
        )
        tolerance = job.tolerances.get(str(index))
        if job.weights and want.dtype.kind == "f" and not np.isfinite(want).all():
            raise AssertionError("the drawn weights make the reference overflow")
        if got.size < 2**24 or got.shape != want.shape:
            assert_close(np.asarray(got), np.asarray(want), tolerance, f"output {index}")
            continue
        # A large result is compared in pieces, each of which stays in the cache.
        got, want = got.reshape(-1), want.reshape(-1)
        for start in range(0, got.size, 2**20):
            pieces = [np.asarray(array[start : start + 2**20]) for array in (got, want)]
            if not np.array_equal(pieces[0], pieces[1]):
                assert_close(pieces[0], pieces[1], tolerance, f"output {index} from {start}")


def check(job: Job) -> None:
    """PyTorch's results must be there already."""
    require(run_batch([job]))
    if job.reference == "onnxruntime":
        run_onnxruntime(job)
    elif job.reference == "cpu":
        require(run_batch([job], module="cpu.ingot"))
    compare(job)
