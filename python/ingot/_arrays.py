"""Element types, and the inputs that the extension cannot read as they are."""

from typing import Any

import numpy as np

from ingot._errors import InvalidArgumentError

# NumPy's names, in the order of ingot_element_type_t.
ELEMENT_TYPES = (
    "bool",
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float16", "bfloat16", "float32", "float64"),
)


def dtype_of(element_type: int) -> np.dtype[Any]:
    if ELEMENT_TYPES[element_type] == "bfloat16":
        # Few models need it, and it is slow to import.
        import ml_dtypes

        dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return dtype
    return np.dtype(ELEMENT_TYPES[element_type])


def to_array(value: Any, wanted: np.dtype[Any]) -> np.ndarray:
    """Python's numbers and lists take the type that is wanted. All else keeps its own."""
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    found = np.asarray(value)
    if isinstance(value, np.generic) or not isinstance(value, int | float | list | tuple):
        return found
    kinds = {"b": "b", "i": "biu", "u": "biu"}.get(wanted.kind, "biuf")
    return np.array(value, wanted) if found.size == 0 or found.dtype.kind in kinds else found


def adapt(value: object, name: str | int, element_type: int) -> tuple[np.ndarray, int]:
    """Gives the bits of `value` in a dense array, and the element type to read them as."""
    wanted = dtype_of(element_type)
    try:
        array = to_array(value, wanted)
    except (BufferError, OverflowError, RuntimeError, TypeError, ValueError) as error:
        raise InvalidArgumentError(f"cannot read input {name!r} as {wanted}: {error}") from error
    if array.dtype.name not in ELEMENT_TYPES:
        raise InvalidArgumentError(
            f"input {name!r} ({type(value).__name__}) has element type {array.dtype}, "
            f"but must be an array of {wanted}"
        )
    dense = np.array(array, array.dtype.newbyteorder("="), order="C")
    return dense.view(f"u{dense.itemsize}"), ELEMENT_TYPES.index(array.dtype.name)
