"""Continues a list of tokens greedily, with the Llama that generate.py wrote."""

import argparse
from pathlib import Path
from typing import cast

import numpy as np

import ingot


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what generate.py wrote, and llama.ingot")
    parser.add_argument("prompt", type=int, nargs="+", metavar="TOKEN")
    parser.add_argument("--count", type=int, default=8, help="tokens to add (default: 8)")
    parser.add_argument("--mpi", action="store_true", help="be one of the ranks of mpirun")
    parser.add_argument("--logits", type=Path, help="save those of every step in this .npy file")
    flags = parser.parse_args()

    # A rank reads only the files of its own devices, so its machine needs no others.
    files = sorted(flags.folder.glob("*.safetensors"))
    llama = ingot.load(flags.folder / "llama.ingot", parameters=files, mpi=flags.mpi)
    function, tokens = llama.functions["prefill"], flags.prompt
    (words,) = function.outputs[0].shape
    if not all(token in range(cast(int, words)) for token in tokens):
        parser.error(f"a token is a number from 0 to below {words}")
    steps, answer = [], []
    for _ in range(flags.count):
        # Every device has all the logits. Those on the devices of other ranks are None.
        outputs = function.run(np.array(tokens, np.int64))
        steps.append(next(logits for logits in outputs if logits is not None))
        answer.append(int(np.argmax(steps[-1])))
        function, tokens = llama.functions["decode"], answer[-1:]

    if not flags.mpi or ingot.mpi_rank() == 0:
        print(*answer)
        if flags.logits:
            np.save(flags.logits, steps)


if __name__ == "__main__":
    try:
        main()
    except ingot.Error as error:
        raise SystemExit(f"error: {error}") from None
