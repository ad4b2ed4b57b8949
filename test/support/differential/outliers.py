"""Seeded convolutional networks on images with outliers, and a bound on each pixel's error."""

import random
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from graphs import Graph

OUTLIERS = [1e3, 1e4, -1e9, 1e20, np.nan, np.inf, -np.inf]
# The error allowed in an output, as a fraction of the largest value that it is computed from.
TOLERANCE = 1e-4


def get_windows(x: np.ndarray, edge: int, padding: int) -> np.ndarray:
    padded = np.pad(x, [(0, 0)] * (x.ndim - 2) + [(padding, padding)] * 2)
    return sliding_window_view(padded, (edge, edge), axis=(-2, -1))


def find_pixel_magnitudes(x: np.ndarray) -> np.ndarray:
    return np.asarray(np.where(np.isfinite(x), abs(x), 0).max(axis=1, keepdims=True))


class OutlierNetwork:
    """Evaluates `graph` in f64 as it grows. `magnitudes` has one value for each pixel."""

    def __init__(self, seed: int, steps: Sequence[int]) -> None:
        self.graph = Graph("dynamic" if seed % 3 == 0 else "static")
        self.random = random.Random(seed)
        shape = [self.random.choice([1, 2]), self.random.choice([16, 19, 32])]
        image = self.graph.random(*shape, *self.random.choices([7, 14, 18, 23, 29], k=2))
        for _ in range(self.random.randint(1, 3)):
            n, channel, y, x = map(self.random.randrange, image.shape)
            channels = self.random.choice([slice(None), slice(channel, channel + 1)])
            image[n, channels, y, x] = self.random.choice(OUTLIERS)
        if self.random.random() < 0.3:
            with np.errstate(invalid="ignore"):
                image[:, :, : image.shape[2] // 2] *= self.random.choice([0, 1e-6])
        self.name = self.graph.input(image, "n _ h w")
        self.expected = image.astype(np.float64)
        self.magnitudes = find_pixel_magnitudes(self.expected)
        for step in steps[:5]:
            self.random = random.Random(f"{seed} {step}")
            with np.errstate(invalid="ignore"):
                self.random.choice([self.add_convolution] * 3 + [self.add_activation])()
        self.graph("Identity", self.name)

    def add_convolution(self) -> None:
        edge, channels = self.random.choice([1, 3, 3, 3]), self.random.choice([16, 24, 40, 72])
        padding = self.random.choice([0, 1, 1] if min(self.expected.shape[2:]) > 2 else [1])
        weights = self.graph.random(channels, self.expected.shape[1], edge, edge)
        weights /= np.float32(np.sqrt(weights[0].size))
        self.name = self.graph("Conv", self.name, weights, pads=[padding] * 4)
        windows = get_windows(self.expected, edge, padding)
        self.expected = np.einsum("nchwyx,kcyx->nkhw", windows, weights)
        inherited = get_windows(self.magnitudes, edge, padding).max(axis=(-2, -1))
        self.magnitudes = np.maximum(inherited, find_pixel_magnitudes(self.expected))

    def add_activation(self) -> None:
        self.name = self.graph("Abs", self.name)
        self.expected = abs(self.expected)

    def check_result(self, actual: np.ndarray) -> None:
        is_finite = np.isfinite(self.expected)
        np.testing.assert_array_equal(
            np.where(np.isfinite(actual), 0, actual), np.where(is_finite, 0, self.expected)
        )
        errors = abs(np.where(is_finite, actual, 0) - np.where(is_finite, self.expected, 0))
        np.testing.assert_array_less(
            errors, TOLERANCE * self.magnitudes + np.full_like(errors, 1e-37)
        )
