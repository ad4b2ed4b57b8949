"""Text and speech transformers."""

from dataclasses import replace
from typing import Any, Literal

import torch
import transformers
from torch import Tensor, nn

from zoo.recipe import BATCH, TOKENS, Adapter, Recipe, Tensors, perturb


def padding_mask(batch: int, length: int, side: Literal["left", "right"]) -> Tensor:
    """An attention mask whose last row has two padded positions."""
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[-1, :2] = 0
    return mask if side == "left" else mask.flip(1)


def causal_decoder(model: nn.Module, layers: int, kv_heads: int, head_size: int) -> Recipe:
    """A decoder with an explicit KV cache; an empty cache makes it the prefill."""
    slots = [f"{kind}_{layer}" for layer in range(layers) for kind in ("key", "value")]

    def call(m: Any, ids: Tensor, mask: Tensor, positions: Tensor, *past: Tensor) -> list[Tensor]:
        cache = transformers.DynamicCache(list(zip(past[0::2], past[1::2], strict=True)))
        result = m(ids, attention_mask=mask, position_ids=positions, cache=cache)
        present = [t for layer in result.cache.layers for t in (layer.keys, layer.values)]
        return [result.logits, *present]

    def inputs(batch: int, length: int, past: int) -> Tensors:
        return {
            "input_ids": torch.randint(1000, (batch, length)),
            "attention_mask": padding_mask(batch, past + length, "left"),
            "position_ids": torch.arange(past, past + length).repeat(batch, 1),
            **{f"past_{slot}": torch.randn(batch, kv_heads, past, head_size) for slot in slots},
        }

    return Recipe(
        Adapter(model, call),
        trace_inputs=inputs(batch=2, length=5, past=7),
        test_inputs=inputs(batch=3, length=4, past=9),
        dynamic_axes={
            "input_ids": TOKENS,
            "attention_mask": {0: "batch", 1: "total"},
            "position_ids": TOKENS,
            **{f"past_{slot}": {0: "batch", 2: "past"} for slot in slots},
        },
        output_names=["logits", *(f"present_{slot}" for slot in slots)],
    )


def bert(config: Any) -> Recipe:
    def inputs(batch: int, length: int) -> Tensors:
        return {
            "input_ids": torch.randint(config.vocab_size, (batch, length)),
            "attention_mask": padding_mask(batch, length, "right"),
            "token_type_ids": torch.randint(2, (batch, length)),
        }

    return Recipe(
        Adapter(perturb(transformers.BertModel(config)), lambda m, *x: m(*x).to_tuple()),
        trace_inputs=inputs(2, 16),
        test_inputs=inputs(3, 23),
        dynamic_axes=dict.fromkeys(["input_ids", "attention_mask", "token_type_ids"], TOKENS),
        output_names=["hidden_state", "pooled"],
    )


def minilm() -> Recipe:
    """BERT with the full shape of MiniLM-L6-H384."""
    return bert(
        transformers.BertConfig(hidden_size=384, num_hidden_layers=6, intermediate_size=1536)
    )


def bert_base() -> Recipe:
    """BERT-base at full size."""
    return bert(transformers.BertConfig())


def minilm_int8_dynamic() -> Recipe:
    """MiniLM with int8 weights and activations quantized at run time."""
    return replace(minilm(), int8="dynamic")


def gpt2() -> Recipe:
    """A narrow two-layer GPT-2: learned positions, tanh GELU, tied embeddings."""
    config = transformers.GPT2Config(
        vocab_size=4096, n_embd=256, n_layer=2, n_head=4, bos_token_id=0, eos_token_id=0
    )
    model = perturb(transformers.GPT2LMHeadModel(config))
    return causal_decoder(model, layers=2, kv_heads=4, head_size=64)


def llama() -> Recipe:
    """A two-layer Llama: 8 query heads over 2 KV heads, RoPE, RMSNorm, SwiGLU."""
    config = transformers.LlamaConfig(
        vocab_size=4096,
        hidden_size=256,
        intermediate_size=688,
        num_hidden_layers=2,
        num_attention_heads=8,
        num_key_value_heads=2,
    )
    model = perturb(transformers.LlamaForCausalLM(config))
    return causal_decoder(model, layers=2, kv_heads=2, head_size=32)


def whisper_encoder() -> Recipe:
    """The Whisper-tiny encoder at full size: 1-D convolutions, 1500 positions."""
    config = transformers.WhisperConfig(
        d_model=384, encoder_layers=4, encoder_attention_heads=6, encoder_ffn_dim=1536
    )
    return speech_encoder(perturb(transformers.WhisperModel(config).encoder))


def speech_encoder(model: nn.Module) -> Recipe:
    return Recipe(
        Adapter(model, lambda m, mel: [m(mel).last_hidden_state]),
        trace_inputs={"mel": torch.randn(2, 80, 3000)},
        test_inputs={"mel": torch.randn(1, 80, 3000)},
        dynamic_axes={"mel": BATCH},
        output_names=["hidden_state"],
    )


def clip_text() -> Recipe:
    """A narrow three-layer CLIP text encoder with the two outputs SDXL uses."""
    end = 4095
    config = transformers.CLIPTextConfig(
        vocab_size=end + 1,
        hidden_size=256,
        intermediate_size=1024,
        projection_dim=256,
        num_hidden_layers=3,
        num_attention_heads=4,
        bos_token_id=end - 1,
        eos_token_id=end,
    )

    def call(m: Any, ids: Tensor) -> list[Tensor]:
        result = m(ids, output_hidden_states=True)
        return [result.hidden_states[-2], result.text_embeds]

    def inputs(batch: int, length: int) -> Tensors:
        ids = torch.randint(end, (batch, length))
        # Pooling reads the first end token, which differs from row to row.
        for row in range(batch):
            ids[row, length - 2 - row :] = end
        return {"input_ids": ids}

    return Recipe(
        Adapter(perturb(transformers.CLIPTextModelWithProjection(config)), call),
        trace_inputs=inputs(2, 16),
        test_inputs=inputs(3, 64),
        dynamic_axes={"input_ids": TOKENS},
        output_names=["penultimate_hidden_state", "text_embeds"],
    )
