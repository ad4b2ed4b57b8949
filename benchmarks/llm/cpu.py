"""Tokens a second of examples/llm on the CPU, after checking them against transformers."""

import itertools
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import torch
import transformers
from huggingface_hub import snapshot_download

import ingot
from benchmarks.llm import peers
from benchmarks.timing import wait_until_idle
from devtools.workspace import JOBS, ROOT
from examples.llm import generate as example

CONTEXT = 1024
CHECKED_TOKENS = 64
TOKENS_A_ROUND = 12
# For each of Ingot's modules, the weights of ONNX Runtime and of llama.cpp.
RIVALS = {"f32": ("fp32", "BF16"), "f32 in memory": ("fp32", "F32"), "4-bit": ("int4", "Q4_0")}
EXACT = ("f32", "f32 in memory", "ONNX Runtime fp32")


def take(tokens: Iterator[int], count: int) -> list[int]:
    return list(itertools.islice(tokens, count))


def generate_with_transformers(source: Path, prompt: Sequence[int], count: int) -> list[int]:
    model = example.load_pretrained(str(source))
    model.generation_config.eos_token_id = None
    tokens = model.generate(torch.tensor([prompt]), max_new_tokens=count, do_sample=False)
    return list(tokens[0, len(prompt) :].tolist())


def measure_rates(engines: Mapping[str, Iterator[int]], rounds: int) -> dict[str, float]:
    """The engines take turns, and each has the same context in each round."""
    samples: dict[str, list[float]] = {name: [] for name in engines}
    for _ in range(rounds):
        for name, tokens in engines.items():
            wait_until_idle()
            # The first wakes the workers, and in the first round reads the prompt.
            times = [time.perf_counter() for _ in itertools.islice(tokens, TOKENS_A_ROUND)]
            samples[name] += [after - before for before, after in itertools.pairwise(times)]
    return {name: 1 / statistics.median(times) for name, times in samples.items()}


def compile_modules(folder: Path, scratch: Path) -> dict[str, tuple[Path, list[Path]]]:
    """Each module, and its files of parameters."""
    weights = scratch / "weights.safetensors"
    modules = {}
    # This model's f32 weights are all bf16 numbers, and so Ingot keeps them in half the memory,
    # unless they are in a file that could be swapped.
    for name, bits, files in [("f32", 32, []), ("f32 in memory", 32, [weights]), ("4-bit", 4, [])]:
        path, model = scratch / f"{name}.ingot", example.find_export(example.MODEL, folder, bits)
        flags = [f"--export-parameters={file}" for file in files]
        ingot.compile(model, carry=example.CARRY, options=flags).save(path)
        modules[name] = path, files
    return modules


def measure_decoding(thread_counts: Sequence[int], rounds: int) -> None:
    source = Path(snapshot_download(example.MODEL, allow_patterns=["*.json", "*.safetensors"]))
    folder = example.default_folder(example.MODEL)
    text = (ROOT / "LICENSE").read_text()
    prompt = transformers.AutoTokenizer.from_pretrained(source).encode(text)[:CONTEXT]
    expected = generate_with_transformers(source, prompt, CHECKED_TOKENS)
    print(f"{example.MODEL}: tokens a second after {len(prompt)} tokens, at batch 1")

    with tempfile.TemporaryDirectory() as scratch:
        modules = compile_modules(folder, Path(scratch))
        for name, tokens in start_engines(source, folder, modules, prompt, JOBS, rounds).items():
            if name in EXACT and take(tokens, CHECKED_TOKENS) != expected:
                raise SystemExit(f"error: the tokens of {name} are not those of transformers")
        print(f"In f32, both engines give the same {CHECKED_TOKENS} tokens as transformers.")

        print(f"{'weights':<15}{'threads':>7}{'Ingot':>8}{'ONNX Runtime':>14}{'ratio':>7}", end="")
        print(f"{'llama.cpp':>11}" if shutil.which("llama-bench") else "  (no llama-bench on PATH)")
        for threads in thread_counts:
            engines = start_engines(source, folder, modules, prompt, threads, rounds)
            rates = measure_rates(engines, rounds)
            del engines
            print_rates(source, folder, rates, threads)


def start_engines(
    source: Path,
    folder: Path,
    modules: Mapping[str, tuple[Path, list[Path]]],
    prompt: Sequence[int],
    threads: int,
    rounds: int,
) -> dict[str, Iterator[int]]:
    engines = {
        name: example.generate(ingot.load(path, threads=threads, parameters=files), prompt)
        for name, (path, files) in modules.items()
    }
    most = max(rounds * TOKENS_A_ROUND, CHECKED_TOKENS)
    for precision in ("fp32", "int4"):
        model = peers.build_for_onnxruntime(source, folder, precision)
        tokens = peers.generate_with_onnxruntime(model, prompt, threads, most)
        engines[f"ONNX Runtime {precision}"] = tokens
    return engines


def print_rates(source: Path, folder: Path, rates: Mapping[str, float], threads: int) -> None:
    for name, (precision, kind) in RIVALS.items():
        ours, theirs = rates[name], rates[f"ONNX Runtime {precision}"]
        line = f"{name:<15}{threads:>7}{ours:>8.1f}{theirs:>14.1f}{ours / theirs:>7.2f}"
        if shutil.which("llama-bench"):
            model = peers.build_for_llama_cpp(source, folder, kind)
            line += f"{peers.time_llama_cpp(model, CONTEXT, TOKENS_A_ROUND, threads):>11.1f} {kind}"
        print(line, flush=True)
