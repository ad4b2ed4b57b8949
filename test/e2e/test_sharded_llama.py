"""examples/sharded-llama, against a plain NumPy Llama that reads the whole checkpoint."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file

from collectives import HAS_MPI, PACKAGE, compile_for, finish_ranks, start_ranks
from harness import ROOT, STAND_IN, assert_close

EXAMPLE = ROOT / "examples" / "sharded-llama"
PROMPT = [3, 141, 59, 26, 53, 255, 0]
STEPS = 4


def unsharded_logits(checkpoint, tokens):
    """Those of every position, in f64 and with no cache."""
    config = json.loads((checkpoint / "config.json").read_text())
    weights = load_file(checkpoint / "model.safetensors")
    depth, count = config["head_dim"], len(tokens)
    group = config["num_attention_heads"] // config["num_key_value_heads"]
    turn = np.exp(1j * np.outer(range(count), 10000.0 ** (-np.arange(0, depth, 2) / depth)))

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T

    def norm(x, name):
        mean = np.mean(x * x, axis=-1, keepdims=True)
        return x / np.sqrt(mean + config["rms_norm_eps"]) * weights[f"{name}.weight"]

    def heads(x, name):
        return linear(x, name).reshape(count, -1, depth).swapaxes(0, 1)

    def rotate(x):
        return (x[..., : depth // 2] + 1j * x[..., depth // 2 :]) * turn

    x = weights["model.embed_tokens.weight"][tokens].astype(np.float64)
    for layer in (f"model.layers.{n}" for n in range(config["num_hidden_layers"])):
        normal = norm(x, f"{layer}.input_layernorm")
        q, k, v = (heads(normal, f"{layer}.self_attn.{name}_proj") for name in "qkv")
        scores = (rotate(q) @ rotate(k).repeat(group, 0).conj().swapaxes(1, 2)).real
        attention = np.tril(np.exp(scores / np.sqrt(depth)))
        mixed = attention / attention.sum(-1, keepdims=True) @ v.repeat(group, 0)
        x = x + linear(mixed.swapaxes(0, 1).reshape(count, -1), f"{layer}.self_attn.o_proj")
        normal = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (linear(normal, f"{layer}.mlp.{name}_proj") for name in ("gate", "up"))
        x = x + linear(gate / (1 + np.exp(-gate)) * up, f"{layer}.mlp.down_proj")
    return linear(norm(x, "model.norm"), "lm_head").astype(np.float32)


def build(folder, devices, target, *flags):
    command = [sys.executable, EXAMPLE / "generate.py", folder, f"--devices={devices}", *flags]
    subprocess.run(command, check=True)
    compile_for(folder / "llama.mlir", folder, [target] * devices).rename(folder / "llama.ingot")


def run_command(folder, *flags):
    words = [*map(str, PROMPT), f"--count={STEPS}", f"--logits={folder / 'logits.npy'}", *flags]
    return [sys.executable, EXAMPLE / "run.py", folder, *words]


def check(folder, printed):
    """The first row of logits is the prefill's, and each other is a step of decoding."""
    answer = [int(word) for word in printed.split()]
    expected = unsharded_logits(folder / "checkpoint", PROMPT + answer[:-1])[-STEPS:]
    assert_close(np.load(folder / "logits.npy"), expected)
    assert answer == list(expected.argmax(axis=1))


@pytest.mark.parametrize("target", ["host", "gfx942"])
@pytest.mark.unsanitized
def test_prefill_and_decode_match_the_unsharded_model(tmp_path, target):
    build(tmp_path, 8, target)
    assert len(list(tmp_path.glob("*.safetensors"))) == 9
    env = os.environ | STAND_IN | PACKAGE | {"INGOT_STANDIN_GPUS": ",".join(["gfx942"] * 8)}
    done = subprocess.run(run_command(tmp_path), env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    check(tmp_path, done.stdout)


@pytest.mark.skipif(not HAS_MPI, reason="built without MPI")
def test_four_ranks_need_only_their_own_weights(tmp_path):
    build(tmp_path, 4, "host")
    machines = [tmp_path / f"machine{rank}" for rank in range(4)]
    for rank, machine in enumerate(machines):
        machine.mkdir()
        for name in ("llama.ingot", "shared.safetensors", f"rank{rank}.safetensors", "checkpoint"):
            (machine / name).symlink_to(tmp_path / name)
    commands = [run_command(machine, "--mpi") for machine in machines]
    done = finish_ranks(start_ranks(commands, PACKAGE))
    assert done.returncode == 0, done.stderr
    check(machines[0], done.stdout)

    (machines[2] / "rank2.safetensors").unlink()
    done = finish_ranks(start_ranks(commands, PACKAGE))
    assert done.returncode == 1
    assert done.stderr.count("error: rank 2 failed: cannot load") == 3, done.stderr


@pytest.mark.models
def test_a_checkpoint_gives_what_transformers_gives(tmp_path):
    """With bf16 weights, a tied head, scaled rotations, and fewer heads of keys than devices."""
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    rope = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "low_freq_factor": 1.0}
    rope |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 32}
    config = LlamaConfig(
        vocab_size=256,
        hidden_size=128,
        intermediate_size=192,
        num_hidden_layers=2,
        num_attention_heads=8,
        num_key_value_heads=2,
        initializer_range=0.1,
        tie_word_embeddings=True,
        rope_parameters=rope,
    )
    LlamaForCausalLM(config).bfloat16().save_pretrained(tmp_path / "saved")
    build(tmp_path, 4, "host", f"--checkpoint={tmp_path / 'saved'}")
    printed = subprocess.check_output(run_command(tmp_path), env=os.environ | PACKAGE, text=True)

    model = LlamaForCausalLM.from_pretrained(tmp_path / "saved", dtype=torch.float32)
    tokens = PROMPT + [int(word) for word in printed.split()[:-1]]
    with torch.no_grad():
        expected = model(torch.tensor([tokens])).logits[0, -STEPS:].numpy()
    assert_close(np.load(tmp_path / "logits.npy"), expected)
