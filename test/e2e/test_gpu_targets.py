"""Every target that the runtime suggests compiles, loads and runs on the GPU simulator."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from harness import assert_close, call, compile_model, run_module

# `large` is only loaded. Its kernel takes as much workgroup memory as the target allows.
MODEL = """
!half = tensor<48x48xf16>
!single = tensor<48x48xf32>
func.func @main(%a: !half, %b: !half, %c: !single) -> !single {
  %product = linalg.matmul ins(%a, %b : !half, !half) outs(%c : !single) -> !single
  %sine = math.sin %product : !single
  %y = linalg.softmax dimension(1) ins(%sine : !single) outs(%c : !single) -> !single
  return %y : !single
}
func.func @negate(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = arith.negf %x : tensor<2xf32>
  return %y : tensor<2xf32>
}
!large = tensor<4096x4096xf16>
!sums = tensor<4096x4096xf32>
func.func @large(%a: !large, %b: !large, %c: !sums) -> !sums {
  %y = linalg.matmul ins(%a, %b : !large, !large) outs(%c : !sums) -> !sums
  return %y : !sums
}
"""

GENERIC_TARGETS = {
    "gfx9-4-generic": ["gfx942", "gfx950"],
    "gfx10-3-generic": [f"gfx103{digit}" for digit in range(7)],
    "gfx11-generic": [f"gfx11{series}{digit}" for series in "05" for digit in range(4)],
    "gfx12-generic": ["gfx1200", "gfx1201"],
}
AMD_CHIPS = ["gfx906", "gfx908", "gfx90a", *(c for each in GENERIC_TARGETS.values() for c in each)]
# The chip, the driver's CUDA version, and the expected suggestion.
NVIDIA_MACHINES = [
    *((chip, "12.0", chip) for chip in ["sm_75", "sm_80", "sm_86", "sm_87"]),
    ("sm_89", "12.2", "sm_86"),
    ("sm_89", "12.4", "sm_89"),
    ("sm_90", "12.2", "sm_87"),
    ("sm_90", "12.4", "sm_90a"),
    ("sm_100", "12.8", "sm_100"),
    ("sm_103", "13.0", "sm_100"),
    ("sm_120", "12.8", "sm_120"),
    ("sm_121", "13.0", "sm_120"),
]


@pytest.fixture(scope="module")
def compile_for(tmp_path_factory):
    directory, modules = tmp_path_factory.mktemp("targets"), {}

    def get_module(target):
        if target not in modules:
            modules[target] = compile_model(MODEL, directory, target=target)
        return modules[target]

    return get_module


def check_values(module):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 48, 48)).astype(np.float16)
    c = random.normal(size=(48, 48)).astype(np.float32)
    powers = np.exp(np.sin(a.astype("f8") @ b.astype("f8") + c))
    [actual] = run_module(module, [a, b, c], "--function=main")
    assert_close(actual, (powers / powers.sum(1, keepdims=True)).astype("f4"))


def get_load_error(module, *flags):
    inputs = ["--input=48x48xf16", "--input=48x48xf16", "--input=48x48xf32"]
    return call("ingot-run", module, "--function=main", *inputs, *flags, status=1).stderr


def get_suggested_target(module, device):
    message = get_load_error(module, f"--device={device}")
    return re.search(r"compile with --target=(\S+)", message)[1]


@pytest.mark.parametrize("chip", AMD_CHIPS)
def test_amd_suggestion_works(chip, compile_for, monkeypatch):
    monkeypatch.setenv("INGOT_STANDIN_GPUS", chip)
    assert get_suggested_target(compile_for("vmvx"), "hip://0") == chip
    check_values(compile_for(chip))


@pytest.mark.parametrize(("chip", "version", "expected"), NVIDIA_MACHINES)
def test_nvidia_suggestion_works(chip, version, expected, compile_for, monkeypatch):
    monkeypatch.setenv("INGOT_STANDIN_GPUS", chip)
    monkeypatch.setenv("INGOT_STANDIN_CUDA", version)
    assert get_suggested_target(compile_for("vmvx"), "cuda://0") == expected
    if expected != "sm_90a":
        check_values(compile_for(expected))
    else:
        # The simulator cannot launch Hopper's matrix kernels, but it loads all of them.
        x = np.float32([1, 2])
        assert_close(run_module(compile_for(expected), [x], "--function=negate")[0], -x)


@pytest.mark.parametrize("chip", ["gfx900", "sm_70"])
def test_no_suggestion_for_an_unsupported_chip(chip, compile_for, monkeypatch):
    monkeypatch.setenv("INGOT_STANDIN_GPUS", chip)
    message = get_load_error(compile_for("gfx942" if "gfx" in chip else "sm_80"))
    assert re.search(rf"is {chip}; no target supports \w+://0$", message)


def test_an_unsupported_chip_does_not_hide_the_suggestion(compile_for, monkeypatch):
    monkeypatch.setenv("INGOT_STANDIN_GPUS", "gfx1102,gfx90c")
    assert "compile with --target=gfx1102" in get_load_error(compile_for("gfx942"))


@pytest.mark.parametrize("target", GENERIC_TARGETS)
def test_generic_target_runs_on_its_family(target, compile_for, monkeypatch):
    for chip in GENERIC_TARGETS[target]:
        monkeypatch.setenv("INGOT_STANDIN_GPUS", chip)
        check_values(compile_for(target))
    monkeypatch.setenv("INGOT_STANDIN_ROCM", "6.3")
    advice = f"{target} needs ROCm 6.4 and hip://0 has 6.3; compile with --target={chip}"
    assert advice in get_load_error(compile_for(target))


def test_a_variant_with_too_much_workgroup_memory_is_skipped(compile_for, monkeypatch):
    monkeypatch.setenv("INGOT_STANDIN_GPUS", "sm_120")
    assert re.search(
        r"bytes of workgroup memory and cuda://0 allows 101376; compile with --target=sm_120",
        get_load_error(compile_for("sm_90")),
    )
    check_values(compile_for("sm_90,sm_86"))


def test_a_variant_for_a_newer_driver_is_skipped(compile_for, monkeypatch):
    monkeypatch.setenv("INGOT_STANDIN_GPUS", "sm_89")
    monkeypatch.setenv("INGOT_STANDIN_CUDA", "12.2")
    check_values(compile_for("sm_89,sm_86"))


@pytest.mark.skipif(not shutil.which("ptxas"), reason="needs a CUDA toolkit, 12.8 or later")
@pytest.mark.parametrize("target", sorted({target for _, _, target in NVIDIA_MACHINES}))
def test_ptx_assembles(target, compile_for, tmp_path):
    call("ingot-inspect", compile_for(target), f"--extract={tmp_path}")
    [ptx] = tmp_path.iterdir()
    subprocess.run(["ptxas", f"--gpu-name={target}", ptx, "-o", tmp_path / "cubin"], check=True)
