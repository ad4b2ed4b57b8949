"""Prepares a folder, with no weights in it, in which `python3 gpu.py` times decoding on a GPU."""

import argparse
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import safetensors.numpy

from examples.llm import generate as example
from harness import TOOLS, call


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default=example.MODEL, help="a Llama")
    parser.add_argument("--target", default="sm_90a", help="the GPU (sm_90a)")
    arguments, flags = parser.parse_known_args()
    folder, kept = arguments.folder, arguments.folder / "kept.safetensors"
    folder.mkdir(parents=True, exist_ok=True)

    source = example.find_export(arguments.model, example.default_folder(arguments.model), 32)
    flags += [f"--target={arguments.target}", f"--export-parameters={kept}"]
    flags += [f"--carry={output}={name}" for output, name in example.CARRY.items()]
    call("ingot-compile", source, *flags, "-o", folder / "f32.ingot")
    call("ingot-compile", source, *flags, "-o", folder / "f16.ingot", "--precision=f16")

    # The exporter renames weights, and transposes some.
    model = example.load_pretrained(arguments.model)
    weights = {name: weight.detach().numpy() for name, weight in model.named_parameters()}
    tensors, sources = safetensors.numpy.load_file(kept), {}
    for name, tensor in list(tensors.items()):
        for original, weight in weights.items():
            for is_transposed, form in enumerate((weight, weight.T)):
                if np.array_equal(form[:1], tensor[:1]) and np.array_equal(form, tensor):
                    sources[name] = original, bool(is_transposed)
    safetensors.numpy.save_file({k: v for k, v in tensors.items() if k not in sources}, kept)
    (folder / "sources.json").write_text(json.dumps(sources))
    model.config.save_pretrained(folder)

    library = "libingot-runtime.so"
    subprocess.run(["strip", TOOLS.parent / "lib" / library, "-o", folder / library], check=True)
    shutil.copy(Path(__file__).with_name("gpu.py"), folder)


if __name__ == "__main__":
    main()
