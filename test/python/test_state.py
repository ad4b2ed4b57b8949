"""Globals of dynamic shape, resetting a context, and donated arguments."""

import numpy as np
import pytest

import ingot
from harness import PROGRAMS, assert_all_close, compile_model
from state import list_allocations, run_steps

PROGRAM = PROGRAMS / "state.mlir"
RANDOM = np.random.default_rng(0)


def entries(batch, count):
    return RANDOM.standard_normal((batch, count, 64), np.float32)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return compile_model(PROGRAM, tmp_path_factory.mktemp("state"))


@pytest.fixture
def module(path):
    return ingot.load(path)


@pytest.mark.parametrize("target", ["host", "vmvx", "gfx942"])
def test_global_has_the_value_that_the_program_says(target, tmp_path):
    steps, expected = [], []

    def step(function, inputs, outputs, log):
        steps.extend([(function, inputs), ("read", [])])
        expected.extend([outputs, [log]])
        return log

    def append(log, count):
        new = np.concatenate([log, x := entries(len(log), count)], 1)
        return step("append", [x], [log.sum(1), new.sum(1)], new)

    log = entries(2, 0)
    for count in [0, 3, 1, 1, 0, 9, 1]:
        log = append(log, count)
    x, y = entries(2, 1), entries(2, 2)
    log = step("append_thrice", [y], [], np.concatenate([log, y, y, y], 1))
    log = step("fork", [x, y], [np.concatenate([log, y], 1)], np.concatenate([log, x, x], 1))
    changed = log.copy()
    changed[1, 2] = x[0, 0]
    log = append(step("overwrite", [x[:1]], [log], changed), 1)
    log = append(step("prepend", [y], [], np.concatenate([y, log], 1)), 1)
    log = append(step("add_rows", [log[:1]], [], np.concatenate([log, log[:1]])), 2)
    append(step("replace", [y], [], y), 1)
    steps.append(None)
    append(entries(5, 0), 2)

    results = run_steps(compile_model(PROGRAM, tmp_path, target=target), steps)
    for got, want in zip(results, expected, strict=True):
        assert_all_close(got, want)


@pytest.mark.parametrize(("function", "appends"), [("append", 1), ("append_thrice", 3)])
def test_appending_does_not_copy(path, function, appends):
    x, calls = entries(1, 4), 200
    sizes = list_allocations(path, [x], f"--function={function}", f"--calls={calls}")
    final = calls * appends * x.nbytes
    assert final < sum(sizes) < 6 * final


def test_each_context_has_its_own_state(module):
    other, x, y = module.clone(), entries(1, 2), entries(3, 1)
    for _ in range(2):
        module.functions["append"](x)
        other.functions["append"](y)
    other.reset()
    assert other.functions["read"]().shape == (0, 0, 64)
    np.testing.assert_array_equal(module.functions["read"](), np.concatenate([x, x], 1))
    assert module.state == (ingot.TensorSpec("log", np.dtype("f4"), ("batch", None, 64)),)


def test_refused_call_leaves_the_state(module):
    x = np.ones((2, 8, 64), np.float32)
    module.functions["append"](x)
    message = "state 'log' has extent 2 in dimension 'batch', but input 'input0' sets it to 3"
    with pytest.raises(ingot.InvalidArgumentError, match=message):
        module.functions["append"](entries(3, 1))
    # One entry fits in the spare room, and eight do not.
    for count in (1, 8):
        with pytest.raises(ingot.InvalidArgumentError, match="the sum is negative"):
            module.functions["append_checked"](-9 * x[:, :count])
    module.functions["append_checked"](2 * x)
    np.testing.assert_array_equal(module.functions["read"](), np.concatenate([x, 2 * x], 1))


def test_initial_value_may_have_entries():
    program = """
    util.global private mutable @seen = dense<[7, 8]> : tensor<2xi32> as tensor<?xi32>
    func.func @main(%x: tensor<?xi32>) -> tensor<?xi32> {
      %old = util.global.load @seen : tensor<?xi32>
      %new = tensor.concat dim(0) %old, %x : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
      util.global.store %new, @seen : tensor<?xi32>
      return %new : tensor<?xi32>
    }"""
    module = ingot.compile(program.encode())
    assert [module([1]).tolist(), module([2, 3]).tolist()] == [[7, 8, 1], [7, 8, 1, 2, 3]]
    module.reset()
    assert module([4]).tolist() == [7, 8, 4]
    with pytest.raises(ingot.CompileError, match="initial value of state 'seen' does not fit"):
        ingot.compile(program.replace("8]> : tensor<2xi32>", "8]> : tensor<2xi64>").encode())


def test_donated_argument_is_updated_in_place(path, module):
    table, row = np.zeros((4096, 4), np.float32), np.ones((1, 4), np.float32)
    assert list_allocations(path, [table, row], "--function=set_row", "--calls=2") == []

    set_row = module.functions["set_row"]
    assert set_row(table, row).sum() == 4
    assert table.sum() == 0
    placed, _ = set_row.place(table, row)
    [result] = set_row.run_on_device(placed, row)
    assert result.numpy()[7].tolist() == [1, 1, 1, 1]
    for misuse in (placed.numpy, lambda: set_row(placed, row)):
        with pytest.raises(ingot.InvalidArgumentError, match="was donated to an earlier call"):
            misuse()


def test_donated_argument_that_is_also_another_is_copied(module):
    add_reversed = module.functions["add_reversed"]
    x, y = add_reversed.place([1, 2, 4, 8], [0, 0, 0, 1])
    assert add_reversed(x, x).tolist() == [9, 6, 6, 9]
    assert add_reversed(x, y).tolist() == [2, 2, 4, 8]
    with pytest.raises(ingot.InvalidArgumentError, match="donated"):
        x.numpy()
