"""The SDXL VAE decoder in plain PyTorch, for machines without diffusers."""

from torch import Tensor, nn
from torch.nn import functional


def norm(channels: int) -> nn.Module:
    return nn.GroupNorm(32, channels, eps=1e-6)


def convolution(inputs: int, outputs: int) -> nn.Module:
    return nn.Conv2d(inputs, outputs, 3, padding=1)


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = nn.Sequential(norm(inputs), nn.SiLU(), convolution(inputs, outputs))
        self.second = nn.Sequential(norm(outputs), nn.SiLU(), convolution(outputs, outputs))
        self.shortcut = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.shortcut(x) + self.second(self.first(x))


class Attention(nn.Module):
    """One head, over all the pixels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = norm(channels)
        self.inputs = nn.ModuleList(nn.Linear(channels, channels) for _ in range(3))
        self.output = nn.Linear(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        pixels = self.norm(x).flatten(2).transpose(1, 2)[:, None]
        mixed = functional.scaled_dot_product_attention(*(each(pixels) for each in self.inputs))
        return x + self.output(mixed[:, 0]).transpose(1, 2).reshape(x.shape)


def build_decoder() -> nn.Module:
    layers = [nn.Conv2d(4, 4, 1), convolution(4, 512)]
    layers += [Residual(512, 512), Attention(512), Residual(512, 512)]
    for inputs, outputs in [(512, 512), (512, 512), (512, 256), (256, 128)]:
        layers += [
            Residual(inputs, outputs),
            Residual(outputs, outputs),
            Residual(outputs, outputs),
        ]
        if outputs != 128:
            layers += [nn.Upsample(scale_factor=2), convolution(outputs, outputs)]
    return nn.Sequential(*layers, norm(128), nn.SiLU(), convolution(128, 3))
