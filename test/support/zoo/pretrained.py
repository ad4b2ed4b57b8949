"""Published checkpoints, downloaded from Hugging Face."""

from typing import Any

import torch
import transformers
from torch import Tensor

from zoo.language import causal_decoder, padding_mask, speech_encoder
from zoo.recipe import BATCH, TOKENS, Adapter, Recipe, Tensors
from zoo.vision import vision_transformer

WHISPER = "openai/whisper-tiny"


def distilgpt2_pretrained() -> Recipe:
    """DistilGPT2 with an explicit KV cache."""
    model = transformers.GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2")
    return causal_decoder(model, layers=6, kv_heads=12, head_size=64)


def vit_base_pretrained() -> Recipe:
    """ViT-Base/16 with its ImageNet classifier."""
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return vision_transformer(model, batch=1)


def whisper_encoder_pretrained() -> Recipe:
    """Whisper-tiny's encoder, over 30 seconds of spectrogram."""
    return speech_encoder(transformers.WhisperModel.from_pretrained(WHISPER).encoder)


def whisper_decoder_pretrained() -> Recipe:
    """Whisper-tiny's decoder, which attends to 1500 encoded positions."""
    model = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER)

    def call(m: Any, ids: Tensor, audio: Tensor) -> list[Tensor]:
        return [m(decoder_input_ids=ids, encoder_outputs=(audio,), use_cache=False).logits]

    def inputs(batch: int, length: int) -> Tensors:
        ids = torch.randint(model.config.vocab_size, (batch, length))
        return {"input_ids": ids, "audio": torch.randn(batch, 1500, 384)}

    return Recipe(
        Adapter(model, call),
        trace_inputs=inputs(2, 5),
        test_inputs=inputs(3, 7),
        dynamic_axes={"input_ids": TOKENS, "audio": BATCH},
        output_names=["logits"],
    )


def t5_small_pretrained() -> Recipe:
    """T5-Small's encoder and decoder, whose position biases are computed in the graph."""
    # With SDPA, PyTorch 2.16's exporter fails on a view whose strides its decomposition changed.
    model = transformers.T5ForConditionalGeneration.from_pretrained(
        "google-t5/t5-small", attn_implementation="eager"
    )

    def call(m: Any, ids: Tensor, mask: Tensor, answer: Tensor) -> list[Tensor]:
        result = m(ids, attention_mask=mask, decoder_input_ids=answer, use_cache=False)
        return [result.logits, result.encoder_last_hidden_state]

    def inputs(batch: int, length: int, answer: int) -> Tensors:
        return {
            "input_ids": torch.randint(32000, (batch, length)),
            "attention_mask": padding_mask(batch, length, "right"),
            "decoder_input_ids": torch.randint(32000, (batch, answer)),
        }

    return Recipe(
        Adapter(model, call),
        trace_inputs=inputs(2, 9, 5),
        test_inputs=inputs(3, 40, 19),
        dynamic_axes={
            "input_ids": TOKENS,
            "attention_mask": TOKENS,
            "decoder_input_ids": {0: "batch", 1: "answer"},
        },
        output_names=["logits", "encoded"],
    )


def detr_pretrained() -> Recipe:
    """DETR on ResNet-50, for images of any size."""
    model = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    return Recipe(
        Adapter(model, lambda m, image: m(image).to_tuple()[:2]),
        trace_inputs={"image": torch.randn(2, 3, 160, 224)},
        test_inputs={"image": torch.randn(1, 3, 250, 333)},
        dynamic_axes={"image": {0: "batch", 2: "height", 3: "width"}},
        output_names=["logits", "boxes"],
    )
