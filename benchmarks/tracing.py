"""What tracing costs when it is on, and when it is off, against a runtime that is built without."""

import json
import statistics
import tempfile
from pathlib import Path
from subprocess import check_output

import numpy as np
import onnx

from benchmarks.workloads import WORKLOADS
from devtools.build import build
from devtools.workspace import BUILD
from harness import TOOLS, compile_model, input_flags
from tiny import dense_inputs, dense_layer

MODELS = ["minilm", "mobilenet_v2"]
SECONDS = 0.15
TURNS_IN_ROUND = 3


def build_without_tracing() -> Path:
    folder = BUILD / "without-tracing"
    options = {"INGOT_BUILD_COMPILER": "OFF", "INGOT_BUILD_TESTS": "OFF"}
    options["CMAKE_CXX_FLAGS"] = "-DINGOT_WITHOUT_TRACING"
    build("ingot-bench", folder=folder, changes=options)
    return folder / "bin" / "ingot-bench"


def measure(name: str, commands: list[list[str | Path]], turns: int) -> None:
    """Each command is held to the first one of the same turn, which saw much the same machine."""
    times = np.zeros((turns, len(commands)))
    for turn in range(turns):
        for index in np.roll(range(len(commands)), turn):
            printed = check_output([*commands[index], f"--seconds={SECONDS}", "--json"])
            times[turn, index] = json.loads(printed)["median_ms"]
    changes = [statistics.median(column / times[:, 0]) - 1 for column in times.T[1:]]
    figures = "".join(f"{change:+10.1%}" for change in changes)
    print(f"{name:<20}{statistics.median(times[:, 0]):10.4g} ms{figures}", flush=True)


def measure_tracing(models: dict[str, Path], rounds: int, bare: Path) -> None:
    """`bare` is ingot-bench without tracing. It runs twice, which shows the noise."""
    print(f"{'tracing':<20}{'built without':>13}{'again':>10}{'off':>10}{'on':>10}")
    with tempfile.TemporaryDirectory() as scratch:
        folder, random = Path(scratch), np.random.default_rng(0)
        onnx.save(dense_layer(), folder / "tiny.onnx")
        cases = {name: (path, WORKLOADS[name].make_inputs(random)) for name, path in models.items()}
        cases["a 4x4 dense layer"] = folder / "tiny.onnx", list(dense_inputs())
        for name, (model, inputs) in cases.items():
            call = [compile_model(model, folder), *input_flags(inputs, folder)]
            usual = [TOOLS / "ingot-bench", *call]
            commands = [[bare, *call], [bare, *call], usual, [*usual, f"--trace={folder}/run.json"]]
            measure(name, commands, TURNS_IN_ROUND * rounds)  # type: ignore[arg-type]
