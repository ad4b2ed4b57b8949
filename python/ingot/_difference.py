"""Finds where two ways of running a model part company.

Returning every intermediate value at once would undo the fusion that may be at fault. So this cuts
the model short, returns only what the rest would read, and bisects on the place of the cut.
"""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ingot._compile import Model, Precision, Targets, as_list, compile, lower
from ingot._errors import InvalidArgumentError
from ingot._module import Module
from ingot._torch import export_if_torch

ONNX_RUNTIME = "onnxruntime"
# By the bytes of the narrowest float that is involved.
TOLERANCES = {2: 3e-2, 4: 1e-3, 8: 1e-8}

Arrays = Sequence[np.ndarray]
# For each tensor that crosses a cut: where it comes from, and the two sides' values.
Crossing = list[tuple[str, np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Difference:
    """The first result that differs. All that was computed before it, and is still used, agrees."""

    # "node '/fc/Gemm' (Gemm)", or "the op on line 12".
    origin: str
    got: np.ndarray
    expected: np.ndarray
    # Of each element, in the terms of the tolerance. Empty if the shapes differ.
    errors: np.ndarray
    tolerance: float

    def __str__(self) -> str:
        if self.got.shape != self.expected.shape:
            return f"{self.origin} gives the shape {self.got.shape}, not {self.expected.shape}"
        worst = np.unravel_index(np.argmax(self.errors), self.errors.shape)
        return (
            f"{self.origin} differs in {np.count_nonzero(self.errors > self.tolerance)} of "
            f"{self.got.size} elements; at {list(map(int, worst))} it gives "
            f"{self.got[worst]!s}, not {self.expected[worst]!s}"
        )


def is_float(array: np.ndarray) -> bool:
    return array.dtype.kind not in "biu"


def measure_errors(got: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """As fractions of an element's magnitude plus the root mean square. Integers must be equal."""
    if not is_float(expected):
        return np.where(got == expected, 0, np.inf)
    got, expected = got.astype(np.float64), expected.astype(np.float64)
    finite = expected[np.isfinite(expected)]
    # hypot does not overflow where a sum of squares would.
    terms = finite / np.sqrt(max(finite.size, 1))
    scale = np.hypot.reduce(terms, keepdims=True, initial=0.0).item()
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(abs(got - expected) / (abs(expected) + scale), nan=np.inf)
    return np.where((got == expected) | (np.isnan(got) & np.isnan(expected)), 0, errors)


def judge(crossing: Crossing, tolerance: float | None, is_narrowed: bool) -> Difference | None:
    for origin, got, expected in crossing:
        allowed = tolerance
        if allowed is None:
            allowed = TOLERANCES.get(2 if is_narrowed else expected.itemsize, 0)
        if got.shape != expected.shape:
            return Difference(origin, got, expected, np.empty(0), allowed)
        if ((errors := measure_errors(got, expected)) > allowed).any():
            return Difference(origin, got, expected, errors, allowed)
    return None


def bisect(count: int, compare_at: Callable[[int], Difference | None]) -> Difference | None:
    """A difference that never reaches an output is none."""
    agrees, differs, found = 0, count, compare_at(count)
    while found and differs - agrees > 1:
        middle = (agrees + differs) // 2
        earlier = compare_at(middle)
        logging.getLogger("ingot").info("after %d steps: %s", middle, earlier or "all agrees")
        if earlier:
            differs, found = middle, earlier
        else:
            agrees = middle
    return found


def read_model(model: Any) -> tuple[bytes, Path | None]:
    """Its bytes, and the folder of its external data."""
    if isinstance(model, str | os.PathLike):
        return Path(model).read_bytes(), Path(model).parent
    return model.SerializeToString() if hasattr(model, "SerializeToString") else bytes(model), None


def run(module: Module, inputs: Arrays | Mapping[str, np.ndarray]) -> list[np.ndarray]:
    # Both sides, and every cut, must draw the same random numbers.
    module.set_seed(0)
    return module.main.run(**inputs) if isinstance(inputs, Mapping) else module.main.run(*inputs)


def find_difference(
    model: Model,
    inputs: Arrays | Mapping[str, np.ndarray],
    *,
    target: Targets = None,
    precision: Precision = None,
    options: Sequence[str] = (),
    reference: str = ONNX_RUNTIME,
    tolerance: float | None = None,
    example_inputs: Any = None,
) -> Difference | None:
    """Names the first node whose result differs from the reference's, if any output differs.

    `target`, `precision` and `options` are those of `compile`, for the side under suspicion.
    `reference` is "onnxruntime", or a target to compile for with no other option. An element may be
    off by `tolerance` times its magnitude plus its tensor's root mean square.
    """
    if tolerance is not None and not tolerance >= 0:
        raise InvalidArgumentError(f"tolerance is {tolerance}, but must be at least 0")
    if changers := [flag for flag in as_list(options) if flag.startswith(("--bind", "--carry"))]:
        raise InvalidArgumentError(
            f"{changers[0]} takes away an input that the reference needs; leave it out, and pass "
            "that input like any other"
        )
    is_narrowed = precision is not None or any("--precision" in flag for flag in as_list(options))
    with export_if_torch(model, example_inputs, None, keeps_state=False) as (source, _):
        data, folder = read_model(source)
        build = partial(compile, data_folder=folder)
        build_suspect = partial(build, target=target, precision=precision)

        # Whatever is wrong with the model or the inputs is told in terms of the whole.
        whole = build_suspect(data, options=options)
        run(whole, inputs)

        def cut_by_compiler(count: int) -> Crossing:
            flag = f"--cut={count}"
            suspect = build_suspect(data, options=[*as_list(options), flag])
            expected = run(build(data, target=reference, options=[flag]), inputs)
            origins = [spec.name for spec in suspect.main.outputs]
            return list(zip(origins, run(suspect, inputs), expected, strict=True))

        def cut_graph(count: int) -> Crossing:
            part, origins = graph.cut(count)
            if not origins:
                return []
            names = [spec.name for spec in whole.main.inputs]
            named = inputs if isinstance(inputs, Mapping) else dict(zip(names, inputs, strict=True))
            got = run(build_suspect(part, options=options), inputs)
            return list(zip(origins.values(), got, graph.run_onnxruntime(part, named), strict=True))

        if reference == ONNX_RUNTIME:
            graph = open_graph(data, folder)
            cut, count = cut_graph, graph.count
        else:
            # Each op has at least a line.
            cut, count = cut_by_compiler, lower(data, to="input", data_folder=folder).count("\n")
        return bisect(count, lambda count: judge(cut(count), tolerance, is_narrowed))


def open_graph(data: bytes, folder: Path | None) -> Any:
    from google.protobuf.message import DecodeError

    from ingot._onnx_cuts import OnnxCuts

    try:
        return OnnxCuts(data, folder)
    except DecodeError:
        raise InvalidArgumentError(
            "ONNX Runtime runs only ONNX; make a target, such as vmvx, the reference"
        ) from None
