"""Configures and builds with the pinned toolchain."""

import re
import subprocess
from pathlib import Path

from devtools.install import AARCH64_PACKAGES, BUILD_PACKAGES, install_packages, install_python
from devtools.workspace import BUILD, CACHE, JOBS, ROOT, VENV, announce, run

OPTIONS = {
    "CMAKE_C_COMPILER": "clang-22",
    "CMAKE_CXX_COMPILER": "clang++-22",
    "CMAKE_C_COMPILER_LAUNCHER": "ccache",
    "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
    "CMAKE_EXE_LINKER_FLAGS": "-fuse-ld=lld-22",
    "CMAKE_SHARED_LINKER_FLAGS": "-fuse-ld=lld-22",
    "CMAKE_BUILD_RPATH_USE_ORIGIN": "ON",
    # For every command: switching it between them would rebuild everything.
    "INGOT_WERROR": "ON",
}

CCACHE = {
    "CCACHE_DIR": str(CACHE / "ccache"),
    # The first two let ccache work with a precompiled header, the rest with a fresh checkout.
    "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_mtime,include_file_ctime",
    "CCACHE_DEPEND": "1",
    "CCACHE_MAXSIZE": "20G",
}


def configure(folder: Path = BUILD, changes: dict[str, str] | None = None) -> None:
    install_packages(BUILD_PACKAGES)
    if not (folder / "build.ninja").exists():
        announce("Configuring")
        options = [f"-D{name}={value}" for name, value in (OPTIONS | (changes or {})).items()]
        run("cmake", "--fresh", "-S", ROOT, "-B", folder, "-G", "Ninja", *options, env=CCACHE)
    elif f"CMAKE_HOME_DIRECTORY:INTERNAL={ROOT}\n" not in (folder / "CMakeCache.txt").read_text():
        raise SystemExit(f"error: {folder} was configured for a checkout elsewhere; remove it")


def build(*targets: str, folder: Path = BUILD, changes: dict[str, str] | None = None) -> None:
    """Builds `targets`, or everything. `changes` are CMake's options for a new `folder`."""
    configure(folder, changes)
    run("ninja", "-C", folder, f"-j{JOBS}", *targets, env=CCACHE)


def enable_python(venv: Path = VENV) -> None:
    """Builds the Python package for `venv`. The tools alone need nothing from PyPI."""
    configure()
    install_python("build", venv=venv)
    python = venv / "bin" / "python"
    stamp = BUILD / "python.configured"
    configuration = f"{python} {python.resolve()}"
    if not stamp.exists() or stamp.read_text() != configuration:
        # FindPython and nanobind cache the last interpreter's headers and extension suffix.
        options = ["-U*Python_*", "-UNB_*", "-Unanobind_*", "-DINGOT_BUILD_PYTHON=ON"]
        run("cmake", "-S", ROOT, "-B", BUILD, *options, f"-DPython_EXECUTABLE={python}", env=CCACHE)
        stamp.write_text(configuration)


def build_everything(venv: Path = VENV) -> None:
    enable_python(venv)
    build()


def build_for_aarch64() -> None:
    install_packages(AARCH64_PACKAGES)
    toolchain = {"CMAKE_TOOLCHAIN_FILE": str(ROOT / "cmake" / "AArch64.cmake")}
    build("ingot-run", folder=BUILD / "aarch64", changes=toolchain)


def header_targets() -> list[str]:
    """What must be built before a source can be parsed: generated and precompiled headers."""
    enable_python()
    build("build.ninja")
    listing = subprocess.check_output(["ninja", "-C", BUILD, "-t", "targets", "all"], text=True)
    return re.findall(r"^(\S+\.(?:h|inc|pch)): (?!phony)", listing, re.MULTILINE)
