"""Tokens a second of examples/llm on an NVIDIA GPU, beside PyTorch, with weights from a seed.

`python -m benchmarks.llm.pack FOLDER` makes a folder that holds this file. It needs only NumPy,
PyTorch, safetensors and transformers, and so calls the runtime through ctypes.
"""

import ctypes
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from ctypes import byref, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch
import transformers
from transformers.models.llama.modeling_llama import apply_rotary_pos_emb

HERE = Path(__file__).parent
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
ELEMENT_I64 = 4
# The error allowed in a logit, as a fraction of the largest.
PRECISIONS = {"f32": (torch.float32, 1e-4), "f16": (torch.float16, 2e-2)}

# Takes tokens, and gives the logits of the next on the host.
Step = Callable[[list[int]], np.ndarray]


def start_ingot(module: Path, parameters: Path, vocabulary: int) -> Step:
    library = ctypes.CDLL(str(HERE / "libingot-runtime.so"))
    library.ingot_status_message.restype = ctypes.c_char_p

    def call(name: str, *arguments: object) -> None:
        function = getattr(library, f"ingot_{name}")
        function.restype = c_void_p
        if status := function(*arguments):
            raise SystemExit(f"error: {library.ingot_status_message(c_void_p(status)).decode()}")

    def make(name: str, *arguments: object) -> c_void_p:
        call(name, *arguments, byref(result := c_void_p()))
        return result

    files, loaded = make("parameters_create"), make("module_load_file", bytes(module))
    call("parameters_add_file", files, None, bytes(parameters))
    program = make("program_create_with_parameters", loaded, files, None, c_size_t(0), 0)
    context, one = make("context_create", program), c_size_t(1)

    def step(tokens: list[int]) -> np.ndarray:
        data, logits = (c_int64 * len(tokens))(*tokens), np.empty(vocabulary, np.float32)
        shape = (c_int64 * 2)(1, len(tokens)), c_size_t(2)
        given = make("tensor_wrap", ELEMENT_I64, *shape, data, c_size_t(8 * len(data)), None, None)
        call("context_call", context, c_size_t(0), byref(given), one, byref(got := c_void_p()), one)
        call("tensor_read", got, c_void_p(logits.ctypes.data), c_size_t(logits.nbytes))
        for tensor in (given, got):
            library.ingot_tensor_release(tensor)
        return logits

    return step


def start_transformers(model: Any) -> Step:
    cache = transformers.DynamicCache()

    def step(tokens: list[int]) -> np.ndarray:
        ids = torch.tensor([tokens], device=DEVICE)
        logits = model(ids, past_key_values=cache, logits_to_keep=1).logits
        return np.asarray(logits[0, 0].float().cpu())

    return step


def start_graph(model: Any, capacity: int) -> Step:
    """PyTorch without Python's cost: a cache of fixed size, and a CUDA graph for one token."""
    body, config = model.model, model.config
    shape = (len(body.layers), 2, 1, config.num_key_value_heads, capacity, config.head_dim)
    caches = torch.zeros(shape, dtype=model.dtype, device=DEVICE)
    slots = torch.arange(capacity, device=DEVICE)

    def forward(ids: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        x = body.embed_tokens(ids)[None]
        angles, seen = body.rotary_emb(x, positions[None]), slots <= positions[:, None]
        for layer, (keys, values) in zip(body.layers, caches, strict=True):
            h, block = layer.input_layernorm(x), layer.self_attn
            q, k, v = (
                project(h).unflatten(2, (-1, config.head_dim)).transpose(1, 2)
                for project in (block.q_proj, block.k_proj, block.v_proj)
            )
            q, k = apply_rotary_pos_emb(q, k, *angles)
            keys.index_copy_(2, positions, k)
            values.index_copy_(2, positions, v)
            h = torch.nn.functional.scaled_dot_product_attention(
                q, keys, values, seen, enable_gqa=True
            )
            x = x + block.o_proj(h.transpose(1, 2).flatten(2))
            x = x + layer.mlp(layer.post_attention_layernorm(x))
        return model.lm_head(body.norm(x[0, -1])).float()

    given = torch.zeros(2, 1, dtype=torch.int64, device=DEVICE)
    logits, length = forward(*given), 0
    if DEVICE == "cuda":
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            logits = forward(*given)

    def step(tokens: list[int]) -> np.ndarray:
        nonlocal length
        both = torch.tensor([tokens, range(length, length := length + len(tokens))])
        if len(tokens) > 1 or DEVICE != "cuda":
            return np.asarray(forward(*both.to(DEVICE)).cpu())
        given.copy_(both)
        graph.replay()
        return np.asarray(logits.cpu())

    return step


def write_parameters(model: Any, sources: dict[str, tuple[str, bool]], path: Path) -> None:
    """`sources` has the model's weight for each parameter, and whether it is transposed."""
    tensors = safetensors.numpy.load_file(HERE / "kept.safetensors")
    for name, (source, is_transposed) in sources.items():
        weight = model.get_parameter(source).numpy()
        tensors[name] = np.ascontiguousarray(weight.T if is_transposed else weight)
    safetensors.numpy.save_file(tensors, path)


def decode(step: Step, prompt: list[int], tokens: list[int]) -> tuple[np.ndarray, float]:
    """The logits after the prompt and after each token, and the tokens a second."""
    logits, times = [step(prompt)], []
    for token in tokens:
        start = time.perf_counter()
        logits.append(step([token]))
        times.append(time.perf_counter() - start)
    return np.stack(logits), 1 / statistics.median(times)


def compare(context: int, count: int, parameters: Path) -> bool:
    torch.manual_seed(0)
    config = transformers.AutoConfig.from_pretrained(HERE)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32).eval()
    write_parameters(model, json.loads((HERE / "sources.json").read_text()), parameters)
    tokens = torch.randint(config.vocab_size, (context + count,)).tolist()
    prompt, tokens = tokens[:context], tokens[context:]

    expected, agree = None, True
    for name, (dtype, tolerance) in PRECISIONS.items():
        model.to(DEVICE, dtype)
        engines = {
            "transformers": start_transformers(model),
            "PyTorch in a graph": start_graph(model, context + count),
            "Ingot": start_ingot(HERE / f"{name}.ingot", parameters, config.vocab_size),
        }
        for engine, step in engines.items():
            logits, rate = decode(step, prompt, tokens)
            expected = logits if expected is None else expected
            error = np.abs(logits - expected).max() / np.abs(expected).max()
            agree &= engine != "Ingot" or error < tolerance
            print(f"{name}  {engine:<20}{rate:8.1f} tokens a second, error {error:.1e}", flush=True)
    return agree


if __name__ == "__main__":
    sizes = [int(text) for text in sys.argv[1:]] or [1024, 64]
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        if not compare(sizes[0], sizes[1], Path(scratch, "weights.safetensors")):
            raise SystemExit("error: Ingot's logits are not those of transformers")
