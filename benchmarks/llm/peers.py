"""Converts the model for ONNX Runtime and llama.cpp, and runs it as their makers advise."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from examples.llm.generate import load_pretrained, make_once


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"error: {' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def build_for_onnxruntime(source: Path, folder: Path, precision: str) -> Path:
    """With the model builder of ONNX Runtime GenAI, whose graph has fused operators throughout, a
    cache that is updated in place, and int8 arithmetic for 4-bit weights."""

    def build(draft: Path) -> None:
        # The builder does not find the base of the rotations where transformers 5 keeps it.
        config = json.loads((source / "config.json").read_text())
        config["rope_embedding_base"] = config["rope_theta"]
        (amended := draft / "source").mkdir()
        (amended / "config.json").write_text(json.dumps(config))
        for file in source.iterdir():
            if file.name != "config.json":
                (amended / file.name).symlink_to(file)

        flags: list[str | Path] = ["-i", amended, "-o", draft, "-c", draft / "cache"]
        flags += ["-p", precision, "-e", "cpu", "--extra_options", "hf_token=false"]
        run(sys.executable, "-m", "onnxruntime_genai.models.builder", *flags, "prune_lm_head=true")

    return make_once(folder / f"onnxruntime-{precision}", build)


def generate_with_onnxruntime(
    folder: Path, prompt: Sequence[int], threads: int, most: int
) -> Iterator[int]:
    import onnxruntime_genai as genai

    config = genai.Config(str(folder))
    options = {"intra_op_num_threads": threads}
    config.overlay(json.dumps({"model": {"decoder": {"session_options": options}}}))
    model = genai.Model(config)
    settings = genai.GeneratorParams(model)
    length = len(prompt) + most + 1
    settings.set_search_options(
        do_sample=False, min_length=length, max_length=length, past_present_share_buffer=True
    )
    generator = genai.Generator(model, settings)
    generator.append_tokens(np.array([prompt], np.int32))
    while True:
        generator.generate_next_token()
        yield int(generator.get_next_tokens()[0])


def write_gguf(source: Path, path: Path) -> None:
    """A Llama with a byte-pair tokenizer, in f32."""
    import gguf

    model = load_pretrained(str(source))
    config: Any = model.config
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])

    pairs = json.loads((source / "tokenizer.json").read_text())["model"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(pairs["vocab"], key=pairs["vocab"].get))
    writer.add_token_merges([x if isinstance(x, str) else " ".join(x) for x in pairs["merges"]])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        weight = parameter.detach().numpy()
        # llama.cpp rotates neighbouring features, and transformers the two halves of a head.
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            halves = weight.reshape(-1, 2, config.head_dim // 2, weight.shape[1])
            weight = halves.swapaxes(1, 2).reshape(weight.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def build_for_llama_cpp(source: Path, folder: Path, kind: str) -> Path:
    def build(draft: Path) -> None:
        if kind == "F32":
            write_gguf(source, draft / "model.gguf")
        else:
            wide = build_for_llama_cpp(source, folder, "F32")
            run("llama-quantize", wide, draft / "model.gguf", kind)

    return make_once(folder / f"llama.cpp-{kind}", build) / "model.gguf"


def time_llama_cpp(model: Path, context: int, tokens: int, threads: int) -> float:
    """Tokens a second by its own benchmark, with or without its flash attention."""
    flags = f"-p 0 -d {context} -n {tokens} -t {threads} -fa 0,1 -r 3 -o json".split()
    results = json.loads(run("llama-bench", "-m", model, *flags))
    return float(max(np.median(result["samples_ts"]) for result in results))
