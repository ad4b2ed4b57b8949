"""The Debian package, the wheel, an install from Git, and the runtime built alone."""

import sys

import pytest

from devtools.workspace import CONSTRAINTS
from harness import ROOT, compile_model
from installed import BUILD, assert_self_contained, build_c_examples, run

pytestmark = pytest.mark.packaging


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    return next(folder.glob("ingot_*.deb"))


def test_deb(deb, encoder, tmp_path):
    depends = {entry.split()[0] for entry in run("dpkg-deb", "-f", deb, "Depends").split(",")}
    assert depends == {"libc6", "libgcc-s1", "libstdc++6"}
    run("dpkg-deb", "--extract", deb, tmp_path / "root")
    prefix = tmp_path / "root/usr"
    assert_self_contained(prefix)
    encoder.check_tools(prefix / "bin", tmp_path)
    encoder.check_example(build_c_examples(prefix, tmp_path) / "compile-and-run", encoder.model)


@pytest.fixture(scope="module", params=["wheel", "git"])
def environment(request, tmp_path_factory):
    """A new virtual environment, with the working tree's wheel or else the last commit."""
    folder = tmp_path_factory.mktemp(request.param)
    run(sys.executable, "-m", "venv", folder / "venv")
    pip = folder / "venv/bin/pip"
    if request.param == "wheel":
        run(pip, "wheel", "--no-deps", "-w", folder, ROOT, PIP_CONSTRAINT=str(CONSTRAINTS))
        requirement = next(folder.glob("ingot_compiler-*.whl"))
    else:
        requirement = f"git+{ROOT.as_uri()}"
    run(pip, "install", requirement, PIP_CONSTRAINT=str(CONSTRAINTS))
    return folder / "venv"


def test_pip(environment, encoder, tmp_path):
    package = next(environment.glob("lib/*/site-packages/ingot"))
    assert_self_contained(package)
    assert all((package / name).exists() for name in ("py.typed", "_runtime.pyi", "_compiler.pyi"))
    encoder.check_tools(environment / "bin", tmp_path)
    example = ROOT / "examples/python/encode.py"
    encoder.check_example(environment / "bin/python", example, encoder.model)


def test_jax_finds_the_plugin(environment, tmp_path):
    run(environment / "bin/pip", "install", "jax", PIP_CONSTRAINT=str(CONSTRAINTS))
    program = "import jax; a = jax.numpy.arange(3); print(jax.default_backend(), a + a)"
    command = [environment / "bin/python", "-c", program]
    assert run(*command, JAX_PLATFORMS="ingot", INGOT_JAX_CACHE=str(tmp_path)) == "ingot [0 2 4]\n"
    assert run(*command, JAX_PLATFORMS="") == "cpu [0 2 4]\n"


@pytest.fixture(scope="module")
def runtime_alone(tmp_path_factory):
    """Built with the system's default compiler, and with LLVM's packages out of CMake's reach."""
    folder = tmp_path_factory.mktemp("runtime")
    flags = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("LLVM", "MLIR", "LLD")]
    flags += ["-GNinja", "-DINGOT_BUILD_COMPILER=OFF", "-DINGOT_BUILD_TESTS=OFF"]
    run("cmake", "-S", ROOT, "-B", folder / "build", *flags)
    run("cmake", "--build", folder / "build")
    run("cmake", "--install", folder / "build", "--prefix", folder / "prefix")
    return folder / "prefix"


def test_runtime_alone(runtime_alone, encoder, tmp_path):
    assert_self_contained(runtime_alone)
    assert list(runtime_alone.rglob("*compile*")) == []
    deploy = build_c_examples(runtime_alone, tmp_path) / "deploy"
    encoder.check_example(deploy, compile_model(encoder.model, tmp_path))
