"""How a model is described to the exporter."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

Tensors = dict[str, Tensor]
Axes = Mapping[int, str]

BATCH: Axes = {0: "batch"}
TOKENS: Axes = {0: "batch", 1: "sequence"}


class Adapter(nn.Module):
    """Gives a model a flat signature: tensors in, a tuple of tensors out."""

    def __init__(self, model: nn.Module, call: Callable[..., Sequence[Tensor]]) -> None:
        super().__init__()
        self.model = model
        self.call = call

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.call(self.model, *inputs))


@dataclass(frozen=True)
class Recipe:
    """A model, the inputs it is traced with and the inputs it is tested with."""

    module: Adapter
    trace_inputs: Tensors
    test_inputs: Tensors
    dynamic_axes: Mapping[str, Axes]
    output_names: Sequence[str]
    int8: Literal["static", "dynamic"] | None = None


def perturb(model: nn.Module) -> nn.Module:
    """Moves biases and norm scales off 0 and 1, where exporters fold them away."""
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.ndim == 1:
                parameter.add_(0.05 * torch.randn_like(parameter))
    return model.eval()
