"""Uses an installation of Ingot from outside the checkout, as an application's author would."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np

from harness import ROOT, TOOLS, Argument, assert_close, input_flags
from reference import run_reference

BUILD = TOOLS.parent
TOKENS = [101, 7592, 2088, 102]
SYSTEM_LIBRARIES = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+))\.so\.\d+")


def run(*command: Argument, cwd: Path = Path("/"), **env: str) -> str:
    """Gives the output of a command that must succeed with no search path but those in `env`."""
    inherited = {k: v for k, v in os.environ.items() if k not in ("LD_LIBRARY_PATH", "PYTHONPATH")}
    done = subprocess.run(
        command, cwd=cwd, env=inherited | env, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise AssertionError(
            f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
        )
    return done.stdout


def needed_libraries(binary: Path) -> list[str]:
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", binary))


def assert_self_contained(tree: Path) -> None:
    """Fails if a file names the checkout, or needs more than the C and C++ runtimes and `tree`."""
    files = [path for path in tree.rglob("*") if path.is_file()]
    for path in files:
        if path.suffix in (".cmake", ".pc"):
            assert str(ROOT) not in path.read_text(), path
        with path.open("rb") as file:
            if file.read(4) != b"\x7fELF":
                continue
        for folders in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", run("readelf", "--dynamic", path)):
            assert all(folder.startswith("$ORIGIN") for folder in folders.split(":")), path
        for library in needed_libraries(path):
            is_own = any(other.name == library for other in files)
            assert is_own or SYSTEM_LIBRARIES.fullmatch(library), f"{path} needs {library}"


def build_c_examples(prefix: Path, folder: Path) -> Path:
    """Builds a copy of examples/c with find_package, and returns where the programs are."""
    source = shutil.copytree(ROOT / "examples" / "c", folder / "examples")
    flags = "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror -pedantic-errors"
    run(
        "cmake",
        "-S",
        source,
        "-B",
        source / "build",
        "-GNinja",
        flags,
        CMAKE_PREFIX_PATH=str(prefix),
    )
    run("cmake", "--build", source / "build")
    return source / "build"


class Encoder:
    """A text encoder, with ONNX Runtime's vectors for TOKENS."""

    def __init__(self, model: Path) -> None:
        ids = np.array([TOKENS])
        self.model = model
        self.inputs = [ids, np.ones_like(ids), np.zeros_like(ids)]
        self.expected = run_reference(model, self.inputs)

    def check_example(self, *command: Argument, **env: str) -> None:
        lines = run(*command, *map(str, TOKENS), cwd=Path("/"), **env).splitlines()
        assert_close(np.loadtxt(lines, np.float32), self.expected[0][0])

    def check_tools(self, tools: Path, folder: Path) -> Path:
        """Compiles and runs with the programs in `tools`, and returns the module."""
        module = folder / "encoder.ingot"
        run(tools / "ingot-compile", self.model, "-o", module)
        outputs = [folder / f"output_{index}.npy" for index in range(len(self.expected))]
        flags = [*input_flags(self.inputs, folder), *(f"--output=@{path}" for path in outputs)]
        run(tools / "ingot-run", module, *flags)
        assert_close(np.load(outputs[0]), self.expected[0])
        assert "input_ids" in run(tools / "ingot-inspect", module)
        return module
