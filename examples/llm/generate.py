"""Streams text from a language model of Hugging Face, compiled by Ingot."""

import argparse
import contextlib
import itertools
import logging
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import transformers

import ingot

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CARRY = {"present_*": "past_*"}


class Step(torch.nn.Module):
    """Takes any number of new tokens and the cache, and scores the token that comes next."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: torch.Tensor, *past: torch.Tensor) -> list[torch.Tensor]:
        cache = transformers.DynamicCache(list(zip(past[0::2], past[1::2], strict=True)))
        result = self.model(tokens, cache=cache, logits_to_keep=1)
        return [result.logits[:, 0], *list_tensors(result.cache)]


def list_tensors(cache: Any) -> list[torch.Tensor]:
    return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]


def export(model: Any, path: Path) -> None:
    with torch.no_grad():
        past = list_tensors(model(torch.zeros(2, 3, dtype=torch.int64)).cache)
    slots = [f"{kind}_{layer}" for layer in range(len(past) // 2) for kind in ("key", "value")]
    torch.onnx.export(
        Step(model).eval(),
        (torch.zeros(2, 5, dtype=torch.int64), *past),
        path,
        input_names=["tokens", *(f"past_{slot}" for slot in slots)],
        output_names=["logits", *(f"present_{slot}" for slot in slots)],
        dynamic_shapes=({0: "batch", 1: "sequence"}, tuple({0: "batch", 2: "past"} for _ in past)),
        verbose=False,
    )


def quantize(source: Path, path: Path) -> None:
    """Rounds the weights of the products to 4 bits, with a scale for each 32."""
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    model = onnx.load(source)
    # The last product reads the embeddings through a transpose, which the quantizer does not see.
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in [x for x in model.graph.node if x.op_type == "Transpose" and x.input[0] in weights]:
        turned = onnx.numpy_helper.to_array(weights[node.input[0]]).T
        model.graph.initializer.append(onnx.numpy_helper.from_array(turned, node.output[0]))
        model.graph.node.remove(node)
    logging.getLogger(MatMulNBitsQuantizer.__module__).setLevel(logging.WARNING)
    quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True)
    quantizer.process()
    quantizer.model.save_model_to_file(str(path), use_external_data_format=True)


def make_once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Fills a draft first, so that an interrupted export is never taken for a finished one."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (draft := Path(scratch, "draft")).mkdir()
            fill(draft)
            draft.rename(folder)
    return folder


def find_export(name: str, folder: Path, bits: int) -> Path:
    """The model's ONNX file in `folder`, which is made if it is not there."""

    def fill(draft: Path) -> None:
        if bits == 4:
            quantize(find_export(name, folder, 32), draft / "model.onnx")
        else:
            export(load_pretrained(name), draft / "model.onnx")

    return make_once(folder / f"{bits}-bit", fill) / "model.onnx"


def load_pretrained(name: str) -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()


def default_folder(name: str) -> Path:
    path = str(Path(name).resolve()) if Path(name).exists() else name
    return Path.home() / ".cache" / "ingot" / "llm" / path.strip("/").replace("/", "--")


def generate(module: ingot.Module, prompt: Sequence[int]) -> Iterator[int]:
    """The likeliest tokens after `prompt`, without end. The module keeps what it has seen."""
    module.reset()
    tokens = list(prompt)
    while True:
        tokens = [int(module(np.array([tokens])).argmax())]
        yield tokens[0]


def encode(tokenizer: Any, text: str) -> list[int]:
    if not tokenizer.chat_template:
        return list(tokenizer.encode(text))
    chat = [{"role": "user", "content": text}]
    return list(tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"])


def stream(tokenizer: Any, tokens: Iterable[int]) -> list[float]:
    """Prints the tokens as they come, and returns when each came."""
    streamer, times = transformers.TextStreamer(tokenizer, skip_special_tokens=True), []
    for token in tokens:
        times.append(time.perf_counter())
        if token == tokenizer.eos_token_id:
            break
        streamer.put(np.array([token]))
    streamer.end()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("prompt", nargs="?", default="Explain what a compiler does.")
    add("--model", default=MODEL, help=f"a name on Hugging Face, or a folder ({MODEL})")
    add("--bits", type=int, choices=[32, 4], default=32, help="of each weight (32)")
    add("--tokens", type=int, default=200, help="the most to generate (200)")
    add("--target", default="host", help="what to compile for (host)")
    add("--folder", type=Path, help="keeps the export (below ~/.cache/ingot/llm)")
    arguments = parser.parse_args()
    if arguments.tokens < 1 or not arguments.prompt:
        parser.error("give a prompt, and let at least one token be generated")

    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.model)
    folder = arguments.folder or default_folder(arguments.model)
    with contextlib.redirect_stdout(sys.stderr):
        exported = find_export(arguments.model, folder, arguments.bits)
    module = ingot.compile(exported, carry=CARRY, target=arguments.target)

    prompt, start = encode(tokenizer, arguments.prompt), time.perf_counter()
    times = stream(tokenizer, itertools.islice(generate(module, prompt), arguments.tokens))
    report = f"{len(prompt)} tokens of prompt in {times[0] - start:.2f} s"
    if len(times) > 1:
        report += f", then {(len(times) - 1) / (times[-1] - times[0]):.1f} tokens a second"
    print(report, file=sys.stderr)


if __name__ == "__main__":
    main()
