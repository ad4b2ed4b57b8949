"""Weights that are kept outside the module."""

import json

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from archives import gguf, irpa, read_safetensors, safetensors
from harness import PROGRAMS, ROOT, assert_all_close, call, compile_model, run_module

PROGRAM = PROGRAMS / "parameters.mlir"
W, B, X = (
    np.random.default_rng(shape).standard_normal(shape).astype(np.float32)
    for shape in [(5, 20), (20,), (1, 5)]
)
WEIGHT, BIAS = {"layer.weight": W}, {"biais é": B}


@pytest.fixture
def supply(tmp_path):
    """Gives the flags for files of the scope 'model', and for the one weight without a scope."""
    folder = tmp_path / "lr=0.1 größe"
    folder.mkdir()

    def flags(*files):
        for index, contents in enumerate([irpa({"start": np.int32([21])}), *files]):
            (folder / str(index)).write_bytes(contents)
            yield f"--parameters={'model=' if index else ''}{folder / str(index)}"

    flags.folder = folder
    return flags


def check(module, flags, bias=B):
    assert_all_close(
        run_module(module, [X], *flags, outputs=3), [X @ W + bias, bias, np.int32([42])]
    )


def refusal(module, flags):
    return call("ingot-run", module, "--input=1x5xf32", *flags, status=1).stderr


@pytest.mark.parametrize("write", [safetensors, gguf, irpa])
def test_each_format(compile_once, target, supply, write):
    check(compile_once(target), supply(write({"unused": np.int8([1, 2, 3, 4]), **WEIGHT, **BIAS})))


def test_several_files_and_a_misaligned_one(compile_once, supply):
    check(compile_once("host"), supply(gguf(WEIGHT), safetensors(BIAS, misalign=1)))


def test_irpa_splats_chains_and_other_files(compile_once, supply):
    bias = np.full(20, 1.5, np.float32)
    (supply.folder / "w.bin").write_bytes(W.tobytes())
    check(compile_once("host"), supply(irpa(WEIGHT, "w.bin", irpa({"biais é": bias}))), bias)


def write_index(directory, weight_map):
    """Writes two shards, each with a stale copy of the other's weight, and returns an index."""
    (directory / "a.safetensors").write_bytes(safetensors(WEIGHT | {"biais é": -B}))
    (directory / "b.safetensors").write_bytes(safetensors(BIAS | {"layer.weight": -W}))
    return json.dumps(
        {"metadata": {"total_size": 480}, "weight_map": weight_map}, indent=2
    ).encode()


@pytest.mark.parametrize("flags", [[], ["--map-files"]])
def test_a_safetensors_index(compile_once, supply, flags):
    shards = {"layer.weight": "a.safetensors", "biais é": "b.safetensors", "unused": "absent"}
    check(compile_once("host"), [*supply(write_index(supply.folder, shards)), *flags])


@pytest.mark.parametrize(
    ("shard", "message"),
    [
        ("absent", "'absent', is not beside the archive"),
        ("../a.safetensors", "is outside the archive's folder"),
        ("/a.safetensors", "is outside the archive's folder"),
        ("bias", "shard 'bias' does not contain it"),
        ("1", "shard '1': it is truncated or damaged"),
        (7, "the shard of 'layer.weight' is not a file name"),
    ],
)
def test_a_bad_safetensors_index(compile_once, supply, shard, message):
    (supply.folder / "bias").write_bytes(safetensors(BIAS))
    index = write_index(supply.folder, {"layer.weight": shard, "biais é": "b.safetensors"})
    assert message in refusal(compile_once("host"), supply(index))


def test_a_gguf_header_of_over_a_megabyte(compile_once, supply):
    unused = {f"{index:01000}": np.int8([index % 100]) for index in range(1200)}
    check(compile_once("host"), supply(gguf(unused | WEIGHT | BIAS)))


def test_bench_and_inspect(compile_once, supply):
    module = compile_once("host")
    flags = [*supply(gguf(WEIGHT | BIAS)), "--input=1x5xf32", "--iterations=2", "--json"]
    assert json.loads(call("ingot-bench", module, *flags).stdout)["calls"] == 2
    listed = json.loads(call("ingot-inspect", module, "--json").stdout)["parameters"]
    wanted = {"scope": "model", "name": "layer.weight", "element_type": "f32", "shape": [5, 20]}
    assert wanted in listed


