"""Compiles models. The compiler's library is large, so it is loaded when it is first needed."""

import logging
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from ingot import _runtime
from ingot._errors import SEVERITIES, CompileError, CompileWarning, Diagnostic, InvalidArgumentError
from ingot._jax import generic_form
from ingot._module import DeviceChoice, FilePath, Module, Parameters, Program
from ingot._torch import export_if_torch


class OnnxModel(Protocol):
    """An onnx.ModelProto."""

    def SerializeToString(self) -> bytes: ...  # noqa: N802


class TorchModel(Protocol):
    """A torch.nn.Module or a torch.export.ExportedProgram."""

    def named_parameters(self) -> Any: ...


class JaxModel(Protocol):
    """A jax.export.Exported."""

    @property
    def mlir_module_serialized(self) -> bytes: ...


Model = FilePath | bytes | bytearray | memoryview | OnnxModel | TorchModel | JaxModel
Targets = str | Sequence[str] | None
Shapes = Mapping[str, Sequence[int | None]] | None
Carry = Mapping[str, str] | None
Precision = Literal["f16", "bf16"] | None
Phase = Literal["input", "global", "flow", "stream", "hal", "vm"]


@dataclass(frozen=True)
class Target:
    """What `compile` can generate code for."""

    name: str
    family: str
    description: str


def targets() -> list[Target]:
    """Every target, with its limits."""
    from ingot import _compiler

    return [Target(*fields) for fields in _compiler.targets()]


def as_list(value: str | Sequence[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or ())


def spell_options(
    target: Targets, shapes: Shapes, carry: Carry, precision: Precision, options: Sequence[str]
) -> list[str]:
    flags = [f"--target={device}" for device in as_list(target)]
    for name, shape in (shapes or {}).items():
        flags.append(f"--shape={name}={'x'.join('?' if n is None else str(n) for n in shape)}")
    flags += [f"--carry={output}={name}" for output, name in (carry or {}).items()]
    if precision is not None:
        flags.append(f"--precision={precision}")
    return flags + as_list(options)


def run_compiler(model: Any, flags: Sequence[str], data_folder: FilePath | None) -> memoryview:
    from ingot import _compiler

    options = [os.fsencode(flag) for flag in flags]
    reported: list[tuple[int, str, str, str, str, int, int]] = []

    def diagnostics() -> tuple[Diagnostic, ...]:
        return tuple(Diagnostic(SEVERITIES[fields[0]], *fields[1:]) for fields in reported)

    if hasattr(model, "SerializeToString"):
        model = model.SerializeToString()
    elif hasattr(model, "mlir_module_serialized"):
        model = generic_form(model)
    try:
        if isinstance(model, str | os.PathLike):
            if data_folder is not None:
                raise TypeError("data_folder is for a model in memory; a file's data is beside it")
            output = _compiler.compile_file(os.fsencode(model), options, reported)
        elif isinstance(model, bytes | bytearray | memoryview):
            folder = None if data_folder is None else os.fsencode(data_folder)
            output = _compiler.compile_memory(bytes(model), folder, options, reported)
        else:
            raise TypeError(
                "a model is a path, bytes, an onnx.ModelProto, a torch.nn.Module or a "
                f"jax.export.Exported, not {type(model).__name__}"
            )
    except CompileError as error:
        error.diagnostics = diagnostics()
        raise

    for diagnostic in diagnostics():
        if diagnostic.severity == "warning":
            warnings.warn(diagnostic.text, CompileWarning, stacklevel=3)
        else:
            logging.getLogger("ingot").info("%s", diagnostic.text)
    return output.data


def compile(
    model: Model,
    example_inputs: Any = None,
    *,
    target: Targets = None,
    shapes: Shapes = None,
    carry: Carry = None,
    precision: Precision = None,
    options: Sequence[str] = (),
    dynamic_shapes: Any = None,
    data_folder: FilePath | None = None,
    device: DeviceChoice = None,
    threads: int | None = None,
    parameters: Parameters = None,
) -> Module:
    """Compiles a file or the bytes of ONNX or MLIR, or a model of onnx, PyTorch or jax.export.

    `target` is what `ingot-compile --target` takes, or a list with one for each device. `shapes`
    fixes the dimensions of inputs. `carry` keeps outputs as the next call's inputs, as in
    {"present_*": "past_*"}. `precision` is the type that an f32 model's weights and activations are
    stored in, and `options` are any other flags of `ingot-compile`.
    `example_inputs` and `dynamic_shapes` go to `torch.onnx.export`. `data_folder` holds the
    external data of a model in memory. `device`, `threads` and `parameters` are those of `load`,
    and apply from the first call: a module for another machine can still be saved.
    """
    flags = spell_options(target, shapes, carry, precision, options)
    if any(flag.replace("_", "-").startswith("--compile-to") for flag in flags):
        raise InvalidArgumentError("--compile-to gives text and not a module; use ingot.lower")
    with export_if_torch(model, example_inputs, dynamic_shapes) as (source, state_flags):
        image = run_compiler(source, flags + state_flags, data_folder)
    return Module(Program(_runtime.Module.from_memory(image), device, threads, parameters))


def lower(
    model: Model,
    example_inputs: Any = None,
    *,
    to: Phase,
    target: Targets = None,
    shapes: Shapes = None,
    carry: Carry = None,
    options: Sequence[str] = (),
    dynamic_shapes: Any = None,
    data_folder: FilePath | None = None,
) -> str:
    """Like `compile`, but stops after a phase and returns the MLIR text."""
    flags = [*spell_options(target, shapes, carry, None, options), f"--compile-to={to}"]
    with export_if_torch(model, example_inputs, dynamic_shapes) as (source, state_flags):
        return str(run_compiler(source, flags + state_flags, data_folder), "utf-8")
