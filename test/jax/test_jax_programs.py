"""Runs the programs on Ingot, and compares them with JAX's CPU back end."""

import jax
import pytest

import ingot
from harness import compile_model, run_module
from programs import PROGRAMS
from routes import assert_same, export, run_exported, run_on

ON_OTHER_TARGETS = [
    *("numeric-division_int32", "numeric-to_integers", "numeric-argmax", "indexing-update_points"),
    *("indexing-sort_pairs", "primitives-bits_int32", "primitives-reduce_two_results"),
    *("neural-causal_attention", "sampling-uniform", "gradients-max_pool", "gradients-conv_groups"),
    *("control-recurrent", "control-while"),
]


def sample(first):
    """Every third program, and the others only with --models."""
    return [
        pytest.param(name, marks=[] if index % 3 == first else [pytest.mark.models])
        for index, name in enumerate(PROGRAMS)
    ]


def precision_of(function):
    return jax.enable_x64(hasattr(function, "is_wide"))


@pytest.mark.parametrize("name", sample(0))
def test_exported(name):
    program = PROGRAMS[name]
    with precision_of(program[0]):
        assert_same(run_exported(*program), run_on("cpu", *program))


@pytest.mark.parametrize("target", ["gfx942", "gfx1100", "vmvx"])
@pytest.mark.parametrize("name", ON_OTHER_TARGETS)
def test_other_targets(name, target, tmp_path):
    program = PROGRAMS[name]
    want = run_on("cpu", *program)
    module = compile_model(ingot.generic_form(export(*program)).decode(), tmp_path, target=target)
    assert_same(run_module(module, program[1:], outputs=len(want)), want)
