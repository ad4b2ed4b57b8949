"""Ingot as one part of a process that lives long, has many threads, and holds other frameworks."""

import ctypes
import gc
import mmap
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import pytest

import ingot
from harness import ROOT, STAND_IN, assert_close, call
from reference import run_reference
from tiny import dense_inputs, dense_layer

DIGITS = ROOT / "examples/digits/digits.onnx"
POPULATED_PRIVATE = mmap.MAP_PRIVATE | mmap.MAP_POPULATE
TARGETS = ["host", "vmvx", "x86-64", "x86-64-v3", "x86-64-v4", "gfx942", "gfx1100", "gfx90a,host"]


def test_eight_threads_get_the_bytes_of_the_command_line(tmp_path):
    together = threading.Barrier(len(TARGETS))

    def compile_for(target):
        together.wait()
        return bytes(ingot.compile(DIGITS, target=target))

    with ThreadPoolExecutor(len(TARGETS)) as pool:
        modules = list(pool.map(compile_for, TARGETS))
    for target, module in zip(TARGETS, modules, strict=True):
        call("ingot-compile", DIGITS, f"--target={target}", "-o", tmp_path / "module")
        assert module == (tmp_path / "module").read_bytes(), target


def test_a_module_runs_on_a_gpu(tmp_path):
    onnx.save(dense_layer(), tmp_path / "model.onnx")
    inputs = dense_inputs(3)
    np.savez(tmp_path / "inputs.npz", *inputs)
    # A process opens HIP once, so the stand-in gets a process of its own.
    program = """
import ingot, numpy
flag = "--target-option=embed-bitcode=true"
module = ingot.compile("model.onnx", target="gfx942", options=[flag])
inputs = list(numpy.load("inputs.npz").values())
numpy.save("output.npy", module(*inputs))
placed = module.main.place(*inputs)
[kept] = module.main.run_on_device(*placed)
assert {array.device for array in (*placed, kept)} == {"hip://0"}
numpy.save("kept.npy", kept.numpy())
"""
    env = os.environ | STAND_IN | {"PYTHONPATH": str(Path(ingot.__file__).parents[1])}
    subprocess.run([sys.executable, "-c", program], env=env, cwd=tmp_path, check=True)
    for name in ("output.npy", "kept.npy"):
        assert_close(np.load(tmp_path / name), run_reference(dense_layer(), inputs)[0])


def test_results_can_stay_on_the_device_as_the_next_inputs():
    source = """func.func @main(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
      %y = arith.addf %x, %x : tensor<?xf32>
      return %y, %x : tensor<?xf32>, tensor<?xf32>
    }"""
    double = ingot.compile(source.encode()).main
    start = np.arange(3, dtype=np.float32)
    value, same = double.run_on_device(start)
    start[:] = -1
    for _ in range(3):
        value, _ = double.run_on_device(value)
    assert (value.shape, value.dtype, value.device) == ((3,), np.float32, None)
    assert double(value)[0].tolist() == [0, 32, 64]
    assert same.numpy().tolist() == [0, 1, 2]


class HeapInfo(ctypes.Structure):
    """glibc's struct mallinfo2."""

    names = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = tuple((name, ctypes.c_size_t) for name in names.split())


def measure_memory():
    """Returns the bytes that malloc has handed out, and the resident bytes that no file backs.

    Free heap pages and file pages are not leaks, and their number depends on thread scheduling and
    on the page cache, so neither is counted.
    """
    gc.collect()
    libc = ctypes.CDLL(None)
    libc.malloc_trim(0)
    libc.mallinfo2.restype = HeapInfo
    heap = libc.mallinfo2()
    status = Path("/proc/self/status").read_text()
    kilobytes = re.findall(r"^Rss(?:Anon|Shmem):\s*(\d+)", status, re.MULTILINE)
    return heap.uordblks + heap.hblkhd, 1024 * sum(map(int, kilobytes))


def assert_memory_is_flat(step, count):
    window_count = 5
    for index in range(count // 10):
        step(index)
    samples = [measure_memory()]
    for _ in range(window_count):
        for index in range(count // window_count):
            step(index)
        samples.append(measure_memory())
    heap, resident = np.diff(samples, axis=0).T
    print(f"growth in each of {window_count} windows: heap {heap}, resident {resident}")
    # What malloc keeps in its per-thread caches counts as handed out.
    assert heap.sum() < 100_000
    # A leak grows in every window; a new thread's stack or malloc arena appears in only one.
    assert np.median(resident) * window_count < 4_000_000


@pytest.mark.parametrize(
    "allocate", [lambda: bytearray(1000), lambda: mmap.mmap(-1, 50_000, POPULATED_PRIVATE)]
)
def test_the_memory_check_detects_a_leak(allocate):
    leaked = []
    with pytest.raises(AssertionError):
        assert_memory_is_flat(lambda _: leaked.append(allocate()), 200)


def test_memory_is_flat_over_sessions():
    model, inputs = dense_layer().SerializeToString(), dense_inputs()

    def session(index):
        with suppress(ingot.CompileError):
            ingot.compile(model[:-20])
        if index % 10 == 0:
            ingot.compile(model, target="gfx942")
        else:
            ingot.compile(model, target="host" if index % 2 else "vmvx")(*inputs)

    assert_memory_is_flat(session, 200)


def test_memory_is_flat_over_calls():
    module = ingot.compile(dense_layer())
    cases = [dense_inputs(rows) for rows in (1, 7, 100)]
    cases.append([array[::-1] for array in dense_inputs(3)])
    assert_memory_is_flat(lambda index: module(*cases[index % len(cases)]), 100_000)


# Each framework does real work, so that it loads and uses its own LLVM or protobuf.
USES = {
    "ingot": """
import ingot
for target in ("host", "gfx942,vmvx"):
    got = ingot.compile(path, target=target)(x, x)
""",
    "onnx": "import onnx; onnx.shape_inference.infer_shapes(onnx.load(path), strict_mode=True)",
    "onnxruntime": """
import onnxruntime
(want,) = onnxruntime.InferenceSession(path).run(None, {"x0": x, "x1": x})
""",
    "torch": "import torch, torch._dynamo; assert torch.from_numpy(x).sum() == 4",
    "jax": "import jax; assert jax.jit(lambda v: (v * 2).sum())(x) == 8",
}


@pytest.mark.parametrize("ingot_first", [True, False])
@pytest.mark.parametrize(
    "others",
    ["onnx onnxruntime", pytest.param("torch jax onnx onnxruntime", marks=pytest.mark.models)],
)
def test_other_frameworks_share_the_process(others, ingot_first, tmp_path):
    onnx.save(dense_layer(), tmp_path / "model.onnx")
    order = ["ingot", *others.split()] if ingot_first else [*others.split(), "ingot"]
    script = [
        "import sys, numpy as np; path = sys.argv[1]; x = np.ones((1, 4), np.float32)",
        *(USES[name] for name in order * 2),
        "np.testing.assert_allclose(got, want, rtol=1e-5)",
    ]
    command = [sys.executable, "-c", "\n".join(script), tmp_path / "model.onnx"]
    subprocess.run(command, cwd=Path(ingot.__file__).parents[1], check=True, timeout=300)
