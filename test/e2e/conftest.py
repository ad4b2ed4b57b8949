import functools

import pytest

from harness import PROGRAMS, assert_all_close, compile_model, run_module


@pytest.fixture(scope="module")
def compile_once(request, tmp_path_factory):
    """Compiles a program for a target: by default, the PROGRAM of the test's file."""

    @functools.cache
    def compile_program(target, name=""):
        program = PROGRAMS / f"{name}.mlir" if name else request.module.PROGRAM
        return compile_model(program, tmp_path_factory.mktemp(program.stem), target=target)

    return compile_program


@pytest.fixture
def check(compile_once, target):
    """Calls `[PROGRAM.]FUNCTION`, and compares its results."""

    def run(path, inputs, *expected):
        program, _, function = path.rpartition(".")
        module = compile_once(target, program)
        got = run_module(module, inputs, f"--function={function}", outputs=len(expected))
        assert_all_close(got, expected)

    return run
