"""Exports models, each to its own folder with inputs and expected outputs."""

import argparse
from collections.abc import Callable
from pathlib import Path

import torch

from zoo import diffusion, language, pretrained, vision
from zoo.export import write_case
from zoo.recipe import Recipe

MODELS: dict[str, Callable[[], Recipe]] = {
    build.__name__: build
    for build in (
        vision.resnet18,
        vision.resnet18_int8_static,
        vision.resnet18_pretrained,
        vision.resnet50,
        vision.mobilenet_v2,
        vision.mobilenet_v3,
        vision.vit,
        language.minilm,
        language.minilm_int8_dynamic,
        language.bert_base,
        language.gpt2,
        language.llama,
        language.whisper_encoder,
        language.clip_text,
        diffusion.sdxl_unet,
        diffusion.sdxl_vae_decoder,
        pretrained.distilgpt2_pretrained,
        pretrained.vit_base_pretrained,
        pretrained.whisper_encoder_pretrained,
        pretrained.whisper_decoder_pretrained,
        pretrained.t5_small_pretrained,
        pretrained.detr_pretrained,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m zoo", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(MODELS)}")
    parser.add_argument("--exporter", choices=["dynamo", "legacy"], default="dynamo")
    parser.add_argument("--opset", type=int, help="default: the exporter's own")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.names if name not in MODELS]:
        parser.error(f"unknown models: {', '.join(unknown)}")

    for name in arguments.names or MODELS:
        torch.manual_seed(0)
        write_case(MODELS[name](), arguments.folder / name, arguments.exporter, arguments.opset)
        print(f"wrote {arguments.folder / name}", flush=True)


if __name__ == "__main__":
    main()
