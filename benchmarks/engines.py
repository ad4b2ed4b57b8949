"""Who is timed, at its documented settings for the lowest latency in f32.

Every engine is called from Python, with NumPy arrays in and out. Each is imported only by the
function that loads it, so that a process holds one of them. The peers are told the shapes.
"""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

Call = Callable[[], list[np.ndarray]]


@dataclass(frozen=True)
class Job:
    # The model, or the module that the engine's compiler made of it.
    file: Path
    inputs: Mapping[str, np.ndarray]
    threads: int
    # The extent of each of the inputs' named dimensions.
    dimensions: Mapping[str, int] = field(default_factory=dict)


def load_ingot(job: Job) -> Call:
    import ingot

    function, inputs = ingot.load(job.file, threads=job.threads).main, list(job.inputs.values())
    return lambda: function.run(*inputs)


def session_options(threads: int, dimensions: Mapping[str, int]) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.execution_mode = onnxruntime.ExecutionMode.ORT_SEQUENTIAL
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "1")
    for name, extent in dimensions.items():
        options.add_free_dimension_override_by_name(name, extent)
    return options


def create_session(model: Path, options: Any) -> Any:
    import onnxruntime

    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def load_onnxruntime(job: Job) -> Call:
    session = create_session(job.file, session_options(job.threads, job.dimensions))
    names = [output.name for output in session.get_outputs()]
    return lambda: session.run(names, job.inputs)


def load_openvino(job: Job) -> Call:
    # Its converter is not needed, and reports usage over the network when it is imported.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import openvino

    core = openvino.Core()
    model = core.read_model(job.file)
    model.reshape({name: list(array.shape) for name, array in job.inputs.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": job.threads,
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda: list(request.infer(job.inputs, share_inputs=True, share_outputs=True).values())


def load_iree(job: Job) -> Call:
    from iree import runtime

    runtime.flags.parse_flags(
        f"--task_topology_group_count={job.threads}",
        "--task_worker_stack_size=1048576",
        "--device_allocator=caching",
    )
    module = runtime.load_vm_flatbuffer_file(
        str(job.file), driver="local-sync" if job.threads == 1 else "local-task"
    )
    function, inputs = module["main"], list(job.inputs.values())

    def call() -> list[np.ndarray]:
        results = function(*inputs)
        return [array.to_host() for array in (results if isinstance(results, tuple) else [results])]

    return call


@dataclass(frozen=True)
class Engine:
    title: str
    load: Callable[[Job], Call]
    # The distribution whose version is recorded.
    package: str | None = None


# The first is compared with each of the others.
ENGINES = {
    "ingot": Engine("Ingot", load_ingot),
    "onnxruntime": Engine("ONNX Runtime", load_onnxruntime, "onnxruntime"),
    "openvino": Engine("OpenVINO", load_openvino, "openvino"),
    "iree": Engine("IREE", load_iree, "iree-base-compiler"),
}
SUBJECT = "ingot"
