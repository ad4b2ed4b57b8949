from typing import TypeAlias

import numpy as np

# Severity, text, message, node, file, line and column. A compile appends its own to the list.
_Diagnostics: TypeAlias = list[tuple[int, str, str, str, str, int, int]]

def compile_file(path: bytes, options: list[bytes], diagnostics: _Diagnostics, /) -> np.ndarray: ...
def compile_memory(
    model: bytes, data_folder: bytes | None, options: list[bytes], diagnostics: _Diagnostics, /
) -> np.ndarray: ...
def targets() -> list[tuple[str, str, str]]: ...
