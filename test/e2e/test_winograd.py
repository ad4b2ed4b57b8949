"""An output of a Winograd convolution does not depend on pixels outside its window."""

import numpy as np
import pytest

from graphs import Graph
from harness import compile_model, run_module

DIRECT = "--target-option=winograd=false"


def compile_both(g, output_directory):
    direct = compile_model(g.model(), output_directory, DIRECT).rename(output_directory / "direct")
    return compile_model(g.model(), output_directory), direct


def add_image(g, channels, size):
    """Only a convolution's result has the channels-last layout that Winograd's method needs."""
    identity = np.eye(channels, dtype=np.float32)[..., None, None]
    return g("Conv", g.input(g.random(1, channels, size, size)), identity)


def build_convolutions(size, channels, layer_count=1):
    g = Graph("static")
    x = add_image(g, channels, size)
    for _ in range(layer_count):
        x = g("Conv", x, g.random(channels, channels, 3, 3) / (3 * channels**0.5), pads=[1] * 4)
    return g


@pytest.mark.parametrize(("size", "channels"), [(13, 16), (30, 24), (29, 80)])
def test_error_scales_with_the_window(size, channels, tmp_path):
    g = build_convolutions(size, channels)
    winograd, direct = compile_both(g, tmp_path)
    for outlier in [1, 10, 40, 1e4, -1e9, 3e38]:
        image = g.arrays[0].copy()
        image[0, 3, 1::5, 2::7] *= outlier / 8
        (actual,), (expected,) = run_module(winograd, [image]), run_module(direct, [image])
        padded = np.pad(abs(image[0]).max(axis=0), 1)
        window_peaks = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).max(axis=(2, 3))
        assert (abs(actual - expected) / window_peaks).max() < 2e-5
        if outlier == 1:
            assert (actual != expected).mean() > 0.5, "ordinary tiles must use Winograd's method"


def test_large_channel_with_small_weights_hides_no_outlier(tmp_path):
    g = Graph("static")
    weights = g.random(32, 32, 3, 3) / 17
    weights[:, 0] *= 1e-4
    g("Conv", add_image(g, 32, 30), weights, pads=[1] * 4)
    image = g.arrays[0]
    image[0, 0] = 1e4
    image[0, 1, 2::9, 2::9] = 1e5
    (actual,), (expected,) = (run_module(module, [image]) for module in compile_both(g, tmp_path))
    assert (abs(actual - expected) / abs(expected).max(axis=1)).max() < 2e-5


def test_nan_spreads_only_through_windows(tmp_path):
    g = build_convolutions(32, 16, layer_count=8)
    g.arrays[0][0, 5, 15, 15] = np.nan
    (actual,) = run_module(compile_model(g.model(), tmp_path), g.arrays)
    assert np.isnan(actual).any(axis=1).sum() == 17 * 17


def test_infinite_weight_gives_infinities(tmp_path):
    g = Graph("static")
    weights = g.random(16, 16, 3, 3)
    weights[2, 4, 1, 1] = np.inf
    g("Conv", add_image(g, 16, 24), weights, pads=[1] * 4)
    (actual,) = run_module(compile_model(g.model(), tmp_path), g.arrays)
    np.testing.assert_array_equal(actual[0, 2], np.inf * g.arrays[0][0, 4])
