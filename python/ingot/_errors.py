"""The exceptions, and how the error codes of the C APIs map to them."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "remark", "note"]
# In the order of ingot_compiler_severity_t.
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "remark", "note")


@dataclass(frozen=True)
class Diagnostic:
    """A message of the compiler. Parts of the location that are unknown are "" or 0."""

    severity: Severity
    text: str
    message: str
    node: str
    file: str
    line: int
    column: int


class Error(Exception):
    """The base of Ingot's exceptions."""


class InvalidArgumentError(Error, ValueError):
    """An option, a device's name or an input was refused."""


class CompileError(Error):
    """The model was not compiled."""

    diagnostics: tuple[Diagnostic, ...] = ()


class InvalidModuleError(Error):
    """The file is foreign, truncated, corrupt, or of a newer format."""


class DeviceError(Error):
    """The machine lacks a device that can run the module, or a device failed."""


class CompileWarning(UserWarning):
    """A warning of the compiler."""


# By ingot_compiler_code_t and by ingot_status_code_t.
COMPILER_ERRORS: dict[int, type[Exception]] = {
    1: InvalidArgumentError,
    2: CompileError,
    4: MemoryError,
}
RUNTIME_ERRORS: dict[int, type[Exception]] = {
    1: InvalidArgumentError,
    2: InvalidArgumentError,
    3: InvalidModuleError,
    4: DeviceError,
    5: MemoryError,
    6: TimeoutError,
    7: DeviceError,
    8: OSError,
}


def from_compiler(code: int, message: str) -> Exception:
    return COMPILER_ERRORS.get(code, Error)(message.removeprefix("error: "))


def from_runtime(code: int, message: str) -> Exception:
    return RUNTIME_ERRORS.get(code, Error)(message)


@contextmanager
def translate_file_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    """Raises the OSError that `open(path)` would, such as PermissionError, for a runtime error."""
    try:
        yield
    except (InvalidArgumentError, OSError) as error:
        # The runtime's message for a failed system call ends with strerror(errno).
        for number in errno.errorcode:
            if str(error).endswith(f": {os.strerror(number)}"):
                raise OSError(number, os.strerror(number), os.fspath(path)) from None
        raise
