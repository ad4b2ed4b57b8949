"""Exports a recipe to ONNX, and checks the export against PyTorch."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from onnxruntime import quantization

from reference import run_reference
from zoo.recipe import Recipe, Tensors

Exporter = Literal["dynamo", "legacy"]

# Largest error allowed, as a fraction of the largest expected magnitude.
FLOAT_TOLERANCE = 1e-4
INT8_TOLERANCE = 0.15


def as_arrays(tensors: Tensors) -> dict[str, np.ndarray]:
    return {name: tensor.numpy() for name, tensor in tensors.items()}


def export(recipe: Recipe, path: Path, exporter: Exporter, opset: int | None) -> None:
    """Writes the float model, leaving the exporter's other defaults alone."""
    options: dict[str, Any]
    if exporter == "dynamo":
        shapes = tuple(dict(recipe.dynamic_axes.get(name, {})) for name in recipe.trace_inputs)
        options = {"dynamo": True, "dynamic_shapes": (shapes,) if any(shapes) else None}
    else:
        options = {"dynamo": False, "dynamic_axes": recipe.dynamic_axes}
    torch.onnx.export(
        recipe.module.eval(),
        tuple(recipe.trace_inputs.values()),
        str(path),
        input_names=list(recipe.trace_inputs),
        output_names=list(recipe.output_names),
        opset_version=opset,
        verbose=False,
        **options,
    )


class Calibration(quantization.CalibrationDataReader):
    """Feeds one batch to the static quantizer."""

    def __init__(self, inputs: Tensors) -> None:
        self.batches = iter([as_arrays(inputs)])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.batches, None)


def quantize(recipe: Recipe, source: Path, target: Path) -> None:
    if recipe.int8 == "static":
        quantization.quantize_static(
            source,
            target,
            Calibration(recipe.trace_inputs),
            quant_format=quantization.QuantFormat.QDQ,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
        )
    else:
        # Left to choose, the quantizer takes opset 23's Attention for its own, and breaks it.
        kinds = ["Gather", "MatMul", "Transpose"]
        quantization.quantize_dynamic(source, target, op_types_to_quantize=kinds)


def save_arrays(directory: Path, stem: str, arrays: Sequence[np.ndarray]) -> None:
    for index, array in enumerate(arrays):
        np.save(directory / f"{stem}_{index}.npy", np.ascontiguousarray(array))


def run_checked(recipe: Recipe, path: Path, expected: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Runs the exported graph and raises unless it agrees with PyTorch."""
    results = run_reference(path, [tensor.numpy() for tensor in recipe.test_inputs.values()])
    tolerance = FLOAT_TOLERANCE if recipe.int8 is None else INT8_TOLERANCE
    for name, got, want in zip(recipe.output_names, results, expected, strict=True):
        limit = tolerance * float(np.abs(want).max())
        np.testing.assert_allclose(got, want, rtol=0, atol=limit, err_msg=name, strict=True)
    return results


def write_case(recipe: Recipe, directory: Path, exporter: Exporter, opset: int | None) -> None:
    """Fills `directory` as `harness.Case` reads it, with PyTorch's outputs as the expected ones.

    An int8 model also gets onnxruntime_N.npy, the result of the quantized graph itself.
    """
    with torch.no_grad():
        expected = [t.numpy() for t in recipe.module.eval()(*recipe.test_inputs.values())]

    directory.mkdir(parents=True, exist_ok=True)
    path = directory / "model.onnx"
    if recipe.int8 is None:
        export(recipe, path, exporter, opset)
        run_checked(recipe, path, expected)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            source = Path(scratch) / "float.onnx"
            export(recipe, source, exporter, opset)
            quantize(recipe, source, path)
        save_arrays(directory, "onnxruntime", run_checked(recipe, path, expected))
    save_arrays(directory, "input", [t.numpy() for t in recipe.test_inputs.values()])
    save_arrays(directory, "expected", expected)
