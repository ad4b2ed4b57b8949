"""Compiles for GPUs with altered limits, which brings out schedules that small models miss."""

import json
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness import Model, call, write_model

AMD = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"]


def compile_with_limits(model: Model, folder: Path, target: str, limits: Mapping[str, int]) -> Path:
    """Compiles for a chip that is like `target` but for some properties."""
    flags = [f"--target={target}", "--target-option=embed-bitcode=true", "--compile-to=input"]
    text = call("ingot-compile", write_model(model, folder), "-o", "-", *flags).stdout
    for name, value in limits.items():
        text, count = re.subn(rf"\b{name} = \d+", f"{name} = {value}", text)
        assert count == 1
    module = folder / "limited.ingot"
    call("ingot-compile", write_model(text, folder), "--compile-from=input", "-o", module)
    return module


def list_kernels(module: Path) -> Any:
    return json.loads(call("ingot-inspect", module, "--json").stdout)["kernels"]


def extract_code(model: Model, target: str, folder: Path) -> Path:
    module = compile_with_limits(model, folder, target, {})
    call("ingot-inspect", module, f"--extract={folder / 'code'}")
    (code,) = (folder / "code").iterdir()
    return code


def disassemble(code: Path) -> list[str]:
    """The instructions of each kernel in an AMD code object."""
    command = ["llvm-objdump-22", "--disassemble", str(code)]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return re.split(r"^[0-9a-f]+ <\w+>:$", listing, flags=re.MULTILINE)[1:]
