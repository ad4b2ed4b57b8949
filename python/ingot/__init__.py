"""Ingot compiles a trained model, ahead of time, into a module that can be saved and called.

module = ingot.compile("model.onnx")
logits = module(image)
module.save("model.ingot")
"""

from ingot import _runtime
from ingot._compile import Target, compile, lower, targets
from ingot._difference import Difference, find_difference
from ingot._errors import (
    CompileError,
    CompileWarning,
    DeviceError,
    Diagnostic,
    Error,
    InvalidArgumentError,
    InvalidModuleError,
)
from ingot._jax import generic_form
from ingot._module import Device, Function, Module, TensorSpec, devices, load, open_device
from ingot._runtime import DeviceArray, OpenDevice, mpi_rank
from ingot._trace import trace

__version__ = _runtime.version()
__all__ = [
    "CompileError",
    "CompileWarning",
    "Device",
    "DeviceArray",
    "DeviceError",
    "Diagnostic",
    "Difference",
    "Error",
    "Function",
    "InvalidArgumentError",
    "InvalidModuleError",
    "Module",
    "OpenDevice",
    "Target",
    "TensorSpec",
    "compile",
    "devices",
    "find_difference",
    "generic_form",
    "load",
    "lower",
    "mpi_rank",
    "open_device",
    "targets",
    "trace",
]
