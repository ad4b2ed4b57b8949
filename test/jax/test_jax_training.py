"""A Flax transformer, with dropout, learns the same on Ingot as on JAX's CPU back end."""

import os
import subprocess
import sys
from functools import cache

import jax
import numpy as np
import optax
import pytest

import ingot
from flax_transformer import Transformer
from harness import TIMEOUT_SECONDS
from routes import export

pytestmark = pytest.mark.models

STEPS = 20
MODEL = Transformer(vocabulary=50, width=32, heads=4, layers=2, dropout=0.1)
OPTIMIZER = optax.chain(
    optax.clip_by_global_norm(1.0), optax.adamw(optax.cosine_decay_schedule(1e-2, 2 * STEPS))
)
# Each sequence counts up from where it starts.
BATCHES = (np.random.default_rng(0).integers(0, 50, (STEPS, 8, 1)) + np.arange(17)) % 50


def start():
    key = jax.random.PRNGKey(0)
    weights = MODEL.init(key, BATCHES[0, :, :-1].astype(np.int32))
    return weights, OPTIMIZER.init(weights), key


def step(state, tokens):
    weights, moments, key = state
    key, dropout = jax.random.split(key)

    def loss_of(weights):
        logits = MODEL.apply(weights, tokens[:, :-1], rngs={"dropout": dropout})
        return optax.softmax_cross_entropy_with_integer_labels(logits, tokens[:, 1:]).mean()

    loss, gradients = jax.value_and_grad(loss_of)(weights)
    updates, moments = OPTIMIZER.update(gradients, moments, weights)
    return (optax.apply_updates(weights, updates), moments, key), loss


def train(state, take_step):
    losses = []
    for tokens in BATCHES.astype(np.int32):
        state, loss = take_step(state, tokens)
        losses.append(float(loss))
    return losses


@cache
def train_on(platform):
    with jax.default_device(jax.devices(platform)[0]):
        state = jax.jit(start)()
        return state, train(state, jax.jit(step))


def assert_learns_as_xla_does(losses):
    expected = train_on("cpu")[1]
    assert expected[-1] < expected[0] / 2
    print(f"largest difference in loss: {np.abs(np.subtract(losses, expected)).max():.1e}")
    np.testing.assert_allclose(losses, expected, rtol=0, atol=1e-3)


def test_training_an_exported_step():
    state = train_on("cpu")[0]
    exported = export(step, state, BATCHES[0].astype(np.int32))
    module = ingot.compile(exported)

    def take_step(*arguments):
        return exported.out_tree.unflatten(module(*jax.tree.leaves(arguments)))

    assert_learns_as_xla_does(train(state, take_step))


def test_training_through_the_plugin():
    """In a process of its own, since JAX chooses its back ends once."""
    program = f"from {__name__} import *; assert_learns_as_xla_does(train_on('ingot')[1])"
    variables = {
        "JAX_PLATFORMS": "cpu,ingot",
        "INGOT_JAX_CACHE": "",
        "PYTHONPATH": ":".join(sys.path),
    }
    subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | variables,
        timeout=TIMEOUT_SECONDS,
        check=True,
    )
