"""Prepares a folder that checks and times Ingot on a GPU machine, with no weights in it."""

import argparse
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import safetensors.numpy

from benchmarks.gpu import workloads
from benchmarks.gpu.job import MOST_ELEMENTS, Job, Noise, is_selected
from harness import QUANTIZED_TOLERANCE, ROOT, TOOLS, Case, call
from models import exported

ARCHITECTURES = [
    *("resnet18", "resnet50", "mobilenet_v2", "mobilenet_v3", "vit", "resnet18_int8_static"),
    *("minilm", "minilm_int8_dynamic", "gpt2", "llama", "whisper_encoder", "clip_text"),
    *("sdxl_unet", "sdxl_vae_decoder"),
]
TESTS = ROOT / "test" / "e2e"
KERNEL_TESTS = ["*kernels", "gpu_*", "attention", "products", "sequential", "precision"]
DTYPES = {"f16": "float16", "f32": "float32", "i8": "int8", "i32": "int32"}
RUN = '#!/bin/sh\ncd "$(dirname "$0")" && exec python3 -m benchmarks.gpu.run "$@"\n'


def is_noise(array: np.ndarray) -> bool:
    """Whether other values of the same spread would serve. Masks and indices have a meaning."""
    is_numeric = array.dtype.kind == "f" or array.dtype in (np.int8, np.uint8)
    return array.size > MOST_ELEMENTS and is_numeric and bool(np.all(np.abs(array) < 1e4))


def leave_weights_out(job: Job, source: Path) -> None:
    """Keeps the small weights, and the model with holes for the others."""
    model = onnx.load(source)
    kept = safetensors.numpy.load_file(job.folder / "kept.safetensors")
    for tensor in model.graph.initializer:
        if tensor.name in kept and is_noise(array := onnx.numpy_helper.to_array(tensor)):
            job.weights[tensor.name] = Noise.like(array)
            del kept[tensor.name]
            tensor.CopyFrom(onnx.TensorProto(name=tensor.name, data_type=tensor.data_type))
    for node in model.graph.node:
        node.ClearField("metadata_props")
    model.graph.ClearField("value_info")
    onnx.save(model, job.folder / "model.onnx")
    safetensors.numpy.save_file(kept, job.folder / "kept.safetensors")


