"""Runs a model in two ways, and names the first node whose result differs."""

import argparse
import sys
from collections.abc import Mapping

import numpy as np

import ingot


def load_inputs(flags: list[str]) -> list[np.ndarray] | Mapping[str, np.ndarray]:
    parts = [flag.partition("@") for flag in flags]
    if wrong := [flag for flag in flags if not flag.startswith("@") and "=@" not in flag]:
        raise ValueError(f"--input={wrong[0]} is not of the form [NAME=]@FILE.npy")
    names = [name.removesuffix("=") for name, _, _ in parts]
    arrays = [np.load(path) for _, _, path in parts]
    if len(arrays) == 1 and isinstance(arrays[0], Mapping):
        return dict(arrays[0])
    if any(names) and not all(names):
        raise ValueError("give every --input a name, or none")
    return dict(zip(names, arrays, strict=True)) if any(names) else arrays


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="ingot-compare",
        description=__doc__,
        epilog="Other flags go to the compiler, for the side under suspicion: --target, "
        "--precision and so on. Exit status: 0 if the outputs agree, 1 if they differ or there is "
        "an error, 2 for wrong usage.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("model", help="ONNX or MLIR")
    add("--input", action="append", default=[], metavar="[NAME=]@FILE.npy", help="or one @FILE.npz")
    add("--reference", default="onnxruntime", help="a target, or onnxruntime (the default)")
    add("--tolerance", type=float, help="default: 1e-3, or 3e-2 for f16 and bf16")
    arguments, options = parser.parse_known_args()
    try:
        difference = ingot.find_difference(
            arguments.model,
            load_inputs(arguments.input),
            options=options,
            reference=arguments.reference,
            tolerance=arguments.tolerance,
        )
    except Exception as error:
        # ONNX Runtime's exceptions have no base of their own.
        print(f"error: {error}", file=sys.stderr)
        return 1
    print(difference or "the outputs agree")
    return 1 if difference else 0


if __name__ == "__main__":
    sys.exit(main())
