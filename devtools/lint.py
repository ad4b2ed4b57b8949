"""Checks formatting, lints and types."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from devtools.install import LINT_PACKAGES, install_packages, install_python
from devtools.layers import check_layers
from devtools.tidy import run_clang_tidy
from devtools.workspace import ROOT, VENV, announce, succeeds


def walk(path: Path) -> Iterator[Path]:
    """The files at or under `path`, apart from hidden ones and build folders."""
    if path.is_file():
        yield path
        return
    for child in sorted(path.iterdir()):
        is_build = child.parent == ROOT and child.name.partition("-")[0] == "build"
        if child.exists() and not is_build and not child.name.startswith("."):
            yield from walk(child)


def lint_python(files: Sequence[Path]) -> dict[str, bool]:
    install_python("test", "lint")
    tools = VENV / "bin"
    announce("ruff and mypy")
    return {
        "ruff check": succeeds(tools / "ruff", "check", "--quiet", *files),
        "ruff format": succeeds(tools / "ruff", "format", "--quiet", "--diff", *files),
        # Always on the whole project, since a change can break a file that imports it.
        "mypy": succeeds(tools / "mypy", "--no-error-summary"),
    }


def lint_cpp(files: Sequence[Path]) -> dict[str, bool]:
    install_packages(LINT_PACKAGES)
    announce("clang-format")
    formatted = succeeds("clang-format-22", "--dry-run", "--Werror", *files)
    return {"clang-format": formatted, "clang-tidy": run_clang_tidy(files)}


def run_linters(paths: Sequence[Path]) -> bool:
    """Lints the files and folders in `paths`, or everything."""
    paths = [path.resolve() for path in paths] or [ROOT]
    for path in paths:
        if not (path.exists() and path.is_relative_to(ROOT)):
            raise SystemExit(f"error: {path} is not a file or folder of this checkout")
    files = [file for path in paths for file in walk(path)]

    verdicts: dict[str, bool] = {}
    if python := [file for file in files if file.suffix in (".py", ".pyi")]:
        verdicts |= lint_python(python)
    if cpp := [file for file in files if file.suffix in (".c", ".cpp", ".h")]:
        verdicts |= lint_cpp(cpp)
    if including := [file for file in files if file.suffix in (".c", ".cpp", ".h", ".td")]:
        verdicts["layers"] = check_layers(including)
    failed = [linter for linter, passed in verdicts.items() if not passed]
    print(f"lint failed: {', '.join(failed)}" if failed else "lint passed")
    return not failed
