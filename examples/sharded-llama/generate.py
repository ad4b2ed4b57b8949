"""Splits a Llama over devices d0, d1, ...: writes llama.mlir and the files of its weights."""

import argparse
from pathlib import Path

from checkpoint import invent, load, rank_weights, shared_weights
from program import Program
from safetensors.numpy import save_file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write")
    parser.add_argument("--devices", type=int, default=8, help="how many ways (default: 8)")
    parser.add_argument("--context", type=int, default=256, help="tokens that the cache holds")
    parser.add_argument("--checkpoint", type=Path, help="a Hugging Face folder (default: random)")
    parser.add_argument("--layers", type=int, default=2, help="of the random model (default: 2)")
    flags = parser.parse_args()
    if min(flags.devices, flags.context, flags.layers) < 1:
        parser.error("--devices, --context and --layers must be positive")

    flags.folder.mkdir(parents=True, exist_ok=True)
    if not flags.checkpoint:
        invent(flags.folder / "checkpoint", flags.layers)
    model = load(flags.checkpoint or flags.folder / "checkpoint")
    (flags.folder / "llama.mlir").write_text(Program(model, flags.devices, flags.context).text())
    save_file(shared_weights(model), flags.folder / "shared.safetensors")
    for rank in range(flags.devices):
        weights = rank_weights(model, rank, flags.devices)
        save_file(weights, flags.folder / f"rank{rank}.safetensors")


if __name__ == "__main__":
    main()
