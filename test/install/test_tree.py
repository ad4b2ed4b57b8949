"""What `cmake --install` leaves, used after it has been moved."""

import shlex
import sys

import pytest

from harness import ROOT, call
from installed import BUILD, assert_self_contained, build_c_examples, needed_libraries, run

EXAMPLES = ROOT / "examples" / "c"


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tree")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libraries(tree):
    return next(tree.rglob("libingot-runtime.so")).parent


@pytest.fixture(scope="module")
def examples(tree, tmp_path_factory):
    return build_c_examples(tree, tmp_path_factory.mktemp("cmake"))


def test_needs_only_the_c_and_cpp_runtimes(tree):
    assert_self_contained(tree)


@pytest.mark.parametrize("part", ["compiler", "runtime"])
def test_exports_only_the_c_api(libraries, part):
    symbols = run("nm", "-D", "--defined-only", "-j", libraries / f"libingot-{part}.so").split()
    assert f"ingot_{part}_version" in symbols
    assert [symbol for symbol in symbols if not symbol.startswith("ingot_")] == []


def test_the_runtime_is_small(libraries, tmp_path):
    run("strip", libraries / "libingot-runtime.so", "-o", tmp_path / "stripped.so")
    assert (tmp_path / "stripped.so").stat().st_size < 1_500_000


def test_every_back_end_is_linked_in(tree, tmp_path):
    listing = call("ingot-compile", "--list-targets").stdout.splitlines()
    of_each_family = {line.split()[1]: line.split()[0] for line in listing}
    flags = [ROOT / "examples/digits/digits.onnx", "--target=" + ",".join(of_each_family.values())]
    run(tree / "bin/ingot-compile", *flags, "-o", tmp_path / "installed")
    call("ingot-compile", *flags, "-o", tmp_path / "built")
    assert (tmp_path / "installed").read_bytes() == (tmp_path / "built").read_bytes()


def test_find_package(tree, examples, encoder, tmp_path):
    encoder.check_example(examples / "compile-and-run", encoder.model)
    encoder.check_example(examples / "deploy", encoder.check_tools(tree / "bin", tmp_path))
    assert not any("ingot" in library for library in needed_libraries(examples / "deploy"))


@pytest.mark.skipif(not (BUILD / "python/ingot").exists(), reason="the package was not built")
def test_the_python_example(encoder):
    example = ROOT / "examples/python/encode.py"
    encoder.check_example(sys.executable, example, encoder.model, PYTHONPATH=str(BUILD / "python"))


def test_pkg_config(tree, libraries, encoder, tmp_path):
    def build(name, *query, link=()):
        found = run("pkg-config", "--cflags", "--libs", *query, PKG_CONFIG_PATH=search)
        sources = EXAMPLES / f"{name}.c", EXAMPLES / "encode.c"
        run("cc", "-std=c99", *sources, *link, *shlex.split(found), "-o", tmp_path / name)
        return tmp_path / name

    search = str(libraries / "pkgconfig")
    shared = build("compile-and-run", "ingot-compiler", "ingot-runtime")
    encoder.check_example(shared, encoder.model, LD_LIBRARY_PATH=str(libraries))
    static = build("deploy", "--static", "ingot-runtime", link=["-static"])
    encoder.check_example(static, encoder.check_tools(tree / "bin", tmp_path))
