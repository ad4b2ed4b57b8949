"""What a call that fails leaves behind: the state as it was, or an error until a reset."""

import subprocess
import sys

import numpy as np
import pytest

import ingot
from graphs import Graph
from harness import PYTHON_FOLDER, STAND_IN, TIMEOUT_SECONDS, compile_model

ONES = np.ones(4, np.float32)

# `@step` updates the total in place, and only then reads back the value that it checks.
LATE_CHECK = """
util.global private mutable @total = dense<0.0> : tensor<4xf32>
util.global private mutable @history : tensor<?xf32>

func.func @step(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<?xf32>) {
  %total = util.global.load @total : tensor<4xf32>
  %sum = arith.addf %total, %x : tensor<4xf32>
  util.global.store %sum, @total : tensor<4xf32>
  %all = func.call @append(%sum) : (tensor<4xf32>) -> tensor<?xf32>
  return %sum, %all : tensor<4xf32>, tensor<?xf32>
}

func.func @append(%x: tensor<4xf32>) -> tensor<?xf32> {
  %old = util.global.load @history : tensor<?xf32>
  %all = tensor.concat dim(0) %old, %x : (tensor<?xf32>, tensor<4xf32>) -> tensor<?xf32>
  util.global.store %all, @history : tensor<?xf32>
  %c0 = arith.constant 0 : index
  %length = tensor.dim %old, %c0 : tensor<?xf32>
  %added = tensor.extract %all[%length] : tensor<?xf32>
  %zero = arith.constant 0.0 : f32
  %valid = arith.cmpf ogt, %added, %zero : f32
  cf.assert %valid, "the value must be positive"
  return %all : tensor<?xf32>
}
"""


def test_partial_update_rejects_later_calls_until_a_reset(tmp_path):
    module = ingot.load(compile_model(LATE_CHECK, tmp_path))
    step = module.functions["step"]
    step(ONES)
    with pytest.raises(ingot.InvalidArgumentError, match="must be positive"):
        step(-5 * ONES)
    for function in module.functions.values():
        with pytest.raises(ingot.InvalidArgumentError, match="updated part of the state; reset"):
            function(ONES)

    module.reset()
    step(ONES)
    total, history = step(ONES)
    np.testing.assert_array_equal(total, 2 * ONES)
    np.testing.assert_array_equal(history, np.repeat([1, 2], 4))


def test_failed_append_leaves_the_state_as_it_was(tmp_path):
    append = ingot.load(compile_model(LATE_CHECK, tmp_path)).functions["append"]
    append(ONES)
    with pytest.raises(ingot.InvalidArgumentError, match="must be positive"):
        append(-ONES)
    np.testing.assert_array_equal(append(3 * ONES), np.repeat([1, 3], 4))


# A GPU issues the dependent calls before the first has failed.
QUEUED_CALLS = """
import sys, ingot, numpy as np
stateless, stateful = map(ingot.load, sys.argv[1:])
zeros = np.zeros(1, np.int64)

def report(run):
    try:
        print(run().tolist())
    except ingot.InvalidArgumentError as error:
        print(error)

first, = stateless.main.submit(zeros, np.array([7]))
second, = stateless.main.submit(first, np.array([1]))
third, = stateless.main.submit(zeros, np.array([1]))
for result in (second, third):
    report(result.numpy)
for index in (1, 7, 1):
    report(lambda: stateful(np.array([index])))
stateful.reset()
report(lambda: stateful(np.array([2])))
"""


@pytest.mark.parametrize("target", ["host", "vmvx", "gfx942", "sm_80"])
def test_bad_index_fails_only_the_calls_that_depend_on_it(target, tmp_path):
    g = Graph("static")
    total, index = g.input(np.zeros(1, np.int64)), g.input(np.zeros(1, np.int64))
    result = g("Add", total, g("Gather", [10, 20, 30], index))
    stateless = compile_model(g.model(), tmp_path, target=target).rename(tmp_path / "stateless")
    g("Identity", result)
    carried = g("Identity", result)
    stateful = compile_model(g.model(), tmp_path, f"--carry={carried}={total}", target=target)

    lines = subprocess.check_output(
        [sys.executable, "-c", QUEUED_CALLS, stateless, stateful],
        env=STAND_IN | {"PYTHONPATH": str(PYTHON_FOLDER)},
        timeout=TIMEOUT_SECONDS,
        text=True,
    ).splitlines()
    outcomes = ["error" if "index 7 is outside [-3, 2]" in line else line for line in lines]
    assert outcomes == ["error", "[20]", "[20]", "error", "error", "[30]"]
