"""Models that are split over several devices, and the memory that they are planned to take."""

import json
import random

import numpy as np
import pytest

from graphs import Graph
from harness import assert_all_close, call, compile_model, run_module
from models import exported
from reference import run_reference

GIB = 1 << 30


def inspect(module):
    return json.loads(call("ingot-inspect", module, "--json").stdout)


def nodes_on(module, device):
    kernels = inspect(module)["kernels"]
    return {node for kernel in kernels if kernel["device"] == device for node in kernel["sources"]}


def network():
    """Convolutions with a skip connection, a shared weight, a gather and a softmax."""
    g = Graph()
    image = g.input(g.random(2, 8, 10, 10), "batch")
    weight = g.constant(g.random(8, 8, 3, 3) / 8)
    first = g("Relu", g("Conv", image, weight, g.random(8), pads=[1] * 4))
    second = g("Add", g("Conv", first, weight, pads=[1] * 4), first)
    pooled = g("Flatten", g("MaxPool", second, kernel_shape=[2, 2], strides=[2, 2]))
    embedded = g("Gather", g.random(5, 20), g.input(np.array([4, 1]), "batch"))
    g("Softmax", g("Add", g("MatMul", pooled, g.random(200, 20) / 16), embedded))
    return g


def check_split(g, folder, target, *flags):
    module = compile_model(g.model(), folder, *flags, target=target)
    expected = run_reference(g.model(), g.arrays)
    assert_all_close(run_module(module, g.arrays, outputs=len(expected)), expected)
    return module


def test_nodes_run_where_they_are_placed(tmp_path, target):
    flags = [f"--target=b={target}", "--place=conv2=b", "--place=matmul*=a"]
    module = check_split(network(), tmp_path, "a=host", *flags)
    assert {"conv0", "matmul7"} <= nodes_on(module, "a")
    assert {"conv2", "add3", "maxpool4"} <= nodes_on(module, "b")
    assert not nodes_on(module, "a") & nodes_on(module, "b") & {"conv0", "conv2", "matmul7"}


@pytest.mark.parametrize("seed", range(4))
def test_any_split_gives_the_same_answer(tmp_path, seed):
    g, choose = network(), random.Random(seed).choice
    flags = [f"--place={node.name}={choose('abc')}" for node in g.nodes]
    check_split(g, tmp_path, "a=host", "--target=b=vmvx", "--target=c=gfx942", *flags)


@pytest.mark.models
def test_vae_decoder_at_batch_16_stays_within_four_activations(tmp_path):
    model = exported("sdxl_vae_decoder").model
    module = compile_model(model, tmp_path, "--shape=latent=16x4x128x128", target="gfx942")
    [peak] = inspect(module)["functions"][0]["peak_memory"]
    # The last upsampling makes 256 channels at full size. The attention scores are as large.
    largest = 16 * 256 * 1024 * 1024 * 4
    assert peak["weights"] < GIB / 4
    assert largest < peak["inputs"] + peak["outputs"] + peak["transients"] <= 4 * largest
