"""PyTorch's side of one workload: `python -m benchmarks.gpu.peers JOB_FOLDER [--no-compile]`.

It gets ready, says so, and starts timing when it reads a line. So many can compile at once, and
still be timed one at a time.
"""

import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from benchmarks.gpu.job import Job
from benchmarks.gpu.vae import build_decoder
from benchmarks.timing import time_round

SECONDS = 0.4

KERNELS: dict[str, Callable[..., Any]] = {
    "matmul": torch.matmul,
    "attention": functional.scaled_dot_product_attention,
    "add": torch.add,
    "gelu": functional.gelu,
    "layer_norm": lambda x, scale, bias: functional.layer_norm(x, scale.shape, scale, bias),
    "rms_norm": lambda x, scale: functional.rms_norm(x, scale.shape, scale, 1e-5),
    "softmax": lambda x: x.softmax(-1),
}


def build_model(name: str) -> Any:
    # Each library takes seconds to import.
    if name == "resnet50":
        import torchvision

        return torchvision.models.resnet50()
    if name == "sdxl_vae_decoder":
        return build_decoder()
    import transformers

    small = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}
    return transformers.BertModel(transformers.BertConfig(**(small if name == "minilm" else {})))


def capture(function: Callable[..., Any], *inputs: Any) -> Callable[[], object]:
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        function(*inputs)
    with torch.cuda.graph(graph, stream=stream):
        function(*inputs)
    # The graph has only the addresses of what it uses.
    return lambda kept=(function, inputs): graph.replay()  # type: ignore[misc]


def prepare_kernel(job: Job, inputs: list[Any]) -> dict[str, Callable[[], object]]:
    function = KERNELS[job.folder.name]
    exact = function(*(x.float() for x in inputs))
    np.save(job.folder / "expected_0.npy", exact.half().cpu().numpy())
    # Either the library or a kernel that only flips signs may be the faster way to copy.
    target = torch.empty_like(inputs[0])
    return {
        "graph": capture(function, *inputs),
        "copy": capture(target.copy_, inputs[0]),
        "copy kernel": capture(lambda: torch.neg(inputs[0], out=target)),
    }


def prepare_model(job: Job, inputs: list[Any], compiles: bool) -> dict[str, Callable[[], object]]:
    calls = {}
    # Convolutions are timed in both layouts, since neither is always the faster.
    is_image = inputs[0].ndim == 4
    for layout in [torch.contiguous_format, torch.channels_last][: 1 + is_image]:
        model = build_model(job.folder.name).eval().cuda().half().to(memory_format=layout)
        inputs = [x.half().to(memory_format=layout) if is_image else x for x in inputs]
        calls[f"graph {layout}"] = capture(model, *inputs)
    if compiles:
        compiled = torch.compile(model, mode="reduce-overhead")
        calls["compile"] = lambda: compiled(*inputs)
        for _ in range(3):
            compiled(*inputs)
    return calls


def median_milliseconds(call: Callable[[], object]) -> float:
    def wait_for_call() -> None:
        call()
        torch.cuda.synchronize()

    time_round(wait_for_call, SECONDS / 5)
    return 1000 * statistics.median(time_round(wait_for_call, SECONDS))


def main() -> None:
    job = Job.load(Path(sys.argv[1]))
    torch.set_grad_enabled(False)
    inputs = [torch.from_numpy(np.load(path)).cuda() for path in job.list_inputs()]
    if job.folder.name in KERNELS:
        calls = prepare_kernel(job, inputs)
    else:
        calls = prepare_model(job, inputs, "--no-compile" not in sys.argv)
    torch.cuda.synchronize()
    print("ready", flush=True)
    sys.stdin.readline()

    # Of the calls whose names start with the same word, the fastest counts.
    best: dict[str, float] = {}
    for name, call in calls.items():
        key = name.split()[0]
        best[key] = min(median_milliseconds(call), best.get(key, float("inf")))
    print(json.dumps(best), flush=True)


if __name__ == "__main__":
    main()
