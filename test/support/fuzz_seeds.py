"""What each fuzzer starts from. `python -m fuzz_seeds NAME FOLDER` writes it as files."""

import hashlib
import io
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from onnx import numpy_helper
from onnx.external_data_helper import set_external_data

import archives
import node_cases
from differential.families import ExactOnnx, FloatOnnx
from graphs import Graph
from harness import ROOT

# Larger inputs slow a fuzzer down, and most of a large model's bytes are elements.
LARGEST_MODEL = 32_768


def arrays() -> Iterator[bytes]:
    grid = np.arange(6).reshape(2, 3)
    for array in [grid.astype(">f2"), grid.T, grid > 2, grid[:0], np.array(1.5, np.float32)]:
        for save in (np.save, np.savez, np.savez_compressed):
            file = io.BytesIO()
            save(file, array)
            yield file.getvalue()
        yield numpy_helper.from_array(array.astype(array.dtype.name)).SerializeToString()


def modules() -> Iterator[bytes]:
    return (path.read_bytes() for path in (ROOT / "test/compatibility").rglob("*.ingot"))


def onnx() -> Iterator[bytes]:
    yield from (path.read_bytes() for path in (ROOT / "test/e2e/cases").glob("*/model.onnx"))
    yield from (case.model.read_bytes() for case in node_cases.collect())
    graph = Graph()
    graph("Add", graph.input(graph.random(2, 4)), graph.random(2, 4))
    model = graph.model()
    set_external_data(model.graph.initializer[0], "data.bin", offset=16, length=32)
    model.graph.initializer[0].ClearField("raw_data")
    yield model.SerializeToString()
    for seed in range(20):
        yield ExactOnnx(seed, range(6)).write().SerializeToString()
        yield FloatOnnx(seed, range(6)).write().SerializeToString()


def syntax() -> Iterator[bytes]:
    """The flags and values that the manual and the tools' tests show."""
    yield from [b"@a.npy", b"@a.npz:name", b"16xf32=@data.bin"]
    for path in [*(ROOT / "docs").glob("*.md"), *(ROOT / "test").rglob("*.test")]:
        for line in path.read_bytes().splitlines():
            yield b"\n".join(re.findall(rb"--[a-z][^\s`'\"]*", line))
            yield from re.findall(rb"\b(?:\d+x)*(?:bf|f|u?i)\d+=[^`'\"|]*", line)


def weights() -> Iterator[bytes]:
    stored: dict[str, np.ndarray] = {
        "a": np.arange(6, dtype=np.float32).reshape(2, 3),
        "b": np.ones(3, np.int8),
    }
    yield archives.safetensors(stored)
    yield archives.gguf(stored, alignment=8)
    yield archives.irpa(stored, external="other.bin")
    yield archives.irpa(stored, chained=archives.irpa({"c": stored["a"]}))


SEEDS: dict[str, Callable[[], Iterator[bytes]]] = {
    seeds.__name__: seeds for seeds in (arrays, modules, onnx, syntax, weights)
}


def write_seeds(name: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for seed in SEEDS[name]():
        if name != "onnx" or len(seed) <= LARGEST_MODEL:
            (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    write_seeds(sys.argv[1], Path(sys.argv[2]))
