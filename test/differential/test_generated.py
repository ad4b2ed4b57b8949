"""A quick slice of what `./dev differential` runs, and tests of the harness itself."""

import numpy as np
import onnx
import pytest
from jax.interpreters.mlir import make_ir_context
from jaxlib.mlir import ir
from onnx.reference import ReferenceEvaluator

from differential.families import (
    CarriedMlir,
    ExactMlir,
    ExactOnnx,
    ExactStablehlo,
    ExtremeOnnx,
    generate,
)
from differential.generator import TYPES
from differential.program import MEANINGS
from differential.search import TARGETS, find_fault, save, shrink
from harness import Case


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("carries", [False, pytest.param(True, marks=pytest.mark.unsanitized)])
def test_programs(target, carries, quick_start):
    first = 48 * TARGETS.index(target)
    programs = [each for each in map(generate, range(first, first + 48)) if each.carries == carries]
    faults = {program.seed: find_fault(program, target) for program in programs}
    assert faults
    assert {seed: fault for seed, fault in faults.items() if fault} == {}


def walk(body):
    for node in body.nodes:
        yield node
        for inner in node.bodies:
            yield from walk(inner)


def test_programs_have_every_op_type_and_corner():
    nodes = [
        node for seed in range(100) for node in walk(ExtremeOnnx(seed, range(12)).program.main)
    ]
    results = [value for node in nodes for value in node.results]
    dims = {dim for value in results for dim in value.dims}
    assert {node.op for node in nodes} == {*MEANINGS, "If", "Loop"}
    assert {node.device for node in nodes} == {"", "a", "b"}
    assert {value.dtype for value in results} == set(TYPES)
    assert {value.rank for value in results} == set(range(6))
    for extent in (0, 1):
        assert {len(set(dim)) > 1 for dim in dims if extent in dim} == {False, True}


def test_programs_have_special_floats_and_extreme_integers():
    programs = [ExtremeOnnx(seed, range(12)) for seed in range(100)]
    inputs = [x for program in programs for arrays, _ in program.calls() for x in arrays]
    floats = np.concatenate([x.ravel() for x in inputs if x.dtype == np.float32])
    assert np.isnan(floats).any()
    assert {np.inf, -np.inf, 2.0**100} <= set(floats[abs(floats) > 2])
    assert {-(2**63), 2**63 - 1} <= {x.item() for x in inputs if x.size == 1}
    assert sum(program.failing_call is not None for program in programs) > 50


def test_carried_programs_have_caches_updates_and_shifts():
    sources = set()
    for program in (CarriedMlir(seed, range(12)) for seed in range(100)):
        main = program.program.main
        ops = {value: node.op for node in main.nodes for value in node.results}
        for state, source in zip(reversed(program.state), reversed(main.results), strict=False):
            assert not state.samples[0].any()
            for held, made in zip(state.samples[1:], source.samples, strict=False):
                np.testing.assert_array_equal(held, made)
            sources.add((ops.get(source, "input"), None in state.shape))
    assert sources >= {("Concat", True), ("Add", False), ("Overwrite", False), ("input", False)}


def test_stablehlo_is_valid():
    with make_ir_context():
        for seed in range(200):
            assert ir.Module.parse(ExactStablehlo(seed, range(12)).write()).operation.verify()


def test_models_are_valid_and_mean_what_onnx_says():
    for seed in range(40):
        program = ExactOnnx(seed, range(8))
        model = program.write()
        onnx.checker.check_model(model, full_check=True)
        names = [value.name for value in model.graph.input]
        # The reference evaluator cannot reshape or scatter empty tensors, and rounds quotients of
        # integers in ways that the specification does not.
        nodes = list(walk(program.program.main))
        values = [value for node in nodes for value in node.results]
        if any(node.op == "Div" for node in nodes):
            continue
        for call, (inputs, expected) in enumerate(program.calls()):
            if all(value.samples[call].size for value in values):
                results = ReferenceEvaluator(model).run(None, dict(zip(names, inputs, strict=True)))
                for got, want in zip(results, expected, strict=True):
                    np.testing.assert_array_equal(got, want, err_msg=f"seed {seed}")


class SubtractsForAdd(ExactMlir):
    """Stands for a compiler with a wrong rewrite."""

    def write(self):
        return super().write().replace("arith.addi", "arith.subi").replace(".addf", ".subf")


def test_a_wrong_value_is_found_shrunk_and_saved(tmp_path, quick_start):
    def fails(program):
        return find_fault(program, "vmvx")

    programs = (SubtractsForAdd(seed, range(16)) for seed in range(20))
    program = next(
        each for each in programs if not (each.has_two_devices or each.has_state) and fails(each)
    )
    small = shrink(program, fails)
    assert len(small.steps) <= 3
    assert fails(ExactMlir(small.seed, small.steps)) is None

    save(small, tmp_path, fails(small))
    with pytest.raises(AssertionError, match="output"):
        Case(tmp_path / fails(small).partition(":")[0].replace(" ", "-")).check("vmvx")
