"""Random operators give new numbers each time they run, and the same ones for the same seed."""

import numpy as np
import pytest

import ingot
from graphs import Graph
from harness import call, compile_model, run_module


def build_noise_model(**attributes):
    g = Graph("static")
    g("RandomUniform", shape=[64], **attributes)
    g("RandomUniform", shape=[64], **attributes)
    return g.model()


def draw_calls(module, count=3):
    return np.array([module() for _ in range(count)])


def count_distinct_rows(draws):
    return len(np.unique(np.reshape(draws, (-1, 64)), axis=0))


def test_unseeded_draws_never_repeat():
    module = ingot.compile(build_noise_model())
    draws = [draw_calls(module), draw_calls(module.clone())]
    module.reset()
    assert count_distinct_rows([*draws, draw_calls(module)]) == 18


def test_context_seed_repeats_the_run():
    module = ingot.compile(build_noise_model())
    module.set_seed(5)
    first = draw_calls(module)
    assert count_distinct_rows(first) == 6
    module.reset()
    np.testing.assert_array_equal(draw_calls(module), first)
    module.set_seed(5)
    np.testing.assert_array_equal(draw_calls(module), first)
    module.set_seed(2**64 - 1)
    assert count_distinct_rows([first, draw_calls(module)]) == 12
    with pytest.raises(ValueError, match="seed must be in"):
        module.set_seed(-1)


def test_node_seed_overrides_the_context_seed():
    module = ingot.compile(build_noise_model(seed=3.0))
    other = module.clone()
    other.set_seed(9)
    draws = draw_calls(module)
    np.testing.assert_array_equal(draw_calls(other), draws)
    # Two nodes with one seed agree, as in ONNX Runtime.
    np.testing.assert_array_equal(draws[:, 0], draws[:, 1])
    assert count_distinct_rows(draws) == 3


def test_seed_flag_gives_the_same_numbers_on_every_target(target, tmp_path):
    reference = ingot.compile(build_noise_model())
    reference.set_seed(7)
    module = compile_model(build_noise_model(), tmp_path, target=target)
    actual = run_module(module, [], "--seed=7", "--calls=3", outputs=2)
    np.testing.assert_array_equal(actual, draw_calls(reference)[-1])
    assert "is not an unsigned" in call("ingot-run", module, "--seed=-1", status=2).stderr
