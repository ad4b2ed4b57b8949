"""Turns a diffusers folder of Stable Diffusion XL into the four ONNX models of pipeline.py."""

import argparse
import json
from pathlib import Path
from typing import Any

import diffusers
import torch
from torch import Tensor, nn

MOST_STEPS = 100


class Text(nn.Module):
    """Both encoders, on the negative prompt and then the prompt. `keep` is 0 for an absent one."""

    def __init__(self, source: Any) -> None:
        super().__init__()
        self.first, self.second = source.text_encoder, source.text_encoder_2

    def forward(self, tokens: Tensor, keep: Tensor) -> tuple[Tensor, Tensor]:
        first = self.first(tokens[0], output_hidden_states=True)
        second = self.second(tokens[1], output_hidden_states=True)
        text = torch.cat([first.hidden_states[-2], second.hidden_states[-2]], -1)
        return text * keep[:, None, None], second.text_embeds * keep[:, None]


class Unet(nn.Module):
    """The noise that each of the two prompts sees in the latent."""

    def __init__(self, source: Any, height: int, width: int) -> None:
        super().__init__()
        self.unet = source.unet
        # The size of the original, the corner of the crop, and the size that is wanted.
        self.frame = nn.Buffer(torch.tensor([[height, width, 0, 0, height, width]] * 2).float())

    def forward(
        self, latent: Tensor, schedule: Tensor, step: Tensor, text: Tensor, pooled: Tensor
    ) -> Tensor:
        timestep, sigma, _ = schedule.index_select(0, step).unbind(1)
        scaled = (latent / (sigma**2 + 1).sqrt()).expand(2, -1, -1, -1)
        conditions = {"text_embeds": pooled, "time_ids": self.frame}
        return self.unet(scaled, timestep, text, added_cond_kwargs=conditions).sample


class Scheduler(nn.Module):
    """Classifier-free guidance, and a step of Euler's method."""

    def forward(
        self, latent: Tensor, schedule: Tensor, step: Tensor, noise: Tensor
    ) -> tuple[Tensor, Tensor]:
        _, sigma, guidance = schedule.index_select(0, step).unbind(1)
        _, next_sigma, _ = schedule.index_select(0, step + 1).unbind(1)
        guided = torch.lerp(noise[:1], noise[1:], guidance)
        return latent + guided * (next_sigma - sigma), step + 1


class Decoder(nn.Module):
    """Gives rows of RGB pixels from 0 to 1."""

    def __init__(self, source: Any) -> None:
        super().__init__()
        self.vae, config = source.vae, source.vae.config
        self.mean = nn.Buffer(torch.tensor(config.latents_mean or [0.0]).view(-1, 1, 1))
        spread = torch.tensor(config.latents_std or [1.0]).view(-1, 1, 1)
        self.scale = nn.Buffer(spread / config.scaling_factor)

    def forward(self, latent: Tensor) -> Tensor:
        image = self.vae.decode(latent * self.scale + self.mean).sample[0]
        return (image / 2 + 0.5).clamp(0, 1).permute(1, 2, 0)


def list_schedules(source: Any) -> list[dict[str, Any]]:
    """One for each number of steps, so that serving needs no diffusers."""
    scheduler = diffusers.EulerDiscreteScheduler.from_config(source.scheduler.config)
    schedules = []
    for steps in range(1, MOST_STEPS + 1):
        scheduler.set_timesteps(steps)
        schedules.append(
            {
                "timesteps": scheduler.timesteps.tolist()[:steps],
                "sigmas": scheduler.sigmas.tolist()[: steps + 1],
                "first_spread": float(scheduler.init_noise_sigma),
            }
        )
    return schedules


def export_models(source: Any, folder: Path, height: int, width: int) -> list[int]:
    """Returns the shape of a latent."""
    config, shrink = source.unet.config, source.vae_scale_factor
    length = source.tokenizer.model_max_length
    latent = torch.zeros(1, config.in_channels, height // shrink, width // shrink)
    state = {"latent": latent, "schedule": torch.ones(5, 3), "step": torch.zeros(1).long()}
    prompt = {
        "text": torch.zeros(2, length, config.cross_attention_dim),
        "pooled": torch.zeros(2, source.text_encoder_2.config.projection_dim),
    }
    words = {"tokens": torch.zeros(2, 2, length).long(), "keep": torch.ones(2)}
    parts: list[tuple[str, nn.Module, dict[str, Tensor]]] = [
        ("text", Text(source), words),
        ("unet", Unet(source, height, width), state | prompt),
        ("scheduler", Scheduler(), state | {"noise": latent.repeat(2, 1, 1, 1)}),
        ("vae", Decoder(source), {"latent": latent}),
    ]
    for name, model, inputs in parts:
        torch.onnx.export(
            model.eval(),
            tuple(inputs.values()),
            folder / f"{name}.onnx",
            input_names=list(inputs),
            dynamic_shapes=[{0: "rows"} if key == "schedule" else None for key in inputs],
            dynamo=True,
            verbose=False,
        )
    return list(latent.shape)


def export_tokenizers(source: Any, folder: Path) -> None:
    for index, tokenizer in enumerate([source.tokenizer, source.tokenizer_2]):
        plain, length = tokenizer.backend_tokenizer, tokenizer.model_max_length
        plain.enable_truncation(length)
        plain.enable_padding(
            length=length, pad_id=tokenizer.pad_token_id, pad_token=tokenizer.pad_token
        )
        plain.save(str(folder / f"tokenizer_{index}.json"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a folder with model_index.json")
    parser.add_argument("folder", type=Path, help="where to write")
    parser.add_argument("--height", type=int, help="in pixels (default: the model's own)")
    parser.add_argument("--width", type=int)
    arguments = parser.parse_args()
    index = arguments.model / "model_index.json"
    if not index.is_file():
        parser.error(f"{arguments.model} is not a diffusers folder: it has no {index.name}")
    if (kind := json.loads(index.read_text()).get("_class_name")) != "StableDiffusionXLPipeline":
        parser.error(f"{arguments.model} holds a {kind}, not a StableDiffusionXLPipeline")

    source = diffusers.StableDiffusionXLPipeline.from_pretrained(arguments.model).to(torch.float32)
    if source.scheduler.config.get("prediction_type", "epsilon") != "epsilon":
        parser.error("the scheduler here takes only a UNet that predicts noise")
    if source.unet.config.time_cond_proj_dim is not None:
        parser.error("this UNet takes the guidance as an input, which is not supported")
    shrink = source.vae_scale_factor
    height, width = (
        source.default_sample_size * shrink if size is None else size
        for size in (arguments.height, arguments.width)
    )
    if min(height, width) <= 0 or height % shrink or width % shrink:
        parser.error(f"the height and the width must be positive multiples of {shrink}")

    arguments.folder.mkdir(parents=True, exist_ok=True)
    settings = {
        "latent_shape": export_models(source, arguments.folder, height, width),
        "zeroes_absent_prompt": source.config.force_zeros_for_empty_prompt,
        "schedules": list_schedules(source),
    }
    (arguments.folder / "pipeline.json").write_text(json.dumps(settings))
    export_tokenizers(source, arguments.folder)


if __name__ == "__main__":
    main()
