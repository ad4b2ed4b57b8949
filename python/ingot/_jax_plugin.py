"""Registers the PJRT plugin with JAX, and gives it its settings and a reader of JAX's bytecode."""

import ctypes
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path

import jax
from jax._src import xla_bridge
from jax._src.interpreters import mlir

from ingot import _stablehlo

LIBRARY = Path(__file__).parent / "lib" / "libingot-pjrt.so"
DEFAULT_CACHE_MIB = 512

# tools/ingot-pjrt/Program.h declares these two.
PutField = ctypes.CFUNCTYPE(
    None, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_size_t
)
Reader = ctypes.CFUNCTYPE(
    None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_bool, PutField, ctypes.c_void_p
)


def describe(bytecode: bytes, locations: bool) -> dict[bytes, bytes]:
    module = _stablehlo.parse(bytecode)
    main = mlir.ir.SymbolTable(module.operation)["main"]
    for result in main.attributes.get("res_attrs", []):
        kind = result["mhlo.memory_kind"].value if "mhlo.memory_kind" in result else "device"
        if kind != "device":
            return {b"error": f"a result cannot be in {kind} memory; use jax.device_put".encode()}
    types = [str(getattr(result, "element_type", result)) for result in main.type.results]
    attributes = module.operation.attributes
    return {
        b"text": _stablehlo.print_generic(module, locations=locations),
        b"name": attributes["sym_name"].value_bytes if "sym_name" in attributes else b"main",
        b"results": " ".join(types).encode(),
    }


def read_program(
    code: int, size: int, locations: bool, put: Callable[[int, bytes, bytes, int], None], sink: int
) -> None:
    try:
        fields = describe(ctypes.string_at(code, size), locations)
    except BaseException as error:
        # No exception can pass through C, not even an interrupt.
        fields = {b"error": f"cannot decode the program: {error!r}".encode()}
    for name, value in fields.items():
        put(sink, name, value, len(value))


# The plugin holds its address for as long as the process lives.
READER = Reader(read_program)


def count_cpu_devices() -> int:
    """As many as the program would have had on JAX's own CPU back end."""
    if jax.config.jax_num_cpu_devices > 0:
        return int(jax.config.jax_num_cpu_devices)
    flags = os.environ.get("XLA_FLAGS", "")
    counts = re.findall(r"--xla_force_host_platform_device_count=(\d+)", flags)
    return max(int(counts[-1]), 1) if counts else 1


def find_cache() -> str:
    if (folder := os.environ.get("INGOT_JAX_CACHE")) is not None:
        return folder and os.path.abspath(os.path.expanduser(folder))
    root = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(root, "ingot", "jax") if os.path.isabs(root) else ""


def gather_options() -> dict[str, str | int]:
    limit = os.environ.get("INGOT_JAX_CACHE_MIB", str(DEFAULT_CACHE_MIB))
    if not re.fullmatch("[0-9]{1,9}", limit):
        raise ValueError(f"INGOT_JAX_CACHE_MIB is {limit!r}, but must be a number of MiB")
    return {
        "devices": os.environ.get("INGOT_JAX_DEVICES", ""),
        "cpu_devices": count_cpu_devices(),
        "flags": "\n".join(shlex.split(os.environ.get("INGOT_JAX_FLAGS", ""))),
        "cache": find_cache(),
        "cache_bytes": int(limit) << 20,
        "reader": ctypes.cast(READER, ctypes.c_void_p).value or 0,
    }


def register() -> None:
    xla_bridge.register_plugin("ingot", library_path=str(LIBRARY), options=gather_options)
    # JAX drops donation for a platform that is not on this list, and has no call to add one.
    getattr(mlir, "_platforms_with_donation", []).append("ingot")
