"""The examples do what their READMEs say."""

import os
import subprocess
import sys

import numpy as np
import pytest

from harness import PYTHON_FOLDER, ROOT, check_model
from reference import run_reference


def run_example(script, *arguments):
    command = [sys.executable, ROOT / "examples" / script, *arguments]
    env = os.environ | {"PYTHONPATH": str(PYTHON_FOLDER)}
    return subprocess.check_output(command, text=True, env=env)


def test_digits_are_read_as_pytorch_reads_them():
    printed = run_example("digits/demo.py")
    assert "354 of 360 held-out digits read correctly" in printed
    assert "360 of 360 answers match" in printed


@pytest.mark.models
def test_sentences_are_ranked_by_meaning():
    query = "A man is playing the guitar."
    same, related, unrelated = (
        "Someone strums a musical instrument.",
        "A woman is playing the piano.",
        "Preheat the oven before baking the bread.",
    )
    printed = run_example("sentence-similarity/rank.py", query, unrelated, same, query, related)

    rows = [line.split(maxsplit=1) for line in printed.splitlines()[1:]]
    assert [sentence for _, sentence in rows] == [query, same, related, unrelated]
    assert rows[0][0] == "1.000"


@pytest.mark.models
def test_language_model_writes_what_transformers_writes(tmp_path):
    import torch
    import transformers

    from examples.llm.generate import CARRY, MODEL, encode, find_export

    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.AutoConfig.from_pretrained(MODEL, **sizes, **heads, head_dim=16)
    # Weights this large make each token depend on all that came before it.
    config.initializer_range = 0.3
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32).eval()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)

    prompt = encode(tokenizer, "Hello")
    tokens = model.generate(torch.tensor([prompt]), max_new_tokens=64, do_sample=False)
    expected = tokens[0, len(prompt) :]
    assert len(set(expected.tolist())) > 32
    flags = ["Hello", f"--model={tmp_path}", f"--folder={tmp_path}", "--tokens=64"]
    printed = run_example("llm/generate.py", *flags)
    assert printed == tokenizer.decode(expected, skip_special_tokens=True) + "\n"

    carry = [f"--carry={output}={name}" for output, name in CARRY.items()]
    narrow = find_export(str(tmp_path), tmp_path, bits=4)
    inputs = [np.array([prompt])]
    first, *_ = run_reference(narrow, [*inputs, *np.zeros((4, 1, 2, 0, 16), np.float32)])
    check_model(narrow, inputs, [first], *carry)
    start = tokenizer.decode(first.argmax())
    assert run_example("llm/generate.py", *flags, "--bits=4").startswith(start)