class Bundle:
    def __init__(self, folder: Path, target: str, exports: Path | None) -> None:
        self.folder, self.target, self.exports = folder, target, exports
        self.failures = 0

    def list_recipes(self) -> dict[str, Callable[[Path], None]]:
        huge = [Case(path) for path in sorted(TESTS.glob("cases/*/"))]
        return {
            "conformance": self.add_conformance,
            "cases": partial(self.record, [TESTS / "test_cases.py"]),
            "kernels": partial(
                self.record, sorted({f for t in KERNEL_TESTS for f in TESTS.glob(f"test_{t}.py")})
            ),
            **{
                f"huge/{case.folder.name}": partial(self.add_huge_case, case)
                for case in huge
                if not case.files("expected")
            },
            **{f"models/{name}": self.add_architecture for name in ARCHITECTURES},
            **{f"speed/{name}": self.add_timed_kernel for name in workloads.KERNELS},
            **{f"speed/{name}": self.add_timed_model for name in workloads.MODELS},
        }

    def add_tools(self) -> None:
        (self.folder / "bin").mkdir(parents=True, exist_ok=True)
        for tool in ("ingot-run", "ingot-bench", "ingot-batch"):
            subprocess.run(["strip", TOOLS / tool, "-o", self.folder / "bin" / tool], check=True)
        scripts = self.folder / "benchmarks"
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / "benchmarks", scripts, ignore=ignore, dirs_exist_ok=True)
        shutil.copy(ROOT / "test" / "support" / "harness.py", self.folder)
        (self.folder / "run").write_text(RUN)
        (self.folder / "run").chmod(0o755)

    def add_conformance(self, folder: Path) -> None:
        built = TOOLS.parent / "test" / "unit" / "runtime"
        program = "ingot-conformance-tests"
        subprocess.run(["strip", built / program, "-o", folder / program], check=True)
        for pattern in ("*.so", "*.hsaco", "*.ptx"):
            for kernels in built.glob(pattern):
                shutil.copy(kernels, folder)

    def record(self, tests: list[Path], folder: Path) -> None:
        options = [f"--record-into={folder}", f"--record-for={self.target}", "-k", "sm_", "-q"]
        command = [sys.executable, "-m", "pytest", "-p", "benchmarks.gpu.record", *options]
        if subprocess.run([*command, *map(str, tests)], cwd=ROOT, check=False).returncode != 0:
            self.failures += 1

    def compile(self, model: Path, folder: Path, *flags: str) -> dict[str, list[dict[str, str]]]:
        """Returns the signature of the module's function."""
        module = folder / "module.ingot"
        call("ingot-compile", model, "-o", module, f"--target={self.target}", *flags)
        return dict(json.loads(call("ingot-inspect", module, "--json").stdout)["functions"][0])

    def add_huge_case(self, case: Case, folder: Path) -> None:
        """These cases are too large to have their values stored."""
        signature = self.compile(case.model, folder)
        job = Job(folder, len(signature["outputs"]), "cpu")
        for index, value in enumerate(signature["inputs"]):
            shape, dtype = [int(extent) for extent in value["shape"]], DTYPES[value["element_type"]]
            job.inputs[str(index)] = Noise(shape, dtype, 0, 1 if "float" in dtype else 20, -99, 99)
        call("ingot-compile", case.model, "-o", folder / "cpu.ingot", "--target=x86-64-v3")
        job.save()

    def add_export(self, folder: Path, *flags: str) -> tuple[Job, Case]:
        case = Case(self.exports / folder.name) if self.exports else exported(folder.name)
        export = f"--export-parameters={folder / 'kept.safetensors'}"
        signature = self.compile(case.model, folder, export, *flags)
        job = Job(folder, len(signature["outputs"]), "onnxruntime")
        leave_weights_out(job, case.model)
        return job, case

    def add_architecture(self, folder: Path) -> None:
        job, case = self.add_export(folder)
        for index, path in enumerate(case.files("input")):
            if is_noise(array := np.load(path)):
                job.inputs[str(index)] = Noise.like(array)
            else:
                shutil.copy(path, folder)
        if case.files("onnxruntime"):
            job.tolerances = {str(index): QUANTIZED_TOLERANCE for index in range(job.outputs)}
        job.save()

    def add_timed_model(self, folder: Path) -> None:
        inputs = workloads.MODELS[folder.name]
        shapes = [f"--shape={name}={'x'.join(map(str, x.shape))}" for name, x in inputs.items()]
        job, _ = self.add_export(folder, "--precision=f16", *shapes)
        job.inputs = {str(index): noise for index, noise in enumerate(inputs.values())}
        job.tolerances = {str(index): workloads.MODEL_TOLERANCE for index in range(job.outputs)}
        job.save()

    def add_timed_kernel(self, folder: Path) -> None:
        kernel = workloads.KERNELS[folder.name]
        onnx.save(kernel.build(), folder / "model.onnx")
        self.compile(folder / "model.onnx", folder)
        inputs = {str(index): Noise(shape, "float16") for index, shape in enumerate(kernel.shapes)}
        Job(folder, 1, "torch", inputs=inputs).save()


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev gpu-bundle", description=__doc__)
    parser.add_argument("folder", type=Path, help="what it already holds stays, unless selected")
    parser.add_argument(
        "jobs", nargs="*", help="conformance, cases, kernels, huge, models, speed, or GROUP/JOB"
    )
    parser.add_argument("--target", default="sm_90a", help="the GPU (default: sm_90a)")
    parser.add_argument("--exports", type=Path, help="a folder that `python -m zoo` has filled")
    arguments = parser.parse_intermixed_args()

    bundle = Bundle(arguments.folder.resolve(), arguments.target, arguments.exports)
    recipes = {k: v for k, v in bundle.list_recipes().items() if is_selected(k, arguments.jobs)}
    if not recipes:
        parser.error(f"the jobs are: {', '.join(bundle.list_recipes())}")
    bundle.add_tools()
    for name, add in recipes.items():
        print(name, flush=True)
        folder = bundle.folder / "jobs" / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            add(folder)
        except AssertionError as error:
            print(f"error: {error}", file=sys.stderr)
            shutil.rmtree(folder)
            bundle.failures += 1
    return 1 if bundle.failures else 0


if __name__ == "__main__":
    sys.exit(main())
