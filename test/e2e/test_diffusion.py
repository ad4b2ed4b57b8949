"""examples/diffusion: its chaining on four toy modules, and with --models all of it."""

import json
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from onnx import parser

import narrow_sdxl
from harness import PYTHON_FOLDER, ROOT, STAND_IN, assert_close, compile_model
from traces import read_trace

EXAMPLE = ROOT / "examples" / "diffusion"
TWO_GPUS = ["hip://0", "hip://1"]

STATE = "float[1, 4] latent, float[rows, 3] schedule, int64[1] step"
TOYS = {
    "text": """(int64[2, 2, 4] tokens, float[2] keep) => (float[2, 4] text, float[2] pooled) {
        t = Cast<to = 1>(tokens)  zero = Constant<value_int = 0>()  text = Gather(t, zero)
        pooled = Neg(keep) }""",
    "unet": f"""({STATE}, float[2, 4] text, float[2] pooled) => (float[2, 4] noise) {{
        a = MatMul(pooled, text)  b = Mul(latent, text)  c = Add(a, b)  noise = Sin(c) }}""",
    "scheduler": f"""({STATE}, float[2, 4] noise) => (float[1, 4] moved, int64[1] next) {{
        row = Gather(schedule, step)  rate = ReduceSum(row)  most = ReduceMax<axes = [0]>(noise)
        change = Div(most, rate)  moved = Add(latent, change)
        one = Constant<value_int = 1>()  next = Add(step, one) }}""",
    "vae": "(float[1, 4] latent) => (float[1, 4] image) { image = Sigmoid(latent) }",
}
SCHEDULE = {"timesteps": [4, 3, 2, 1], "sigmas": [8, 4, 2, 1, 0], "first_spread": 2}
DRAW_TOYS = """
import pathlib, sys, ingot, numpy, pipeline
folder = pathlib.Path(sys.argv[1])
tokens = numpy.arange(16).reshape(2, 2, 4) % 5
requests = [pipeline.Request(tokens, seed % 2 == 1, seed, 4, 3.0) for seed in range(8)]
with ingot.trace(folder / "run.json"):
    images = list(pipeline.Pipeline(folder, sys.argv[2:], 4).draw_all(requests))
numpy.save(folder / "images.npy", images)
"""
DRAW_FLOATS = """
import argparse, pathlib, sys, draw, narrow_sdxl, numpy, pipeline
folder = pathlib.Path(sys.argv[1])
requests = draw.make_requests(argparse.Namespace(
    folder=folder, prompts=narrow_sdxl.PROMPTS, negative_prompt=None, seed=0,
    steps=narrow_sdxl.STEPS, guidance=narrow_sdxl.GUIDANCE))
images = list(pipeline.Pipeline(folder, sys.argv[2:], 4).draw_all(requests))
numpy.save(folder / "images.npy", images)
"""


def run_python(*arguments):
    paths = [PYTHON_FOLDER, EXAMPLE, ROOT / "test" / "support"]
    env = os.environ | STAND_IN | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    env["INGOT_STANDIN_GPUS"] = "gfx942,gfx942"
    done = subprocess.run(
        [sys.executable, *arguments], env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0 and "stand-in: " not in done.stderr, done.stderr


def compile_into(folder, models, target):
    for name, model in models.items():
        compile_model(model, folder, target=target).rename(folder / f"{name}.ingot")


def draw_toy(seed):
    text = (np.arange(8).reshape(2, 4) % 5).astype(np.float32)
    pooled = -np.array([seed % 2, 1], np.float32)
    latent = 2 * np.random.default_rng(seed).standard_normal((1, 4), np.float32)
    for timestep, sigma in zip(SCHEDULE["timesteps"], SCHEDULE["sigmas"], strict=False):
        latent += np.sin(pooled @ text + latent * text).max(0) / (timestep + sigma + 3)
    return 1 / (1 + np.exp(-latent))


@pytest.mark.unsanitized
def test_only_the_image_leaves_a_gpu_and_modules_are_loaded_once(tmp_path):
    header = '<ir_version: 10, opset_import: ["": 17]> g '
    compile_into(tmp_path, {k: parser.parse_model(header + v) for k, v in TOYS.items()}, "gfx942")
    settings = {"latent_shape": [1, 4], "zeroes_absent_prompt": True, "schedules": [SCHEDULE] * 4}
    (tmp_path / "pipeline.json").write_text(json.dumps(settings))
    run_python("-c", DRAW_TOYS, tmp_path, *TWO_GPUS)
    assert_close(np.load(tmp_path / "images.npy"), np.stack([draw_toy(seed) for seed in range(8)]))

    trace = read_trace(tmp_path / "run.json")
    assert len(trace.of("load")) == 4 * 2
    downloads = [span for span in trace.of("transfer") if span.name.startswith("download")]
    assert Counter(span.name for span in downloads) == {f"download ({uri})": 4 for uri in TWO_GPUS}
    # Each request has a thread, and has begun before any has ended.
    starts = [span for span in trace.of("call") if "text.ingot" in span.name]
    assert len({span.row for span in starts}) == 8
    assert max(span.begin for span in starts) < min(span.begin for span in downloads)


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdxl")
    run_python("-m", "narrow_sdxl", folder)
    run_python(EXAMPLE / "export_sdxl.py", folder / "model", folder)
    return folder


@pytest.mark.models
@pytest.mark.parametrize(("target", "devices"), [("host", ["local-task"]), ("gfx942", TWO_GPUS)])
def test_images_match_diffusers(narrow, target, devices):
    compile_into(narrow, {name: narrow / f"{name}.onnx" for name in TOYS}, target)
    run_python("-c", DRAW_FLOATS, narrow, *devices)
    assert_close(np.load(narrow / "images.npy"), np.load(narrow / "expected.npy"))


@pytest.mark.models
def test_a_png_is_drawn_with_a_negative_prompt(narrow, tmp_path):
    from PIL import Image

    compile_into(narrow, {name: narrow / f"{name}.onnx" for name in TOYS}, "host")
    flags = [f"--negative-prompt={narrow_sdxl.NEGATIVE_PROMPT}", f"--steps={narrow_sdxl.STEPS}"]
    run_python(EXAMPLE / "draw.py", narrow, narrow_sdxl.PROMPTS[0], *flags, f"--output={tmp_path}")
    [expected] = np.load(narrow / "expected_negative.npy")
    assert np.abs(np.asarray(Image.open(tmp_path / "image_0.png")) - 255 * expected).max() < 0.55
