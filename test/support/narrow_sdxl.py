"""Writes a narrow SDXL with seeded weights as a diffusers folder, and diffusers' images from it.

`python -m narrow_sdxl FOLDER`. It is not in the zoo, whose models are single graphs.
"""

import string
import sys
from pathlib import Path
from typing import Any

import numpy as np

STEPS = 4
GUIDANCE = 5.0
PROMPTS = [
    *("a lighthouse at dusk", "two foxes", "an old map of the moon", "rain"),
    *("a bowl of plums", "", "a very long train " * 8, "blue"),
]
NEGATIVE_PROMPT = "fog"
LATENT = (1, 4, 8, 8)


def build_text(projects: bool, width: int, padding: str) -> tuple[Any, Any]:
    """A tokenizer that spells, and its encoder."""
    import transformers

    words = [letter + end for letter in string.ascii_lowercase + "!" for end in ("", "</w>")]
    words += ["<|startoftext|>", "<|endoftext|>"]
    vocabulary = {word: index for index, word in enumerate(words)}
    tokenizer = transformers.CLIPTokenizer(vocabulary, [], pad_token=padding, model_max_length=24)
    config = transformers.CLIPTextConfig(
        vocab_size=len(words),
        hidden_size=width,
        intermediate_size=2 * width,
        projection_dim=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=24,
        hidden_act="gelu" if projects else "quick_gelu",
        bos_token_id=len(words) - 2,
        eos_token_id=len(words) - 1,
    )
    kind = transformers.CLIPTextModelWithProjection if projects else transformers.CLIPTextModel
    return tokenizer, kind(config)


def main(folder: Path) -> None:
    import diffusers
    import torch

    from zoo.diffusion import narrow_unet
    from zoo.recipe import perturb

    torch.manual_seed(0)
    tokenizer, encoder = build_text(False, 32, "<|endoftext|>")
    tokenizer_2, encoder_2 = build_text(True, 32, "!")
    vae = diffusers.AutoencoderKL(
        block_out_channels=(16, 32),
        down_block_types=("DownEncoderBlock2D",) * 2,
        up_block_types=("UpDecoderBlock2D",) * 2,
        norm_num_groups=8,
        scaling_factor=0.13025,
    )
    unet = narrow_unet()
    unet.register_to_config(sample_size=LATENT[-1])
    scheduler = diffusers.EulerDiscreteScheduler(
        beta_start=0.00085,
        beta_end=0.012,
        beta_schedule="scaled_linear",
        timestep_spacing="leading",
        steps_offset=1,
    )
    models = map(perturb, (vae, encoder, encoder_2))
    pipeline = diffusers.StableDiffusionXLPipeline(
        *models, tokenizer, tokenizer_2, perturb(unet), scheduler, add_watermarker=False
    )
    pipeline.save_pretrained(folder / "model")
    pipeline.set_progress_bar_config(disable=True)

    def draw(seed: int, negative: str | None) -> Any:
        noise = np.random.default_rng(seed).standard_normal(LATENT, np.float32)
        return pipeline(
            PROMPTS[seed],
            negative_prompt=negative,
            latents=torch.from_numpy(noise),
            num_inference_steps=STEPS,
            guidance_scale=GUIDANCE,
            output_type="np",
        ).images[0]

    np.save(folder / "expected.npy", [draw(seed, None) for seed in range(len(PROMPTS))])
    np.save(folder / "expected_negative.npy", [draw(0, NEGATIVE_PROMPT)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
