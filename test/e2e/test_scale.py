"""What compiling costs as a model grows. Time is the compiler's own CPU time."""

import functools
import os
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from graphs import Graph
from harness import TOOLS, assert_all_close, assert_close, run_module, write_model

pytestmark = pytest.mark.scale


def measure(model, folder, *flags):
    """Compiles with the usual 8 MiB of stack, and gives the module and the resources used."""
    module = folder / "model.ingot"
    command = [TOOLS / "ingot-compile", write_model(model, folder), "-o", module, *flags]
    process = subprocess.Popen(["prlimit", f"--stack={8 << 20}", *command], env={})
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    return module, usage


def elementwise(g, x, step):
    return g("Add", x, np.float32(step % 7 / 8)) if step % 2 else g("Tanh", x)


def views(g, x, step):
    if step % 2:
        return g("Transpose", x, perm=[1, 0])
    return g("Reshape", x, [8, -1])


def residual(g, x, step):
    """Each value is used twice, which doubles the paths through the graph."""
    return g("Sub", g("Sin", x), g("Mul", x, np.float32(0.25)))


def attention(g, x, step):
    def project(y):
        return g("MatMul", y, g.random(8, 8) / 4)

    normal = g("LayerNormalization", x, np.ones(8, np.float32))
    weights = g("Softmax", g("MatMul", project(normal), g("Transpose", project(normal))))
    mixed = g("Reshape", g("MatMul", weights, project(normal)), g("Shape", x))
    return g("Add", normal, mixed)


def chain(link, nodes):
    g = Graph()
    x = g.input(g.random(5, 8), "rows")
    while len(g.nodes) < nodes:
        x = link(g, x, len(g.nodes))
    return g


def fan(nodes):
    g = Graph()
    x = g.input(g.random(5, 8), "rows")
    g("Concat", *(g("Add", x, g.random(8)) for _ in range(nodes)), axis=0)
    return g


def assert_nearly_linear(build, nodes, folder, target):
    def seconds(count):
        _, usage = measure(build(count).model(), folder, f"--target={target}")
        return usage.ru_utime + usage.ru_stime

    small, large = seconds(nodes), seconds(10 * nodes)
    print(f"{small:.2f} s, then {large:.2f} s")
    assert large <= 12 * small


@pytest.mark.parametrize("target", ["host", "gfx942"])
@pytest.mark.parametrize("link", [elementwise, views, residual, attention])
def test_a_chain_ten_times_as_long(link, target, tmp_path):
    assert_nearly_linear(functools.partial(chain, link), 1_000, tmp_path, target)


def test_a_concatenation_ten_times_as_wide(tmp_path):
    assert_nearly_linear(fan, 200, tmp_path, "host")


@pytest.mark.parametrize("link", [elementwise, views])
def test_a_chain_of_100_000_nodes(link, tmp_path):
    g = chain(link, 100_000)
    module, usage = measure(g.model(), tmp_path)
    print(f"{usage.ru_utime + usage.ru_stime:.1f} s")
    expected = ReferenceEvaluator(g.model()).run(None, {"x0": g.arrays[0]})
    assert_all_close(run_module(module, g.arrays), expected)


@pytest.fixture(scope="module")
def large_model(tmp_path_factory):
    """3 GiB of distinct matrices in an external file, an input, and the result."""
    width, layers = 4096, 48
    folder = tmp_path_factory.mktemp("large")
    g = Graph()
    expected = g.random(2, width)
    x = g.input(expected, "rows")
    weight = g.random(width, width) / 64
    with open(folder / "weights.bin", "wb") as file:
        for _ in range(layers):
            weight = np.roll(weight, 1, axis=0)
            x = g("MatMul", x, np.float32(0))
            tensor = g.initializers[-1]
            tensor.dims[:] = weight.shape
            onnx.external_data_helper.set_external_data(
                tensor, "weights.bin", file.tell(), weight.nbytes
            )
            tensor.ClearField("raw_data")
            weight.tofile(file)
            expected = expected @ weight
    yield write_model(g.model(), folder), g.arrays, expected
    shutil.rmtree(folder)


@pytest.mark.parametrize("target", ["host", "gfx942,host"])
def test_peak_memory_is_under_one_and_a_half_times_the_weights(large_model, target):
    model, inputs, expected = large_model
    weights = model.with_name("weights.bin").stat().st_size
    module, usage = measure(model, model.parent, f"--target={target}")
    print(f"{usage.ru_maxrss * 1024 / weights:.2f} times {weights} bytes")
    assert weights > 3e9 and usage.ru_maxrss * 1024 < 1.5 * weights
    assert_close(run_module(module, inputs, "--device=local-task")[0], expected)
