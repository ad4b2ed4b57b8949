"""Exports PyTorch models to ONNX, keeping the side effects that PyTorch's exporter drops."""

import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ingot._errors import CompileError


def list_attributes(model: Any) -> dict[str, Any]:
    """The attributes of a torch.nn.Module and its descendants, except buffers and parameters."""
    return {
        f"{prefix}.{name}".removeprefix("."): value
        for prefix, module in model.named_modules()
        for name, value in vars(module).items()
    }


def convert_module(model: Any, inputs: tuple[Any, ...], settings: Mapping[str, Any]) -> Any:
    """Returns an ONNXProgram, unless forward() keeps state in attributes, which tracing freezes."""
    import torch

    before, after = list_attributes(model), {}

    def record_attributes(*_: object) -> None:
        # The exporter restores the attributes once it has traced forward().
        if not torch.compiler.is_dynamo_compiling():
            after.update(list_attributes(model))

    with model.register_forward_hook(record_attributes):
        converted = torch.onnx.export(model, inputs, **settings)
    tensors_read = converted.exported_program.graph_signature.lifted_tensor_constants
    for name, old in before.items():
        new = after.get(name, old)
        are_numbers = isinstance(old, int | float) and isinstance(new, int | float)
        if new is not old and (new != old if are_numbers else name in tensors_read):
            raise CompileError(
                f"forward() changes the attribute {name!r}, which a module cannot keep between "
                "calls; make it a tensor with register_buffer(), or stop assigning to it"
            )
    return converted


def find_mutated_tensors(program: Any) -> dict[int, str]:
    """Maps each output of an ExportedProgram that updates a buffer or parameter to its name."""
    names = {}
    for index, spec in enumerate(program.graph_signature.output_specs):
        if spec.kind.name == "USER_INPUT_MUTATION":
            raise CompileError(
                f"the model modifies its input {spec.target!r} in place, but a module never writes "
                "to its inputs; clone the input in forward(), and return the new value"
            )
        if spec.kind.name.endswith("_MUTATION"):
            names[index] = spec.target
    return names


def return_mutations(program: Any) -> None:
    """Turns the mutations of a functionalized ExportedProgram into its leading results."""
    import torch
    from torch.export.graph_signature import OutputKind

    specs = program.graph_signature.output_specs
    for index in find_mutated_tensors(program):
        specs[index].kind, specs[index].target = OutputKind.USER_OUTPUT, None
    results = tuple(0 for spec in specs if spec.kind == OutputKind.USER_OUTPUT)
    program.module_call_graph[0].signature.out_spec = torch.utils._pytree.tree_structure(results)


def carry_initializers(graph: Any, names: list[str], directory: Path) -> list[str]:
    """Makes inputs of the initializers in `names`, whose new values are the leading outputs.

    Returns the compiler flags that keep them as state. Their initial values go to `directory`.
    """
    from onnxscript import ir

    flags = []
    for index, name in reversed(list(enumerate(names))):
        # The exporter removes an initializer that the model overwrites without reading.
        if name not in graph.initializers:
            graph.outputs.pop(index)
            continue
        state = graph.initializers.pop(name)
        path = directory / f"state{index}.npy"
        np.save(path, state.const_value.numpy())
        state.const_value = None
        graph.inputs.append(state)
        # The model may return the new value too, under a name of its own.
        updated = ir.Value(name=f"{name}:updated", type=state.type, shape=state.shape)
        graph.append(ir.Node("", "Identity", [graph.outputs[index]], outputs=[updated]))
        graph.outputs[index] = updated
        flags += [f"--carry={updated.name}={name}", f"--bind={name}=@{path}"]
    return flags


@contextmanager
def export_if_torch(
    model: Any, example_inputs: Any, dynamic_shapes: Any, *, keeps_state: bool = True
) -> Iterator[tuple[Any, list[str]]]:
    """Yields an ONNX file and its compiler flags for a PyTorch model, and any other model as it is.

    Without `keeps_state` there are no flags, and the file computes only the model's first call.
    """
    torch = sys.modules.get("torch")
    if not (torch and isinstance(model, torch.nn.Module | torch.export.ExportedProgram)):
        if example_inputs is not None or dynamic_shapes is not None:
            raise TypeError("example_inputs and dynamic_shapes are only for a model of PyTorch")
        yield model, []
        return

    if example_inputs is None and isinstance(model, torch.nn.Module):
        raise TypeError("a torch.nn.Module needs example_inputs to be traced with")
    named = dict(example_inputs) if isinstance(example_inputs, Mapping) else None
    if example_inputs is None or named is not None:
        example_inputs = ()
    inputs = example_inputs if isinstance(example_inputs, tuple | list) else [example_inputs]
    # Optimizing would fold a mutated buffer's initial value into the graph.
    settings: dict[str, Any] = {"dynamo": True, "verbose": False, "optimize": False}
    settings |= {"kwargs": named, "dynamic_shapes": dynamic_shapes}
    if isinstance(model, torch.nn.Module):
        converted = convert_module(model, tuple(inputs), settings)
    else:
        converted = torch.onnx.export(model, **settings)
    program = converted.exported_program
    mutated_names = list(find_mutated_tensors(program).values()) if keeps_state else []

    # Through a file, since one ONNX message holds no more than 2 GB.
    with tempfile.TemporaryDirectory() as directory:
        flags = []
        if mutated_names:
            return_mutations(program)
            converted = torch.onnx.export(program, **settings)
            flags = carry_initializers(converted.model.graph, mutated_names, Path(directory))
        converted.optimize()
        path = Path(directory, "model.onnx")
        converted.save(path, external_data=True)
        yield path, flags
