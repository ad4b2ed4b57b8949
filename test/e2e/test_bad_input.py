"""Bad files and values end in a message and status 1, and never damage what was there."""

import json

import numpy as np
import pytest
from onnx import TensorProto, helper

from harness import ROOT, call, compile_model, input_flags, write_model

DIGITS = ROOT / "examples" / "digits" / "digits.onnx"
IMAGE = np.zeros((1, 1, 8, 8), np.float32)
FOREIGN = {
    "empty": b"",
    "noise": np.random.default_rng(0).bytes(4096),
    "prose": b"This is not a model.\n",
    "zeros": bytes(4096),
}


def refusal(tool, *arguments):
    done = call(tool, *arguments, status=1)
    assert "error" in done.stderr
    assert "Stack dump" not in done.stderr
    return done.stderr


def prefixes(data):
    """Cuts that fall in the first fields, all through the body, and just short of the end."""
    lengths = {0, 1, 3, 8, 15, 40, *range(0, len(data), len(data) // 20), len(data) - 1}
    return [data[:length] for length in sorted(lengths)]


def graph_of(*nodes):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [4]) for name in "xy")
    graph = helper.make_graph(nodes, "graph", [x], [y])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)])


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return compile_model(DIGITS, tmp_path_factory.mktemp("digits"))


def test_missing_files_are_named(module, tmp_path):
    absent = tmp_path / "absent.npy"
    assert absent.name in refusal("ingot-compile", absent, "-o", tmp_path / "out.ingot")
    assert absent.name in refusal("ingot-run", module, f"--input=@{absent}")
    for tool in ("ingot-run", "ingot-bench", "ingot-inspect"):
        assert absent.name in refusal(tool, absent)


@pytest.mark.parametrize("kind", FOREIGN)
def test_foreign_files_are_named(kind, module, tmp_path):
    foreign = tmp_path / "foreign.npy"
    foreign.write_bytes(FOREIGN[kind])
    assert foreign.name in refusal("ingot-compile", foreign, "-o", tmp_path / "out.ingot")
    assert foreign.name in refusal("ingot-run", foreign)
    assert foreign.name in refusal("ingot-inspect", foreign)
    assert foreign.name in refusal("ingot-run", module, f"--input=@{foreign}")


def test_truncated_model(tmp_path):
    model, output = tmp_path / "cut.onnx", tmp_path / "out.ingot"
    for prefix in prefixes(DIGITS.read_bytes()):
        model.write_bytes(prefix)
        assert model.name in refusal("ingot-compile", model, "-o", output), len(prefix)
        assert not output.exists()


@pytest.mark.parametrize("tool", ["ingot-run", "ingot-inspect"])
def test_truncated_module(tool, module, tmp_path):
    cut = tmp_path / "cut.ingot"
    for prefix in prefixes(module.read_bytes()):
        cut.write_bytes(prefix)
        assert cut.name in refusal(tool, cut), len(prefix)


def test_truncated_array(module, tmp_path):
    cut = tmp_path / "cut.npy"
    np.save(cut, IMAGE)
    for prefix in prefixes(cut.read_bytes()):
        cut.write_bytes(prefix)
        assert cut.name in refusal("ingot-run", module, f"--input=@{cut}"), len(prefix)


@pytest.mark.parametrize(
    ("image", "mentions"),
    [
        (IMAGE.astype(np.float64), ["f64", "f32"]),
        (IMAGE[0], ["1x8x8"]),
        (IMAGE[..., :7], ["1x1x8x7"]),
    ],
    ids=["type", "rank", "extent"],
)
def test_wrong_input_is_named(image, mentions, module, tmp_path):
    message = refusal("ingot-run", module, *input_flags([image], tmp_path))
    for text in ["images", *mentions]:
        assert text in message


@pytest.mark.parametrize("count", [0, 2])
def test_wrong_number_of_inputs(count, module, tmp_path):
    assert "input" in refusal("ingot-run", module, *input_flags([IMAGE] * count, tmp_path))


def test_unsupported_operators_are_listed_together(tmp_path):
    model = graph_of(
        helper.make_node("Frobnicate", ["x"], ["a"], name="first_node"),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("Transmogrify", ["b"], ["y"], name="last_node"),
    )
    message = refusal("ingot-compile", write_model(model, tmp_path), "-o", tmp_path / "out.ingot")
    for text in ("Frobnicate", "first_node", "Transmogrify", "last_node"):
        assert text in message


@pytest.mark.parametrize(
    "model",
    ["func.func @main(", graph_of(helper.make_node("Frobnicate", ["x"], ["y"]))],
    ids=["mlir", "onnx"],
)
def test_failed_compile_leaves_the_output_alone(model, tmp_path):
    source, output = write_model(model, tmp_path), tmp_path / "out.ingot"
    output.write_bytes(b"an earlier module")
    refusal("ingot-compile", source, "-o", output)
    assert output.read_bytes() == b"an earlier module"
    assert set(tmp_path.iterdir()) == {source, output}


def test_the_model_is_not_its_own_output(tmp_path):
    model, text = tmp_path / "model.mlir", "func.func @main() { return }"
    model.write_text(text)
    done = call("ingot-compile", model, "-o", tmp_path / "." / "model.mlir", status=2)
    assert "the output is the model itself" in done.stderr
    assert model.read_text() == text


@pytest.mark.parametrize("target", ["host", "vmvx", "gfx942", "sm_80"])
def test_a_changed_byte_in_a_module(target, tmp_path):
    module = compile_model(DIGITS, tmp_path, target=target)
    data = module.read_bytes()
    described = json.loads(call("ingot-inspect", module, "--json", "--verify").stdout)
    weights = len(data) - described["constant_bytes"] - 8

    def change(at):
        module.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])

    for at in [*range(0, 64, 4), *range(64, weights, weights // 30), weights - 1]:
        change(at)
        assert module.name in refusal("ingot-run", module, "--input=1x1x8x8xf32"), at
    for at in [weights, (weights + len(data)) // 2, len(data) - 1]:
        change(at)
        assert "checksum of its constants" in refusal("ingot-inspect", module, "--verify")
