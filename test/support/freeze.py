"""Records what later releases must go on accepting. docs/compatibility.md says when to run it.

python -m freeze modules test/compatibility/format-N
python -m freeze interface > test/compatibility/interface.txt
"""

import inspect
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from differential.families import ExactMlir
from graphs import Graph
from harness import Model, call, compile_model
from reference import run_reference

TARGETS = ["x86-64", "aarch64", "vmvx", "gfx942", "sm_80"]


def freeze(
    folder: Path,
    model: Model,
    flags: Sequence[str],
    inputs: Sequence[np.ndarray],
    expected: Sequence[np.ndarray],
    run_flags: Sequence[str] = (),
) -> None:
    folder.mkdir(parents=True)
    with TemporaryDirectory() as scratch:
        for target in TARGETS:
            module = compile_model(model, Path(scratch), *flags, target=f"a={target}")
            (folder / f"{target}.ingot").write_bytes(module.read_bytes())
    for stem, arrays in [("input", inputs), ("expected", expected)]:
        for index, array in enumerate(arrays):
            np.save(folder / f"{stem}_{index}.npy", array)
    if run_flags:
        (folder / "flags.txt").write_text(" ".join(run_flags) + "\n")


def freeze_modules(folder: Path) -> None:
    """The results come from ONNX Runtime and NumPy."""
    graph = Graph()
    image = graph.input(graph.random(2, 3, 5, 6), "batch")
    features = graph("Relu", graph("Conv", image, graph.random(4, 3, 3, 3), pads=[1] * 4))
    graph("Softmax", graph("MatMul", graph("Tanh", features), graph.random(6, 7)))
    expected = run_reference(graph.model(), graph.arrays)
    freeze(folder / "network", graph.model(), [], graph.arrays, expected)

    graph = Graph()
    new, past = (graph.input(graph.random(1, 4), dims) for dims in ["", "past"])
    present = graph("Concat", past, graph("Mul", new, graph.random(1, 4)), axis=0)
    carried = graph("Identity", present)
    graph("ReduceSum", present, [0])
    cache = graph.arrays[1][:0]
    for _ in range(3):
        cache, total = run_reference(graph.model(), [graph.arrays[0], cache])
    weights = folder / "cache" / "weights.safetensors"
    flags = [f"--carry={carried}={past}", f"--export-parameters={weights}"]
    run_flags = ["--calls=3", f"--parameters={weights.name}"]
    freeze(weights.parent, graph.model(), flags, graph.arrays[:1], [total], run_flags)

    # The noise rounds to 0, so the result does not depend on the generator.
    graph = Graph()
    rows = graph("Gather", graph.random(5, 4), graph.input(np.array([4, -5, 2]), "count"))
    graph("Add", rows, graph("Floor", graph("RandomUniformLike", rows, high=0.5)))
    freeze(
        folder / "checks",
        graph.model(),
        [],
        graph.arrays,
        run_reference(graph.model(), graph.arrays),
    )

    def is_varied(program: ExactMlir) -> bool:
        text = program.write()
        return all(op in text for op in ["scf.for", "scf.if", "to @b"]) and "bf16" not in text

    program = next(filter(is_varied, (ExactMlir(seed, range(5)) for seed in range(10_000))))
    run = *program.calls()[0], program.run_flags
    freeze(folder / "devices", program.write(), ["--target=b=vmvx"], *run)


def describe_python(name: str, thing: object) -> Iterator[str]:
    yield name
    if inspect.isclass(thing):
        for member, value in vars(thing).items():
            if not member.startswith("_"):
                yield from describe_python(f"{name}.{member}", value)
    elif inspect.isfunction(thing):
        for position, argument in enumerate(inspect.signature(thing).parameters.values()):
            place = "keyword" if argument.kind == argument.KEYWORD_ONLY else position
            yield f"{name} {place} {argument.name}{'=' * (argument.default != argument.empty)}"


def describe_interface() -> list[str]:
    """A line for each flag of a tool, and each name and argument of the Python package."""
    import ingot

    lines = []
    for tool in ["ingot-bench", "ingot-compile", "ingot-inspect", "ingot-run"]:
        flags = re.findall(
            r"^ +(?:-\w,)?(--[a-z-]*[a-z])[ =,\n]", call(tool, "--help").stdout, re.M
        )
        lines += [f"{tool} {flag}" for flag in flags]
    for name in ingot.__all__:
        lines += describe_python(f"ingot.{name}", getattr(ingot, name))
    return lines


if __name__ == "__main__":
    if sys.argv[1] == "modules":
        freeze_modules(Path(sys.argv[2]).resolve())
    else:
        print("\n".join(describe_interface()))
