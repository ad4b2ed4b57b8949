"""An index that ONNX calls out of range fails the call, with the node's name and the value."""

import numpy as np
import pytest

from graphs import Graph
from harness import compile_model, run_failing_module, run_module
from reference import run_reference


def add_gather(g, indices):
    g("Relu", g("Gather", g.random(10, 40), indices))


def add_gather_elements(g, indices):
    g("GatherElements", g.random(10), indices)


def add_gather_nd(g, indices):
    g("GatherND", g.random(10, 3), g("Unsqueeze", indices, [1]))


def add_scatter_elements(g, indices):
    g("ScatterElements", g.random(10), indices, g.random(37), reduction="add")


def add_scatter_nd(g, indices):
    g("ScatterND", g.random(10, 3), g("Unsqueeze", indices, [1]), g.random(37, 3), reduction="add")


def add_tensor_scatter(g, indices):
    g("TensorScatter", g.random(37, 12, 4), g.random(37, 3, 4), indices)


def add_reverse_sequence(g, indices):
    g("ReverseSequence", g.random(9, 37), indices)


def add_loss(g, indices):
    g("NegativeLogLikelihoodLoss", g.random(37, 10), indices, reduction="none")


def add_roi_align(g, indices):
    g("RoiAlign", g.random(10, 2, 4, 4), abs(g.random(37, 4)), indices, sampling_ratio=1)


def add_rnn(g, indices):
    lengths = g("Cast", indices, to=6)
    weights = g.random(2, 1, 4, 4)
    g("RNN", g.random(9, 37, 4), weights[0], weights[1], "", lengths, hidden_size=4)


def add_max_unpool(g, indices):
    positions = g("Reshape", indices, [1, 1, 37])
    g("MaxUnpool", g.random(1, 1, 37), positions, kernel_shape=[2], strides=[2])


# Each takes 37 indices: its operator, and the least and greatest that are valid.
OPERATORS = {
    add_gather: ("Gather", -10, 9),
    add_gather_elements: ("GatherElements", -10, 9),
    add_gather_nd: ("GatherND", -10, 9),
    add_scatter_elements: ("ScatterElements", -10, 9),
    add_scatter_nd: ("ScatterND", -10, 9),
    add_tensor_scatter: ("TensorScatter", 0, 9),
    add_reverse_sequence: ("ReverseSequence", 0, 9),
    add_loss: ("NegativeLogLikelihoodLoss", 0, 9),
    add_roi_align: ("RoiAlign", 0, 9),
    add_rnn: ("RNN", 0, 9),
    add_max_unpool: ("MaxUnpool", 0, 73),
}


def test_each_operator_reports_its_index(target, tmp_path):
    g = Graph("static", opset=24)
    for add, (_, low, high) in OPERATORS.items():
        add(g, g.input(np.linspace(low, high, 37).astype(np.int64)))
    module = compile_model(g.model(), tmp_path, target=target)
    # The bounds themselves are valid.
    assert len(run_module(module, g.arrays, outputs=len(OPERATORS))) == len(OPERATORS)

    for number, (op_type, low, high) in enumerate(OPERATORS.values()):
        for position, index in [(0, low - 1), (36, high + 1)]:
            inputs = [array.copy() for array in g.arrays]
            inputs[number][position] = index
            message = run_failing_module(module, inputs)
            assert f"({op_type}): " in message
            assert f" {index} is outside [{low}, {high}]" in message


@pytest.mark.parametrize("index", [2**32, 2**63 - 1, -(2**63)])
def test_huge_index_does_not_wrap(index, target, tmp_path):
    g = Graph("dynamic")
    g("Gather", g.input(g.random(5, 3), "rows"), g.input(np.array([1, index, 2]), "count"))
    message = run_failing_module(compile_model(g.model(), tmp_path, target=target), g.arrays)
    assert f"node 'gather0' (Gather): index {index} is outside [-5, 4] along axis 0" in message


def test_inactive_lanes_and_padding_are_not_checked(target, tmp_path):
    """A lane past the end loads 0, from which this model computes an index out of range."""
    g = Graph("dynamic")
    indices = g("Sub", g.input(np.arange(100, 105), "count"), 100)
    g("Pad", g("Gather", g.random(5), indices), [3, 20])
    g.check(tmp_path, target)


def test_constant_index_is_checked_only_in_a_branch_that_runs(tmp_path):
    def build_branch(limit):
        branch = Graph("constant")
        branch("Softmax", branch("Gather", [1.0, 2.0, 3.0], np.arange(8000) % limit))
        return branch.model().graph

    g = Graph("static")
    g("If", g.input(np.array(False)), then_branch=build_branch(4), else_branch=build_branch(3))
    g.check(tmp_path, "host")
    assert "index 3 is outside" in run_failing_module(tmp_path / "host.ingot", [np.array(True)])


def test_ignored_label_may_be_out_of_range(tmp_path):
    g = Graph("dynamic")
    labels = g.input(np.array([2, -100, 0]), "batch")
    g("SoftmaxCrossEntropyLoss", g.input(g.random(3, 4), "batch"), labels, ignore_index=-100)
    module = compile_model(g.model(), tmp_path)
    np.testing.assert_allclose(
        run_module(module, g.arrays), run_reference(g.model(), g.arrays), rtol=1e-5
    )
