"""The image half of Stable Diffusion XL."""

from typing import Any

import diffusers
import torch
from torch import Tensor

from zoo.recipe import BATCH, TOKENS, Adapter, Axes, Recipe, Tensors, perturb

LATENT: Axes = {0: "batch", 2: "height", 3: "width"}


def narrow_unet() -> Any:
    """It has SDXL's three levels, and its text and time conditioning."""
    return diffusers.UNet2DConditionModel(
        block_out_channels=(32, 64, 128),
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"),
        layers_per_block=1,
        norm_num_groups=8,
        attention_head_dim=(1, 2, 4),
        cross_attention_dim=64,
        use_linear_projection=True,
        addition_embed_type="text_time",
        addition_time_embed_dim=8,
        projection_class_embeddings_input_dim=32 + 6 * 8,
    )


def sdxl_unet() -> Recipe:
    def call(m: Any, x: Tensor, t: Tensor, text: Tensor, pool: Tensor, ids: Tensor) -> list[Tensor]:
        return [m(x, t, text, added_cond_kwargs={"text_embeds": pool, "time_ids": ids}).sample]

    def inputs(batch: int, height: int, width: int, length: int) -> Tensors:
        return {
            "latent": torch.randn(batch, 4, height, width),
            "timestep": torch.tensor([981.0]),
            "text": torch.randn(batch, length, 64),
            "text_embeds": torch.randn(batch, 32),
            "time_ids": torch.tensor([1024.0, 1024, 0, 0, 1024, 1024]).repeat(batch, 1),
        }

    return Recipe(
        Adapter(perturb(narrow_unet()), call),
        trace_inputs=inputs(2, 16, 24, 9),
        test_inputs=inputs(3, 32, 20, 64),
        dynamic_axes={"latent": LATENT, "text": TOKENS, "text_embeds": BATCH, "time_ids": BATCH},
        output_names=["noise"],
    )


def sdxl_vae_decoder() -> Recipe:
    """The SDXL VAE decoder at full width, on small latents."""
    model = diffusers.AutoencoderKL(
        block_out_channels=(128, 256, 512, 512),
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        layers_per_block=2,
        scaling_factor=0.13025,
    )
    return Recipe(
        Adapter(perturb(model), lambda m, x: [m.decode(x / m.config.scaling_factor).sample]),
        trace_inputs={"latent": torch.randn(2, 4, 4, 6)},
        test_inputs={"latent": torch.randn(1, 4, 8, 10)},
        dynamic_axes={"latent": LATENT},
        output_names=["image"],
    )
