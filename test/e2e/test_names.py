"""Names from a model stay plain text in symbols, file names, messages, JSON and traces."""

import json

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import archives
from harness import call, compile_model, write_model

# It would end a string or a comment in JSON, MLIR, assembly or PTX, and recolour a terminal.
NAME = "../../a \"b\" \\ */ // 'c'\n.section x\r\t\x1b[31m %s {0} $(d) <e> é中\x00;"
X, WEIGHT, Y, NODE, DIMENSION = (f"{NAME}{role}" for role in "xwynd")


def model(op="Mul"):
    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [DIMENSION, 2]) for name in (X, Y)
    )
    weight = numpy_helper.from_array(np.float32([2, 3]), WEIGHT)
    node = helper.make_node(op, [X, WEIGHT], [Y], NODE)
    graph = helper.make_graph([node], NAME, [x], [y], [weight])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])


def assert_plain(text):
    assert "31m" in text
    assert not set(text) & set("\x00\x1b\r")
    assert "\n.section" not in text


def test_through_every_tool(target, tmp_path):
    folder = tmp_path / "one" / "two" / "three"
    folder.mkdir(parents=True)
    weights, trace = folder / "w.safetensors", folder / "trace.json"
    flags = [f"--dump-dir={folder}", f"--export-parameters={weights}"]
    module = compile_model(model(), folder, *flags, target=target)
    assert list(archives.read_safetensors(weights.read_bytes())) == [WEIGHT]

    # The C API's strings end at a zero byte.
    shown = NAME.partition("\0")[0]
    described = json.loads(call("ingot-inspect", module, "--json", f"--extract={folder}").stdout)
    assert described["functions"][0]["inputs"][0]["name"] == shown
    assert described["kernels"][0]["sources"] == [shown]
    assert all(kernel["name"].isidentifier() for kernel in described["kernels"])
    for listing in [[], ["--disassemble"]]:
        assert not set(call("ingot-inspect", module, *listing).stdout) & set("\x00\x1b\r")

    run = [module, f"--parameters={weights}", "--input=1x2xf32=1"]
    assert call("ingot-run", *run, f"--trace={trace}").stdout == "1x2xf32=2 3\n"
    assert "31m" in str(json.loads(trace.read_text()))
    assert_plain(call("ingot-run", *run[:2], "--input=3xf32", status=1).stderr)
    if target != "aarch64":
        assert_plain(call("ingot-bench", *run, "--iterations=1", "--profile").stdout)
        profile = json.loads(
            call("ingot-bench", *run, "--iterations=1", "--profile", "--json").stdout
        )
        assert profile["kernels"][0]["sources"] == [shown]

    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert all(path.is_relative_to(folder) for path in written)
    assert all(path.name.isascii() and path.name.isprintable() for path in written)


def test_in_ir_that_is_read_back(tmp_path):
    direct = compile_model(model(), tmp_path).read_bytes()
    for phase in ["input", "flow", "vm"]:
        text = call("ingot-compile", write_model(model(), tmp_path), f"--compile-to={phase}").stdout
        assert_plain(text)
        assert compile_model(text, tmp_path).read_bytes() == direct


@pytest.mark.parametrize("op", ["Relu", "Conv", NAME])
def test_in_a_refusal(op, tmp_path):
    source = write_model(model(op) if op != "Relu" else model("Gather"), tmp_path)
    assert_plain(call("ingot-compile", source, "-o", tmp_path / "out", status=1).stderr)


def test_a_function_of_any_name(target, tmp_path):
    spelled = "".join(f"\\{byte:02x}" for byte in NAME.partition("\0")[0].encode())
    text = f"""func.func @"{spelled}"(%x: tensor<2xf32>) -> tensor<2xf32> {{
      %y = arith.mulf %x, %x : tensor<2xf32>
      return %y : tensor<2xf32>
    }}"""
    module = compile_model(text, tmp_path, f"--dump-dir={tmp_path / 'dumps'}", target=target)
    assert call("ingot-run", module, "--input=2xf32=3").stdout == "2xf32=9 9\n"
    assert_plain(call("ingot-inspect", module).stdout)
    assert_plain(call("ingot-inspect", module, "--disassemble").stdout)
