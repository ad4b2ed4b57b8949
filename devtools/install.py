"""Installs Debian packages and the virtual environment, when they are missing."""

import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path

from devtools.workspace import CACHE, CONSTRAINTS, OLDEST_VENV, ROOT, VENV, announce, run, succeeds

OLDEST_PYTHON = (3, 11)
# The latest JAX and NumPy need this version. constraints.txt pins earlier ones for OLDEST_PYTHON.
LATEST_PINS_PYTHON = (3, 12)

BUILD_PACKAGES = (
    "ccache",
    "clang-22",
    "cmake",
    "dpkg-dev",
    "file",
    "flatbuffers-compiler",
    "libcli11-dev",
    "libflatbuffers-dev",
    "libgtest-dev",
    "liblld-22-dev",
    "libmlir-22-dev",
    "libopenmpi-dev",
    "libprotozero-dev",
    "libxxhash-dev",
    "libzstd-dev",
    "lld-22",
    "llvm-22-dev",
    "llvm-22-tools",
    "mlir-22-tools",
    "ninja-build",
    "nlohmann-json3-dev",
    "openmpi-bin",
    "python3-dev",
    "rocm-device-libs",
    "zlib1g-dev",
)
LINT_PACKAGES = ("clang-format-22", "clang-tidy-22", "libclang-22-dev")
# The sanitizers' libraries, and what .ci/run mirrors the checkout with.
EXTRA_PACKAGES = ("libclang-rt-22-dev", "rsync")
# What the runtime is cross-compiled against, and what runs it.
AARCH64_PACKAGES = ("libstdc++-12-dev-arm64-cross", "qemu-user")
VENV_PACKAGES = ("ca-certificates", "python3-venv")
# What the tests examine an installation with, build against it with, and measure memory with.
TEST_PACKAGES = ("binutils", "g++", "git", "pkgconf", "time")


def missing_packages(packages: Sequence[str]) -> list[str]:
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *packages]
    states = subprocess.run(query, capture_output=True, text=True, check=False).stdout.splitlines()
    return [package for package in packages if f"{package} installed" not in states]


def advice(packages: Sequence[str]) -> str:
    return (
        f"These Debian 12 packages, or their equivalents, are needed:\n  {' '.join(packages)}\n"
        "With them in place, plain CMake works too:\n"
        "  cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH=/path/to/llvm-22\n"
        "  cmake --build build"
    )


def install_packages(packages: Sequence[str]) -> None:
    if not shutil.which("apt-get"):
        # With no package list to ask, the compiler stands for the rest; CMake names what it lacks.
        if shutil.which("clang++-22"):
            return
        raise SystemExit(f"error: ./dev can install packages only with apt.\n{advice(packages)}")
    if not (missing := missing_packages(packages)):
        return

    announce(f"Installing {' '.join(missing)}")
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if sudo and not shutil.which("sudo"):
        raise SystemExit(f"error: installing packages takes root or sudo.\n{advice(missing)}")
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q"]
    # An unrelated source that is unreachable fails the update, and need not fail the install.
    succeeds(*apt, "update")
    if not succeeds(*apt, "install", "-y", "--no-install-recommends", *missing):
        raise SystemExit(f"error: apt-get could not install everything.\n{advice(missing)}")


def find_interpreter(version: tuple[int, int]) -> Path | None:
    """Returns a Python of `version`: the running one, or one that micromamba installs."""
    if sys.version_info[:2] == version:
        return Path(sys.executable)
    name = "{}.{}".format(*version)
    prefix = CACHE / f"python-{name}"
    interpreter = prefix / "bin" / "python"
    if not interpreter.exists() and shutil.which("micromamba"):
        announce(f"Installing Python {name}")
        run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", f"python={name}")
    return interpreter if interpreter.exists() else None


def select_interpreter(venv: Path) -> Path:
    """Returns the Python that the virtual environment `venv` is created from."""
    if venv == OLDEST_VENV:
        if interpreter := find_interpreter(OLDEST_PYTHON):
            return interpreter
        raise SystemExit("error: --oldest-python needs micromamba, or python3 to be Python 3.11")
    return find_interpreter(max(LATEST_PINS_PYTHON, sys.version_info[:2])) or Path(sys.executable)


def install_python(*groups: str, venv: Path = VENV) -> None:
    """Installs dependency groups of pyproject.toml, at the versions in constraints.txt."""
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]
    interpreter = select_interpreter(venv)
    python = venv / "bin" / "python"
    if python.resolve() != interpreter.resolve() or not (venv / "bin" / "pip").exists():
        install_packages(VENV_PACKAGES)
        announce(f"Creating {venv}")
        run(interpreter, "-m", "venv", "--clear", venv)

    for group in groups:
        digest = hashlib.sha256(repr(declared[group]).encode() + CONSTRAINTS.read_bytes())
        stamp = venv / f"{group}.installed"
        if not stamp.exists() or stamp.read_text() != digest.hexdigest():
            announce(f"Installing {' '.join(declared[group])}")
            run(python, "-m", "pip", "install", "--quiet", "-c", CONSTRAINTS, *declared[group])
            stamp.write_text(digest.hexdigest())
