"""Reads the results of `jax.export`."""

from typing import Any

from ingot._errors import InvalidArgumentError
from ingot._stablehlo import parse, print_generic

BYTECODE_MAGIC = b"ML\xefR"
WRAPPED_MAIN = "_wrapped_jax_export_main"


def parse_any_form(program: bytes | str) -> Any:
    from jax.interpreters.mlir import make_ir_context
    from jaxlib.mlir import ir

    if isinstance(program, bytes) and program.startswith(BYTECODE_MAGIC):
        return parse(program)
    return ir.Module.parse(program, make_ir_context())


def generic_form(program: Any, *, locations: bool = True) -> bytes:
    """The text that `ingot-compile` reads, for a `jax.export.Exported` or StableHLO in any form.

    With `locations`, errors and profiles name the lines of Python that each op comes from.
    """
    if isinstance(program, bytes | str):
        return print_generic(parse_any_form(program), locations=locations)
    if len(program.platforms) > 1:
        raise InvalidArgumentError(
            f"the function is exported for {len(program.platforms)} platforms; export it for one"
        )
    module = parse(program.mlir_module_serialized)
    with module.context:
        describe_inputs(module, program)
    return print_generic(module, locations=locations)


def describe_inputs(module: Any, exported: Any) -> None:
    """Gives `main` the arguments that JAX dropped as unused, and names arguments and dimensions."""
    from jax.interpreters.mlir import dtype_to_ir_type
    from jaxlib.mlir import ir

    functions = ir.SymbolTable(module.operation)
    main = functions["main"]
    block = main.regions[0].blocks[0]
    kept = list(block.arguments)
    if len(kept) != len(exported.module_kept_var_idx):
        # The others are tokens, which the compiler refuses by name.
        return
    given = main.attributes["arg_attrs"] if "arg_attrs" in main.attributes else [()] * len(kept)
    # With symbolic shapes, `main` wraps the traced function, which takes the dimensions first.
    traced = functions[WRAPPED_MAIN if WRAPPED_MAIN in functions else "main"]
    places = [value.location for value in traced.regions[0].blocks[0].arguments][-len(kept) :]
    originals = dict(
        zip(exported.module_kept_var_idx, zip(kept, given, places, strict=False), strict=True)
    )

    described = []
    for index, aval in enumerate(exported.in_avals):
        attributes = {}
        if index in originals:
            old, old_attributes, place = originals[index]
            old.replace_all_uses_with(block.add_argument(old.type, place))
            attributes = {entry.name: entry.attr for entry in old_attributes}
            if isinstance(place, ir.NameLoc):
                attributes["ingot.name"] = ir.StringAttr.get(place.name_str)
        else:
            with ir.Location.unknown() as nowhere:
                element = dtype_to_ir_type(aval.dtype)
                block.add_argument(ir.RankedTensorType.get(aval.shape, element), nowhere)
        names = ["" if isinstance(extent, int) else str(extent) for extent in aval.shape]
        attributes["ingot.dims"] = ir.ArrayAttr.get([ir.StringAttr.get(name) for name in names])
        described.append(ir.DictAttr.get(attributes))
    for _ in kept:
        block.erase_argument(0)
    signature = ir.FunctionType.get([value.type for value in block.arguments], main.type.results)
    main.attributes["function_type"] = ir.TypeAttr.get(signature)
    main.attributes["arg_attrs"] = ir.ArrayAttr.get(described)
