"""Real models against PyTorch and ONNX Runtime."""

import json
import re

import numpy as np
import onnx
import pytest

from benchmarks.gpu.workloads import MODEL_TOLERANCE
from harness import GPUS, call, check_model, compile_model, run_module
from models import exported, pretrained_minilm, published
from reference import run_reference

pytestmark = pytest.mark.models

VOCABULARY_SIZE = 30522
PIPER_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SMALL = ["clip_text", "gpt2", "llama", "minilm", "minilm_int8_dynamic", "mobilenet_v2"]
SMALL += ["mobilenet_v3", "resnet18", "resnet18_int8_static", "sdxl_unet", "vit"]
LARGE = ["resnet50", "sdxl_vae_decoder", "whisper_encoder"]
PRETRAINED = ["detr", "distilgpt2", "resnet18", "t5_small", "vit_base"]
PRETRAINED += ["whisper_decoder", "whisper_encoder"]


@pytest.mark.parametrize("flags", [[], ["--exporter=legacy"], ["--opset=23"]], ids=str)
@pytest.mark.parametrize("name", SMALL + LARGE)
def test_every_export_matches_pytorch_and_compiles_for_gpus(name, flags, tmp_path):
    case = exported(name, *flags)
    case.check("host")
    compile_model(case.model, tmp_path, target=",".join(GPUS)).unlink()


@pytest.mark.parametrize("target", ["vmvx", *GPUS])
@pytest.mark.parametrize("name", SMALL)
def test_small_export_matches_pytorch(name, target):
    exported(name).check(target)


@pytest.mark.parametrize("name", ["clip_text", "gpt2", "llama", "mobilenet_v3", "sdxl_unet", "vit"])
def test_small_export_in_half_precision(name):
    case = exported(name)
    expected = [np.load(path) for path in case.files("expected")]
    flag, inputs = "--precision=f16", case.files("input")
    check_model(case.model, inputs, expected, flag, target="gfx942", tolerance=MODEL_TOLERANCE)


@pytest.mark.parametrize("name", ["minilm", "resnet18"])
def test_export_compiles_for_every_amd_gpu(name, tmp_path):
    chips = re.findall(r"^gfx\w+", call("ingot-compile", "--list-targets").stdout, re.MULTILINE)
    assert len(chips) >= len(GPUS)
    for chip in chips:
        module = compile_model(exported(name).model, tmp_path, target=chip)
        assert f"amdgcn-amd-amdhsa--{chip}".encode() in module.read_bytes()
        module.unlink()


@pytest.mark.parametrize("shape", ["16x4x128x128", "?x4x?x?"])
@pytest.mark.parametrize("chip", GPUS)
def test_vae_decoder_keeps_to_the_launch_limit(chip, shape, tmp_path):
    model = exported("sdxl_vae_decoder").model
    module = compile_model(model, tmp_path, f"--shape=latent={shape}", target=chip)
    kernels = json.loads(call("ingot-inspect", module, "--json").stdout)["kernels"]
    assert 0 < max(k["max_workgroup_count"][0] * k["workgroup_size"][0] for k in kernels) < 2**32


@pytest.mark.parametrize("name", PRETRAINED)
def test_pretrained_model(name):
    case = exported(f"{name}_pretrained")
    inputs = [np.load(path) for path in case.files("input")]
    check_model(case.model, inputs, run_reference(case.model, inputs))


def assert_matches_onnx_runtime(module, model, inputs):
    [got], [want] = run_module(module, inputs), run_reference(model, inputs)
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-4, strict=True)


def test_piper_voice(tmp_path):
    """With its noise scaled to zero. How many samples it gives depends on the data."""
    model = published("rhasspy/piper-voices", PIPER_VOICE)
    phonemes = np.random.default_rng(0).integers(14, 60, (1, 31))
    inputs = [phonemes, np.int64([31]), np.float32([0, 1, 0])]
    assert_matches_onnx_runtime(compile_model(model, tmp_path), model, inputs)


def tokens(shape, seed=0):
    random = np.random.default_rng(seed)
    mask = np.ones(shape, np.int64)
    mask[1:, -2:] = 0
    return [random.integers(VOCABULARY_SIZE, size=shape), mask, random.integers(2, size=shape)]


def test_minilm_with_quantized_activations(tmp_path):
    """One rounding that falls the other way spreads through the later layers, also between ONNX
    Runtime's own optimization levels. A single token seldom has one, and a batch always does."""
    model = pretrained_minilm("model_quantized")
    module = compile_model(model, tmp_path)

    def find_error(inputs):
        return run_module(module, inputs)[0] - run_reference(model, inputs)[0]

    assert np.median([np.abs(find_error(tokens((1, 1), seed))).max() for seed in range(9)]) < 1e-4
    batch = tokens((3, 23))
    quantization = run_reference(model, batch)[0] - run_reference(pretrained_minilm(), batch)[0]
    assert np.linalg.norm(find_error(batch)) < np.linalg.norm(quantization)


@pytest.mark.parametrize("operator", ["MatMulNBits", "MatMulBnb4", "Attention"])
def test_minilm_as_onnx_runtime_rewrites_it(operator, tmp_path):
    from onnxruntime.quantization import matmul_bnb4_quantizer, matmul_nbits_quantizer
    from onnxruntime.transformers.optimizer import optimize_model

    model = onnx.load(pretrained_minilm())
    if operator == "Attention":
        model = optimize_model(model, num_heads=12, hidden_size=384, opt_level=0).model
    else:
        if operator == "MatMulNBits":
            quantizer = matmul_nbits_quantizer.MatMulNBitsQuantizer(model, block_size=32)
        else:
            quantizer = matmul_bnb4_quantizer.MatMulBnb4Quantizer(model, 1, block_size=64)
        quantizer.process()
        model = quantizer.model.model
    assert any(node.op_type == operator for node in model.graph.node)
    assert_matches_onnx_runtime(compile_model(model, tmp_path), model, tokens((3, 23)))


@pytest.fixture(scope="module")
def minilm_module(tmp_path_factory):
    return compile_model(pretrained_minilm(), tmp_path_factory.mktemp("minilm"))


@pytest.mark.parametrize("shape", [(1, 1), (1, 128), (3, 23)], ids=str)
def test_one_pretrained_minilm_module_serves_every_shape(minilm_module, shape):
    assert_matches_onnx_runtime(minilm_module, pretrained_minilm(), tokens(shape))