REFUSALS = {
    "is kept outside the module; supply it with --parameters=model=FILE": [],
    "parameter 'layer.weight' of scope 'model' is not in '": [gguf(BIAS)],
    "parameter 'biais é' of scope 'model' is in both": [gguf(WEIGHT | BIAS), irpa(BIAS)],
    "needs 20xf32 (80 bytes), but the file holds 76 bytes": [irpa(WEIGHT | {"biais é": B[1:]})],
    "but the file holds 20x5xf32": [safetensors(BIAS | {"layer.weight": W.T})],
    "but the file holds 20xi32": [gguf(WEIGHT | {"biais é": B.view(np.int32)})],
    "'../w.bin', is outside the archive's folder": [irpa(WEIGHT, "../w.bin"), irpa(BIAS)],
    "it is a Git LFS pointer": [b"version https://git-lfs.github.com/spec/v1\n"],
    "the JSON has no 'weight_map' object": [b'{"model_type": "llama"}'],
    "it is a PyTorch checkpoint": [b"PK\3\4"],
    "it is not a .safetensors, .gguf or .irpa file": [b""],
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(compile_once, supply, message):
    assert message in refusal(compile_once("host"), supply(*REFUSALS[message]))


@pytest.mark.parametrize("write", [safetensors, gguf, irpa])
def test_a_partial_download_is_refused(compile_once, supply, write):
    whole = write(WEIGHT | BIAS)
    for size in range(9, len(whole) - 64, 23):
        assert "truncated or damaged" in refusal(compile_once("host"), supply(whole[:size]))


def test_a_parameter_needs_a_static_type(tmp_path):
    model = tmp_path / "model.mlir"
    model.write_text('util.global private @w = #flow.parameter.named<"w"> : tensor<?xf32>')
    done = call("ingot-compile", model, "-o", tmp_path / "out.ingot", status=1)
    assert "parameter 'w' needs a tensor type of static shape" in done.stderr


def test_exported_weights_can_be_swapped(tmp_path, target):
    model = onnx.load(ROOT / "examples" / "digits" / "digits.onnx")
    file = tmp_path / "digits.safetensors"
    module = compile_model(model, tmp_path, f"--export-parameters={file}", target=target)
    exported = read_safetensors(file.read_bytes())

    swapped = {}
    for initializer in model.graph.initializer:
        original = onnx.numpy_helper.to_array(initializer)
        if original.dtype.kind == "f" and original.ndim > 0:
            np.testing.assert_array_equal(exported[initializer.name], original)
            swapped[initializer.name] = original * np.float32(0.5) + np.float32(0.01)
            initializer.CopyFrom(
                onnx.numpy_helper.from_array(swapped[initializer.name], initializer.name)
            )
    assert swapped.keys() == exported.keys()
    file.write_bytes(safetensors(swapped))

    (signature,) = model.graph.input
    shape = [dim.dim_value or 3 for dim in signature.type.tensor_type.shape.dim]
    x = np.random.default_rng(0).random(shape, np.float32)
    expected = ReferenceEvaluator(model).run(None, {signature.name: x})
    assert_all_close(run_module(module, [x], f"--parameters={file}"), expected)


def test_mlir_globals_and_large_constants_are_exported(tmp_path):
    model = f"""
        util.global private @scale = dense<2.0> : tensor<200xf32>
        func.func @main() -> tensor<200xf32> {{
          %scale = util.global.load @scale : tensor<200xf32>
          %ramp = arith.constant dense<{[float(i) for i in range(200)]}> : tensor<200xf32>
          %y = arith.mulf %scale, %ramp : tensor<200xf32>
          return %y : tensor<200xf32>
        }}"""
    file = tmp_path / "weights.safetensors"
    module = compile_model(model, tmp_path, f"--export-parameters={file}")
    assert read_safetensors(file.read_bytes()).keys() == {"scale", "weight1"}
    got = run_module(module, [], f"--parameters={file}")
    assert_all_close(got, [np.arange(0, 400, 2, np.float32)])
