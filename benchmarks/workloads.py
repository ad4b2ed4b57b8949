"""What is timed: the zoo's models, each with the inputs to time it on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

MakeInputs = Callable[[np.random.Generator], list[np.ndarray]]


def noise(*shape: int) -> MakeInputs:
    return lambda random: [random.standard_normal(shape, np.float32)]


def sentence(length: int) -> MakeInputs:
    """Token ids, attention mask and token types."""
    shape = (1, length)
    return lambda random: [
        random.integers(30522, size=shape),
        np.ones(shape, np.int64),
        np.zeros(shape, np.int64),
    ]


def next_token(past: int, layers: int, heads: int, head_size: int) -> MakeInputs:
    """A token, its attention mask and position, and the keys and values before it."""
    return lambda random: [
        random.integers(1000, size=(1, 1)),
        np.ones((1, past + 1), np.int64),
        np.full((1, 1), past, np.int64),
        *random.standard_normal((2 * layers, 1, heads, past, head_size), np.float32),
    ]


@dataclass(frozen=True)
class Workload:
    make_inputs: MakeInputs
    in_mean: bool = True
    quantized: bool = False


IMAGE = noise(1, 3, 224, 224)
WORKLOADS = {
    "resnet18": Workload(IMAGE),
    "resnet50": Workload(IMAGE),
    "mobilenet_v2": Workload(IMAGE),
    "vit": Workload(IMAGE),
    "minilm": Workload(sentence(128)),
    "whisper_encoder": Workload(noise(1, 80, 3000)),
    "sdxl_vae_decoder": Workload(noise(1, 4, 16, 16)),
    "resnet18_int8_static": Workload(IMAGE, in_mean=False, quantized=True),
    "minilm_int8_dynamic": Workload(sentence(128), in_mean=False, quantized=True),
    "llama": Workload(next_token(past=128, layers=2, heads=2, head_size=32), in_mean=False),
}
