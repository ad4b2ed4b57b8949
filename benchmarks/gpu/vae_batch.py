"""The full-width VAE decoder on a batch of 16 f16 latents, whose tensors pass 2^32 elements.

`compile FOLDER` needs the compiler. `check FOLDER` needs an NVIDIA GPU with 40 GB, and PyTorch and
the package `ingot` there. It draws the weights, so only the folder has to travel.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

import ingot
from benchmarks.gpu.vae import build_decoder
from harness import TOOLS

LATENT = (16, 4, 128, 128)
# The driver also holds the code, and the allocator rounds up.
MEMORY_TOLERANCE = 0.02


def build_model() -> torch.nn.Module:
    torch.manual_seed(0)
    model = build_decoder().eval()
    model.register_forward_pre_hook(lambda _, inputs: inputs[0].float())
    return model


def compile_module(folder: Path, target: str) -> None:
    model = build_model()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        source, weights = Path(scratch, "model.onnx"), Path(scratch, "all.safetensors")
        # Unoptimised, the weights keep their names and layouts.
        latent = torch.zeros(LATENT).half()
        torch.onnx.export(model, (latent,), source, dynamo=True, optimize=False, verbose=False)
        options = [f"--export-parameters={weights}"]
        module = ingot.compile(source, target=target, precision="f16", options=options)
        if extra := set(safetensors.numpy.load_file(weights)) - set(model.state_dict()):
            raise SystemExit(f"error: the export has weights of its own: {sorted(extra)}")
    module.save(folder / "vae.ingot")
    inspected = subprocess.check_output([TOOLS / "ingot-inspect", folder / "vae.ingot", "--json"])
    [planned] = json.loads(inspected)["functions"][0]["peak_memory"]
    (folder / "planned.json").write_text(json.dumps(planned))


def measure_errors(got: torch.Tensor, expected: torch.Tensor) -> tuple[float, float]:
    """Of the whole, and of the worst element in the terms of `assert_close`."""
    error, spread = got.float() - expected, expected.square().mean().sqrt()
    return float(error.norm() / expected.norm()), float(
        (error.abs() / (expected.abs() + spread)).max()
    )


def check_module(folder: Path) -> None:
    model = build_model()
    weights = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    latent = np.random.default_rng(0).standard_normal(LATENT).astype(np.float16)
    planned = json.loads((folder / "planned.json").read_text())
    predicted = sum(planned[part] for part in ("weights", "inputs", "outputs", "transients"))

    free = torch.cuda.mem_get_info()[0]
    with tempfile.TemporaryDirectory() as scratch:
        safetensors.numpy.save_file(weights, path := Path(scratch, "weights.safetensors"))
        module = ingot.load(folder / "vae.ingot", parameters=path)
    with ingot.trace(folder / "vae.json"):
        images = module(latent)
    # The runtime keeps what a call has freed, so this is its peak.
    taken = free - torch.cuda.mem_get_info()[0]
    events = json.loads((folder / "vae.json").read_text())["traceEvents"]
    used = max(event["args"].get("cuda://0 used_bytes", 0) for event in events if "args" in event)
    print(f"bytes predicted: {predicted:,}; in buffers: {used:,}; taken of the driver: {taken:,}")
    placed = module.main.place(latent)
    for _ in range(3):
        start = time.perf_counter()
        module.main.run_on_device(*placed)
    print(f"a call takes {time.perf_counter() - start:.3f} s", flush=True)

    torch.backends.cudnn.allow_tf32 = False
    exact, half = model.cuda(), build_decoder().eval().cuda().half()
    half.load_state_dict(exact.state_dict())
    print("against PyTorch in f32: the error's share of the norm, and the worst element's error")
    for index, image in enumerate(images):
        x = torch.from_numpy(latent[index, None]).cuda()
        with torch.no_grad():
            expected, theirs = exact(x)[0], half(x)[0]
        ours, peer = (measure_errors(y, expected) for y in (torch.from_numpy(image).cuda(), theirs))
        spelled = (f"{whole:.2%}, {worst:.4f}" for whole, worst in (ours, peer))
        print("image {:2}: Ingot {}; PyTorch in f16 {}".format(index, *spelled), flush=True)
        if not np.less_equal(ours, peer).all():
            raise SystemExit("error: that image is further off than PyTorch's own in f16")
    if abs(taken / predicted - 1) > MEMORY_TOLERANCE:
        raise SystemExit("error: the memory is not what the compiler predicted")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["compile", "check"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--target", default="sm_90a")
    arguments = parser.parse_args()
    if arguments.step == "compile":
        compile_module(arguments.folder, arguments.target)
    else:
        check_module(arguments.folder)


if __name__ == "__main__":
    main()
