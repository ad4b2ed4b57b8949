"""Draws a PNG for each prompt, with the modules that were compiled from export_sdxl.py's models."""

import argparse
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from PIL import Image
from pipeline import Pipeline, Request
from tokenizers import Tokenizer

import ingot


def make_requests(arguments: argparse.Namespace) -> list[Request]:
    paths = [arguments.folder / f"tokenizer_{index}.json" for index in range(2)]
    tokenizers = [Tokenizer.from_str(path.read_text()) for path in paths]
    requests = []
    for seed, prompt in enumerate(arguments.prompts, arguments.seed):
        texts = [arguments.negative_prompt or "", prompt]
        tokens = [[tokenizer.encode(text).ids for text in texts] for tokenizer in tokenizers]
        has_negative = arguments.negative_prompt is not None
        requests.append(
            Request(np.array(tokens), has_negative, seed, arguments.steps, arguments.guidance)
        )
    return requests


def draw(arguments: argparse.Namespace) -> None:
    requests = make_requests(arguments)
    pipeline = Pipeline(arguments.folder, arguments.device or ["local-task"], arguments.in_flight)
    arguments.output.mkdir(parents=True, exist_ok=True)
    for index, image in enumerate(pipeline.draw_all(requests)):
        if np.isnan(image).any():
            raise ValueError("the image is not a number; if f16 overflows, use --precision=bf16")
        path = arguments.output / f"image_{index}.png"
        Image.fromarray((image * 255).round().astype(np.uint8)).save(path)
        print(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="with text.ingot, unet.ingot, scheduler.ingot and vae.ingot")
    add("prompts", nargs="+", metavar="PROMPT")
    add("--negative-prompt")
    add("--steps", type=int, default=30, help="(30)")
    add("--guidance", type=float, default=5, help="(5)")
    add("--seed", type=int, default=0, help="of the first image; the others count on (0)")
    add("--device", action="append", metavar="URI", help="may be repeated (local-task)")
    add("--in-flight", type=int, default=2, help="requests at a time on each device (2)")
    add("--output", type=Path, default=Path(), help="the folder for image_N.png (.)")
    add("--trace", type=Path, metavar="FILE.json", help="write a timeline")
    arguments = parser.parse_intermixed_args()
    if arguments.in_flight < 1:
        parser.error("--in-flight must be at least 1")
    try:
        with ingot.trace(arguments.trace) if arguments.trace else nullcontext():
            draw(arguments)
    except (ingot.Error, MemoryError, OSError, ValueError) as error:
        raise SystemExit(f"error: {error}") from None


if __name__ == "__main__":
    main()
