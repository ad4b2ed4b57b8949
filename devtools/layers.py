"""Checks that each part of the source includes only the parts below it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from devtools.tidy import included_names
from devtools.workspace import ROOT

SHARED = ["runtime/format/"]
DIALECTS = ["dialects/", "llvm/", "mlir/", *SHARED]
PASSES = ["passes/", *DIALECTS]
TARGET = ["target/", "runtime/base/", *PASSES]
# The error type and the file formats. All else in the runtime is reached through its C API.
BORROWED = ["runtime/base/", "runtime/formats/"]

# What the files under each folder may include. The first folder that matches counts.
MAY_INCLUDE = {
    "runtime/format/": SHARED,
    "runtime/base/": ["runtime/base/", *SHARED],
    "runtime/formats/": [*BORROWED, *SHARED],
    "runtime/": ["runtime/", "ingot/runtime.h"],
    "dialects/": DIALECTS,
    "passes/": PASSES,
    "target/": TARGET,
    "compiler/": ["compiler/", "ingot/compiler.h", *BORROWED, *TARGET],
    "tools/ingot-opt/": ["compiler/", *TARGET],
    "tools/": ["tools/", "ingot/", *BORROWED],
    "python/": ["python/", "ingot/"],
    "examples/": ["ingot/"],
}
RULED = (*MAY_INCLUDE, "benchmarks/", "ingot/", "llvm/", "mlir/", "test/")


def find_breaches(path: str, names: Sequence[str]) -> Iterator[str]:
    """`path` is relative to the checkout, and `names` are what it includes."""
    allowed = next((rule for folder, rule in MAY_INCLUDE.items() if path.startswith(folder)), None)
    for name in names if allowed else []:
        if name.startswith((*RULED, "..")) and not name.startswith(tuple(allowed or [])):
            yield f"{path}: may not include {name}; see docs/architecture.md"


def check_layers(files: Sequence[Path]) -> bool:
    breaches = [
        breach
        for file in files
        for breach in find_breaches(str(file.relative_to(ROOT)), included_names(file))
    ]
    print(*breaches, sep="\n", end="\n" * bool(breaches))
    return not breaches
