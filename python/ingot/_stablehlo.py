"""Turns JAX's StableHLO bytecode into the generic text that the compiler reads.

Only jaxlib has the dialects that the bytecode needs.
"""

from typing import Any


def parse(artifact: bytes) -> Any:
    """The `jaxlib.mlir.ir.Module` in a portable artifact."""
    from jax._src.interpreters import mlir
    from jaxlib import _jax

    with mlir.make_ir_context():
        return _jax.mlir.deserialize_portable_artifact(artifact)


def print_generic(module: Any, *, locations: bool = True) -> bytes:
    text: bytes = module.operation.get_asm(
        binary=True, print_generic_op_form=True, enable_debug_info=locations
    )
    return text
