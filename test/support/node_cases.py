"""The node tests of the onnx package: one operator, its inputs and its results."""

import json
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase

from cache import make_once
from harness import ROOT, Case, compile_model, run_module
from reference import run_reference, run_specification

# The cases as the tools take them, kept between runs. Both packages take part in generating them.
FOLDER = ROOT / "build" / "node-cases" / f"{onnx.__version__}-{ml_dtypes.__version__}"
# The least relative tolerance that the package's own runner applies to bfloat16.
BFLOAT16_TOLERANCE = 2**-6


def run_in_double(model: onnx.ModelProto, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    wide = [array.astype(np.float64) if array.dtype.kind == "f" else array for array in inputs]
    return [result.astype(np.float32) for result in run_specification(model, wide)]


# The cases whose stored results are not those of their models, with the oracle to use.
CORRECTIONS = {
    # The divisor counts cells beyond the padding, unlike in onnx 1.20, ONNX Runtime and PyTorch.
    "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": run_reference,
    # The rounding errors of an f32 transform exceed the case's tolerance.
    "dft_inverse*": run_in_double,
    # The results are those of LogSoftmax, but the model spells log(sum(exp(x))), which gives 0.
    "logsoftmax_small_log_probability_*_expanded": run_specification,
    "logsoftmax_small_log_probability_*_expanded_ver18": run_specification,
}


def to_array(value: Any) -> np.ndarray:
    """The array as Ingot's tools take it, where each narrow element is a byte."""
    array = np.asarray(
        numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value
    )
    if array.dtype.name in ("int4", "int2"):
        return array.astype(np.int8)
    if array.dtype.name in ("uint4", "uint2"):
        return array.astype(np.uint8)
    if array.dtype.name.startswith(("float8", "float4")):
        return array.view(np.uint8)
    return array.astype(str) if array.dtype == object else array


def has_only_tensors(model: onnx.ModelProto) -> bool:
    values = [*model.graph.input, *model.graph.output]
    return all(value.type.HasField("tensor_type") for value in values)


def find_cases() -> list[TestCase]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    return [case for case in cases if case.model and has_only_tensors(case.model)]


def save_cases(folder: Path) -> None:
    for case in find_cases():
        assert case.model is not None and case.data_sets is not None
        own = folder / case.name.removeprefix("test_")
        own.mkdir()
        onnx.save(case.model, own / "model.onnx")
        (own / "tolerance.json").write_text(json.dumps({"rtol": case.rtol, "atol": case.atol}))
        for stem, arrays in zip(["input", "expected"], case.data_sets[0], strict=True):
            for index, array in enumerate(arrays):
                np.save(own / f"{stem}_{index}.npy", to_array(array))


def collect() -> list["NodeCase"]:
    """The cases whose inputs and outputs are all tensors, in order of name."""

    def save(scratch: Path) -> Path:
        (cases := scratch / "cases").mkdir()
        save_cases(cases)
        return cases

    make_once(FOLDER, save)
    return [NodeCase(folder) for folder in sorted(FOLDER.iterdir())]


@dataclass(frozen=True)
class NodeCase(Case):
    @property
    def name(self) -> str:
        return self.folder.name

    def find_fault(self, target: str, *run_flags: str, bind: bool = False) -> str | None:
        """What goes wrong, if anything does. `bind` makes constants of the inputs of int64."""
        graph = onnx.load(self.model).graph
        binds, files = [], []
        for value, path in zip(graph.input, self.files("input"), strict=True):
            if bind and value.type.tensor_type.elem_type == onnx.TensorProto.INT64:
                binds.append(f"--bind={value.name}=@{path}")
            else:
                files.append(path)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                module = compile_model(self.model, Path(scratch), *binds, target=target)
                self.compare(run_module(module, files, *run_flags, outputs=len(graph.output)))
            except AssertionError as error:
                return str(error)
        return None

    def get_expected(self) -> list[np.ndarray]:
        for pattern, oracle in CORRECTIONS.items():
            if fnmatchcase(self.name, pattern):
                return oracle(onnx.load(self.model), [np.load(x) for x in self.files("input")])
        return [np.load(path) for path in self.files("expected")]

    def compare(self, results: list[np.ndarray]) -> None:
        """Applies the case's own tolerance to floats, as the package's runner does."""
        for got, want in zip(results, self.get_expected(), strict=True):
            tolerance = json.loads((self.folder / "tolerance.json").read_text())
            if (got.shape, got.dtype) != (want.shape, want.dtype):
                raise AssertionError(f"got {got.dtype}{got.shape}, not {want.dtype}{want.shape}")
            if want.dtype.kind == "V":
                bfloat16 = ml_dtypes.bfloat16
                got, want = (array.view(bfloat16).astype(np.float32) for array in (got, want))
                tolerance["rtol"] = max(tolerance["rtol"], BFLOAT16_TOLERANCE)
            if self.name.startswith("bernoulli"):
                # The stored results are one draw of NumPy's generator.
                assert np.isin(got, [0, 1]).all()
            elif want.dtype.kind == "f":
                np.testing.assert_allclose(got, want, **tolerance)
            else:
                np.testing.assert_array_equal(got, want)
