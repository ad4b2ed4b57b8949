"""ONNX Runtime as the oracle, and the onnx package's evaluator for what that lacks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator


def run_reference(model: Path | onnx.ModelProto, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Runs the graph as written, with none of ONNX Runtime's rewrites."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    source = model if isinstance(model, Path) else model.SerializeToString()
    session = onnxruntime.InferenceSession(source, options)
    names = [argument.name for argument in session.get_inputs()]
    return list(session.run(None, dict(zip(names, inputs, strict=True))))


def run_specification(model: onnx.ModelProto, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Runs the onnx package's reference implementation, which has the newest opsets."""
    feeds = {value.name: array for value, array in zip(model.graph.input, inputs, strict=True)}
    with np.errstate(all="ignore"):
        return [np.asarray(result) for result in ReferenceEvaluator(model).run(None, feeds)]
