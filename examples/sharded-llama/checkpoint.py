"""Reads a Llama's checkpoint, or invents a small one, and deals its weights out to ranks."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 - lets NumPy hold the bfloat16 of a checkpoint
import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

SMALL = {
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_attention_heads": 16,
    "num_key_value_heads": 8,
    "head_dim": 16,
    "vocab_size": 256,
    "rms_norm_eps": 1e-5,
}
Weights = dict[str, np.ndarray]


@dataclass(frozen=True)
class Llama:
    """A model as Hugging Face describes it: its config.json, and its weights by name."""

    config: dict[str, Any]
    read: Callable[[str], np.ndarray]

    @property
    def layers(self) -> range:
        return range(self.config["num_hidden_layers"])

    @property
    def heads(self) -> int:
        return int(self.config["num_attention_heads"])

    @property
    def key_heads(self) -> int:
        return int(self.config.get("num_key_value_heads", self.heads))

    @property
    def depth(self) -> int:
        return int(self.config.get("head_dim") or self.config["hidden_size"] // self.heads)


def load(folder: Path) -> Llama:
    config = json.loads((folder / "config.json").read_text())
    if config["model_type"] != "llama" or config.get("attention_bias") or config.get("mlp_bias"):
        raise SystemExit(f"error: {folder} does not hold a Llama without biases")
    files = [safe_open(path, "numpy") for path in folder.glob("*.safetensors")]
    homes = {name: file for file in files for name in file.keys()}  # noqa: SIM118 - it is no dict

    def read(name: str) -> np.ndarray:
        if name == "lm_head.weight" and config.get("tie_word_embeddings"):
            name = "model.embed_tokens.weight"
        return np.asarray(homes[name].get_tensor(name), np.float32)

    return Llama(config, read)


def invent(folder: Path, layers: int) -> None:
    """Writes the checkpoint of a small Llama with random weights."""
    config = SMALL | {"model_type": "llama", "num_hidden_layers": layers}
    hidden, inner, depth = (
        int(SMALL[key]) for key in ("hidden_size", "intermediate_size", "head_dim")
    )
    queries, keys = (int(SMALL[f"num_{kind}_heads"]) * depth for kind in ("attention", "key_value"))
    shapes: dict[str, tuple[int, ...]] = {"model.norm": (hidden,)}
    shapes["model.embed_tokens"] = shapes["lm_head"] = (int(SMALL["vocab_size"]), hidden)
    for layer in range(layers):
        for name, shape in {
            "input_layernorm": (hidden,),
            "self_attn.q_proj": (queries, hidden),
            "self_attn.k_proj": (keys, hidden),
            "self_attn.v_proj": (keys, hidden),
            "self_attn.o_proj": (hidden, queries),
            "post_attention_layernorm": (hidden,),
            "mlp.gate_proj": (inner, hidden),
            "mlp.up_proj": (inner, hidden),
            "mlp.down_proj": (hidden, inner),
        }.items():
            shapes[f"model.layers.{layer}.{name}"] = shape
    random = np.random.default_rng(0)
    weights = {
        f"{name}.weight": random.normal(len(shape) == 1, 0.1, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    save_file(weights, folder / "model.safetensors")


def rotary_frequencies(model: Llama) -> np.ndarray:
    rope = model.config.get("rope_parameters") or model.config.get("rope_scaling") or {}
    theta = rope.get("rope_theta", model.config.get("rope_theta", 10000.0))
    frequencies = float(theta) ** (-np.arange(0, model.depth, 2) / model.depth)
    kind = rope.get("rope_type", rope.get("type", "default"))
    if kind == "llama3":
        turns = rope["original_max_position_embeddings"] * frequencies / (2 * np.pi)
        bounds = [rope["low_freq_factor"], rope["high_freq_factor"]]
        frequencies *= np.interp(turns, bounds, [1 / rope["factor"], 1])
    elif kind != "default":
        raise SystemExit(f"error: rotary scaling {kind!r} is not supported; only 'llama3' is")
    return frequencies.astype(np.float32)


def shared_weights(model: Llama) -> Weights:
    weights = {
        "embedding": model.read("model.embed_tokens.weight"),
        "frequencies": rotary_frequencies(model),
        "norm": model.read("model.norm.weight"),
    }
    for layer in model.layers:
        for name, source in (("attention", "input"), ("feed_forward", "post_attention")):
            weights[f"{name}_norm{layer}"] = model.read(
                f"model.layers.{layer}.{source}_layernorm.weight"
            )
    return weights


def rank_weights(model: Llama, rank: int, ranks: int) -> Weights:
    """A rank has whole heads, a part of each inner layer, and a part of the vocabulary."""
    keys = max(model.key_heads // ranks, 1)

    def own(name: str, axis: int = 0, parts: int = ranks) -> np.ndarray:
        return np.split(model.read(f"{name}.weight"), parts, axis)[rank * parts // ranks].copy()

    weights = {"head": own("lm_head")}
    for layer in model.layers:
        attention, mlp = (f"model.layers.{layer}.{name}" for name in ("self_attn", "mlp"))
        # With more ranks than heads of keys, neighbours have the same one.
        heads = [own(f"{attention}.q_proj")]
        heads += [own(f"{attention}.{x}_proj", parts=model.key_heads // keys) for x in "kv"]
        hidden = heads[0].shape[1]
        grouped = np.concatenate([rows.reshape(keys, -1, hidden) for rows in heads], axis=1)
        weights[f"qkv{layer}"] = grouped.reshape(-1, hidden)
        weights[f"output{layer}"] = own(f"{attention}.o_proj", axis=1)
        weights[f"gate{layer}"] = own(f"{mlp}.gate_proj")
        weights[f"up{layer}"] = own(f"{mlp}.up_proj")
        weights[f"down{layer}"] = own(f"{mlp}.down_proj", axis=1)
    return {f"{name}.{rank}": weight for name, weight in weights.items()}
