"""What Ingot costs an application that embeds it: size, the overhead of a call, and loading."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx

import ingot
from benchmarks.engines import create_session, session_options
from benchmarks.timing import median_seconds, wait_until_idle
from benchmarks.workloads import WORKLOADS
from devtools.workspace import JOBS
from harness import TOOLS, assert_all_close, call, compile_model, input_flags
from installed import needed_libraries, run
from tiny import dense_inputs, dense_layer


def report(what: str, figure: str, peer: str = "", ratio: str = "") -> None:
    print(f"{what:<42}{figure:>12}{peer:>14}{ratio:>7}".rstrip(), flush=True)


def compare(what: str, ours: float, theirs: float, unit: str) -> None:
    scale = {"ms": 1e3, "us": 1e6}[unit]
    report(
        what, f"{ours * scale:.2f} {unit}", f"{theirs * scale:.2f} {unit}", f"{ours / theirs:.3f}"
    )


def measure_library(folder: Path) -> None:
    stripped = folder / "stripped.so"
    run("strip", TOOLS.parent / "lib" / "libingot-runtime.so", "-o", stripped)
    report("libingot-runtime.so, stripped", f"{stripped.stat().st_size / 1e6:.2f} MB")
    print(f"  needs {', '.join(needed_libraries(stripped))}")


def measure_calls(folder: Path, rounds: int) -> None:
    model = folder / "tiny.onnx"
    onnx.save(dense_layer(), model)
    path, inputs = compile_model(model, folder), dense_inputs()
    timed = json.loads(call("ingot-bench", path, *input_flags(inputs, folder), "--json").stdout)
    report("a call of a 4x4 dense layer, from C", f"{timed['median_ms'] * 1000:.2f} us")

    module, session = ingot.load(path), create_session(model, session_options(JOBS, {}))
    feed = dict(zip(("x0", "x1"), inputs, strict=True))
    # With the names of its outputs, which spares ONNX Runtime from listing them in each call.
    names = [output.name for output in session.get_outputs()]
    ours, theirs = partial(module, *inputs), partial(session.run, names, feed)
    assert_all_close([ours()], theirs())
    seconds = median_seconds({"ours": ours, "theirs": theirs}, rounds)
    compare("the same, from Python", seconds["ours"], seconds["theirs"], "us")


def time_start(load: Callable[[], Callable[[], object]]) -> tuple[float, float]:
    """The seconds until `load` has returned, and until what it returned has run once."""
    wait_until_idle()
    start = time.perf_counter()
    first_call = load()
    loaded = time.perf_counter()
    first_call()
    return loaded - start, time.perf_counter() - start


def measure_loading(model: Path, folder: Path, rounds: int) -> None:
    """Both files are in the page cache."""
    path, inputs = (
        compile_model(model, folder),
        WORKLOADS["minilm"].make_inputs(np.random.default_rng(0)),
    )
    feed = dict(zip((spec.name for spec in ingot.load(path).main.inputs), inputs, strict=True))
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(time_start(lambda: partial(ingot.load(path), *inputs)))
        theirs.append(
            time_start(
                lambda: partial(create_session(model, session_options(JOBS, {})).run, None, feed)
            )
        )
    for index, what in enumerate(("loading MiniLM", "loading it, and a first call of 128 tokens")):
        mine, other = (statistics.median(pair[index] for pair in side) for side in (ours, theirs))
        compare(what, mine, other, "ms")


def measure_embedding(minilm: Path, rounds: int) -> None:
    report("embedding", "Ingot", "ONNX Runtime", "ratio")
    with tempfile.TemporaryDirectory() as scratch:
        measure_library(Path(scratch))
        measure_calls(Path(scratch), rounds)
        measure_loading(minilm, Path(scratch), rounds)
