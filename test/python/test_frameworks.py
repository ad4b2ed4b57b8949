"""Models of PyTorch, and the tensors of PyTorch and JAX."""

import numpy as np
import pytest

import ingot
from harness import assert_all_close, assert_close
from tiny import dense_inputs, dense_layer

pytestmark = pytest.mark.models


def test_a_torch_module_with_a_dynamic_batch():
    import torch

    layers = torch.nn.Linear(8, 16), torch.nn.GELU(), torch.nn.LayerNorm(16)
    network = torch.nn.Sequential(*layers).eval()
    with pytest.raises(TypeError, match="needs example_inputs"):
        ingot.compile(network)
    module = ingot.compile(network, torch.randn(2, 8), dynamic_shapes=({0: "batch"},))
    assert module.main.inputs[0].shape == ("batch", 8)
    x = torch.randn(8, 5).T
    assert_close(module(x), network(x).detach().numpy())


def test_torch_inputs_by_name():
    import torch

    class Blend(torch.nn.Module):
        def forward(self, left, right):
            return left - 2 * right, left.sum(1)

    inputs = {"right": torch.randn(3, 4), "left": torch.randn(3, 4)}
    results = ingot.compile(Blend().eval(), inputs)(**inputs)
    for got, want in zip(results, Blend()(**inputs), strict=True):
        assert_close(got, want.numpy())


def make_stateful_module(update):
    """A module with two buffers and a parameter, whose forward() is `update(self, x)`."""
    import torch

    class Stateful(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.tensor([5.0, 6, 7]))
            self.register_buffer("count", torch.tensor(0), persistent=False)
            self.scale = torch.nn.Parameter(torch.ones(3), requires_grad=False)
            self.norm = torch.nn.BatchNorm1d(3)

        def forward(self, x):
            return update(self, x)

    return Stateful().eval()


def add_in_place(self, x):
    self.count.add_(1)
    self.total += x.sum(0)
    return x * self.count, self.total


def reassign(self, x):
    previous, self.total = self.total, self.total * 2 + x[0]
    return (previous + x,)


def write_slice(self, x):
    self.total[1:].mul_(2)
    self.norm.running_mean.copy_(self.norm.running_mean + x[0])
    return (self.norm(x) + self.total,)


def overwrite_without_reading(self, x):
    self.total.copy_(x[0])
    return (x + self.total,)


def update_parameter(self, x):
    self.scale.mul_(3)
    return (x * self.scale,)


@pytest.mark.parametrize(
    ("update", "is_exported"),
    [
        (add_in_place, False),
        (add_in_place, True),
        (reassign, False),
        (write_slice, False),
        (overwrite_without_reading, False),
        (update_parameter, False),
    ],
)
def test_mutated_buffers_become_state(update, is_exported):
    import torch

    network, example = make_stateful_module(update), (torch.randn(2, 3),)
    if is_exported:
        shapes = ({0: torch.export.Dim("batch")},)
        module = ingot.compile(torch.export.export(network, example, dynamic_shapes=shapes))
    else:
        module = ingot.compile(network, example, dynamic_shapes=({0: "batch"},))
        assert module.main.inputs == (ingot.TensorSpec("x", np.dtype(np.float32), ("batch", 3)),)
    for _ in range(2):
        reference = make_stateful_module(update)
        for batch_size in (2, 4, 3):
            x = torch.randn(batch_size, 3)
            expected = [tensor.detach().numpy() for tensor in reference(x)]
            assert_all_close(module.main.run(x), expected)
        module.reset()


@pytest.mark.parametrize("update", [lambda _, x: x.add_(1) * 2, lambda _, x: x[0].zero_() + 1])
def test_a_mutated_input_is_rejected_by_name(update):
    import torch

    with pytest.raises(ingot.CompileError, match="modifies its input 'x' in place"):
        ingot.compile(make_stateful_module(update), torch.randn(2, 3))


@pytest.mark.parametrize("is_tensor", [False, True])
def test_state_in_a_plain_attribute_is_rejected_by_name(is_tensor):
    import torch

    def count_calls(self, x):
        self.norm.calls = self.norm.calls + 1
        return x * self.norm.calls

    def remember_input(self, x):
        self.norm.calls = x * 2 if is_tensor else 0
        return x + self.norm.calls

    counting, remembering = map(make_stateful_module, (count_calls, remember_input))
    for network in (counting, remembering):
        network.norm.calls = torch.zeros(()) if is_tensor else 0
    x = torch.ones(2, 3)
    with pytest.raises(ingot.CompileError, match=r"changes the attribute 'norm\.calls'"):
        ingot.compile(counting, x)
    assert_close(ingot.compile(remembering, x)(x), remembering(x).numpy())


def test_tensors_come_through_dlpack():
    import jax.numpy as jnp
    import torch

    module = ingot.compile(dense_layer())
    x, bias = dense_inputs(3)
    np.testing.assert_array_equal(module(jnp.asarray(x), torch.from_numpy(bias)), module(x, bias))

    text = (
        b"func.func @f(%x: tensor<3x2xbf16>) -> tensor<3x2xbf16> { return %x : tensor<3x2xbf16> }"
    )
    narrow = torch.arange(6, dtype=torch.bfloat16).reshape(2, 3).T
    assert ingot.compile(text)(narrow).tolist() == narrow.tolist()
