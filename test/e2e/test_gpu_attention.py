"""Attention on each GPU's matrix unit: its values on the stand-in, and its code."""

import re

import numpy as np
import pytest

from attention import Spelling, attend, build_graph, make_inputs
from graphs import Graph
from harness import assert_close, compile_model, run_module
from limits import AMD, compile_with_limits, disassemble, extract_code, list_kernels

HALF = np.float16
SPELLINGS = {
    "plain": Spelling(dtype=HALF, heads=2, depth=128, columns=128),
    "masked": Spelling(
        dtype=HALF, scale="both", causal=True, padding=True, zeroes_nans=True, group=2, depth=64
    ),
    "odd": Spelling(dtype=HALF, heads=1, bias=True, causal=True, depth=20, columns=13),
}


@pytest.fixture(autouse=True)
def every_gpu(monkeypatch):
    monkeypatch.setenv("INGOT_STANDIN_GPUS", ",".join([*AMD, "sm_80"]))


def check(spelling, module, *sizes):
    inputs = make_inputs(spelling, *sizes)
    assert_close(run_module(module, inputs)[0], attend(spelling, inputs), name=str(sizes))


@pytest.mark.parametrize("target", [*AMD, "sm_80"])
@pytest.mark.parametrize("name", SPELLINGS)
def test_values(name, target, tmp_path):
    spelling = SPELLINGS[name]
    model = build_graph(spelling, "static", (1, 70, 150)).model()
    check(spelling, compile_model(model, tmp_path, target=target), 1, 70, 150)


@pytest.mark.parametrize("target", AMD)
@pytest.mark.parametrize("size", [64, 128])
def test_masks_leave_enough_registers(size, target, tmp_path):
    spelling = Spelling(dtype=HALF, depth=size, columns=size, causal=True, padding=True)
    module = compile_model(
        build_graph(spelling, "static", (1, 70, 150)).model(), tmp_path, target=target
    )
    assert any("flash" in kernel["name"] for kernel in list_kernels(module))


@pytest.mark.parametrize("target", ["gfx942", "gfx1201", "sm_80"])
def test_tall_blocks(target, tmp_path):
    """A GPU of one compute unit is filled by few blocks."""
    spelling = Spelling(dtype=HALF, heads=1, causal=True, padding=True, penalty="lowest")
    model = build_graph(spelling, "static", (1, 520, 520)).model()
    module = compile_with_limits(model, tmp_path, target, {"compute_units": 1})
    assert any("flash128" in kernel["name"] for kernel in list_kernels(module))
    check(spelling, module, 1, 520, 520)


@pytest.mark.parametrize("target", ["gfx942", "gfx1100", "sm_80"])
def test_workgroups_split_a_long_cache(target, tmp_path):
    spelling = Spelling(group=2, padding=True, depth=64, columns=64)
    model = build_graph(spelling, "static", (1, 1, 2100)).model()
    check(spelling, compile_model(model, tmp_path, target=target), 1, 1, 2100)


@pytest.mark.parametrize(("size", "dtype", "length"), [(512, HALF, 64), (64, np.float32, 1024)])
def test_products_that_are_quicker_apart(size, dtype, length, tmp_path):
    graph = Graph("static", opset=23)
    graph("Attention", *(graph.input(np.empty((1, 1, length, size), dtype)) for _ in range(3)))
    kernels = list_kernels(compile_model(graph.model(), tmp_path, target="sm_80"))
    schedule = "matrix" if dtype == HALF else "tile"
    assert sum(f"_matmul_{schedule}" in kernel["name"] for kernel in kernels) >= 2


def large(head=128, **attributes):
    graph = Graph("static", opset=23)
    operands = [graph.input(np.empty((4, 32, 4096, head), HALF)) for _ in range(3)]
    graph("Attention", *operands, **attributes)
    return graph.model()


@pytest.mark.parametrize(("head", "is_causal"), [(64, 1), (80, 0), (128, 0)])
@pytest.mark.parametrize("target", AMD)
def test_machine_code(target, head, is_causal, tmp_path):
    (code,) = disassemble(extract_code(large(head, is_causal=is_causal), target, tmp_path))
    assert re.search(r"v_(mfma|wmma)_f32_16x16x", code)
    assert set(re.findall(r"global_load_(\w+)", code)) in ({"dwordx4"}, {"b128"})
    assert not re.search(r"scratch_|buffer_(load|store)", code)


@pytest.mark.parametrize(
    ("target", "instructions"),
    [
        ("sm_80", ["mma.sync", "ldmatrix", "cp.async.cg"]),
        ("sm_90a", ["wgmma.mma_async", "cp.async.bulk.tensor"]),
    ],
)
def test_ptx(target, instructions, tmp_path):
    (code,) = extract_code(large(), target, tmp_path).read_text().split(".entry")[1:]
    assert all(instruction in code for instruction in [*instructions, "ex2.approx"])
    assert ".local" not in code
