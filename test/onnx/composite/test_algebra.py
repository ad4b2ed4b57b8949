"""Einsum, determinants, transforms and losses against ONNX Runtime, and noise."""

import numpy as np

from graphs import Graph
from harness import compile_model, run_module


def test_einsum(g, check):
    x, square = g.input(g.random(2, 3, 4), "a b c"), g.input(g.random(4, 4), "c c")
    for equation in ["abc->ac", "...c->...", "cba"]:
        g("Einsum", x, equation=equation)
    for equation in ["ii->i", "ii"]:
        g("Einsum", square, equation=equation)
    g("Einsum", x, square, equation="...i, ji -> ...j")
    g("Einsum", x, g.input(g.random(1, 4, 5), "u c"), equation="...ij,...jk")
    g("Einsum", x, square, x, equation="abi,ij,acj->bc")
    check()


def test_determinant(g, check):
    matrices = g.random(3, 4, 4)
    matrices[1, 0, 0] = 0
    matrices[2, :, 1] = 0
    g("Det", g.input(matrices, "n k k"))
    check()


def test_transforms(g, check):
    real, pairs = g.input(g.random(2, 12, 1), "n t"), g.input(g.random(2, 12, 2), "n t")
    g("DFT", real, onesided=1)
    g("DFT", real, 16)
    g("DFT", pairs, "", 0, inverse=1)
    g("STFT", real, 3, g("HannWindow", 4))
    g("BlackmanWindow", 7, periodic=0)
    g("MelWeightMatrix", 6, 64, 8000, 30.0, 3900.0)
    check()


def test_losses(g, check):
    x, weights = g.input(g.random(3, 4, 2), "n c"), np.exp(g.random(4))
    labels = g.input(np.int64([[0, 3], [9, 1], [2, 9]]), "n")
    for reduction in ["none", "sum", "mean"]:
        g("NegativeLogLikelihoodLoss", x, labels, weights, reduction=reduction, ignore_index=9)
    g.multi("SoftmaxCrossEntropyLoss", 2, x, labels, ignore_index=9)
    check()


def test_noise(target, tmp_path):
    g = Graph()
    x = g.input(np.zeros((200, 200), np.float32), "n")
    g("RandomUniformLike", x, low=2.0, high=6.0)
    g("RandomNormalLike", x, mean=1.0, scale=3.0)
    g("RandomNormal", shape=[200, 200])
    module = compile_model(g.model(), tmp_path, target=target)
    results = [array.ravel() for array in run_module(module, g.arrays, "--seed=1", outputs=3)]
    quantiles = [np.quantile(array, [0.1587, 0.5, 0.8413]) for array in results]
    np.testing.assert_allclose(quantiles, [[2.635, 4, 5.365], [-2, 1, 4], [-1, 0, 1]], atol=0.1)
    correlations = np.corrcoef([*results, np.roll(results[0], 1)])
    np.testing.assert_allclose(correlations, np.eye(4), atol=0.03)
